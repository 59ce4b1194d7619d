import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type * as z from 'zod';
import type { CallResult } from '../../agents/calls/types.js';
import { unusedRefNames } from '../../git/refs.js';
import { OutputChecks } from '../../measure/outputs/output-checks.js';
import { leastDetectableGain } from '../../measure/verdict/noise.js';
import { PawlError } from '../../system/errors.js';
import type { Role, Settings } from '../config/settings.js';
import type { EntrantStep, Step } from '../events.js';
import { freshSeed } from '../measure-context.js';
import { writeIterationState } from '../omc/iteration-state.js';
import type { Briefing } from '../prompts/briefing.js';
import { digestOf } from '../prompts/digest.js';
import type { Session } from '../run/session.js';
import { type Checkpoint, dropCheckpoint, saveCheckpoint } from '../state/checkpoint.js';
import { clearPlans } from '../state/plans.js';
import { attemptRef } from '../state/topic.js';
import { lastUserCommit } from '../state/user-commit.js';
import { agentView } from '../worktrees.js';
import type { Attempt } from './attempt.js';

export interface Call<T> {
  role: Role;
  prompt: string;
  reply: z.ZodType<T>;
  attempt?: Attempt;
  context?: Record<string, unknown>;
  optional?: boolean;
  /** Tells this call from another of the same role and attempt. */
  idSuffix?: string;
}

/** What the steps of a running round share. */
export class Round {
  readonly number: number;
  readonly settings: Settings;
  readonly briefing: Briefing;
  private readerReady: Promise<void> | undefined;
  private outputs: OutputChecks | undefined;

  private constructor(
    readonly session: Session,
    readonly checkpoint: Checkpoint,
    readonly resumed: boolean,
  ) {
    const { config, store } = session;
    const { baseline, incumbent, noise } = session.measured;
    this.number = checkpoint.iteration;
    this.settings = config.settings;
    this.briefing = {
      round: this.number,
      settings: config.settings,
      goal: config.goal.text,
      phase: session.phase,
      harness: config.harness,
      baseline: baseline.baseline_score,
      incumbent,
      method: baseline.method,
      detectable: leastDetectableGain(noise, incumbent.score, { ...config.settings, min_gain: 0 }, baseline.method),
      benchmarkSeconds: baseline.samples.at(-1)?.seconds,
      digest: session.agentFor ? digestOf(store.history, baseline.after_round) : '',
    };
  }

  static async begin(session: Session, interrupted: Checkpoint | undefined): Promise<Round> {
    const number = session.store.rounds + 1;
    session.marker.beginRound(number);
    const round = new Round(session, interrupted ?? (await newCheckpoint(session, number)), interrupted !== undefined);
    session.emit({ type: 'round_started', round: number, resumed: round.resumed });
    return round;
  }

  save(): void {
    saveCheckpoint(this.session.topic, this.checkpoint);
  }

  enter(step: Step): void {
    this.session.signal.throwIfAborted();
    writeIterationState(this.session.topic, this.checkpoint, step);
    this.session.emit({ type: 'step', round: this.number, step });
  }

  /** Reports an entrant's step, or `out` if its attempt was rejected. */
  report({ planId, plan, rejection }: Attempt, step: EntrantStep): void {
    const detail = rejection?.why ?? plan?.hypothesis;
    this.session.emit({ type: 'entrant', round: this.number, plan_id: planId, step: rejection ? 'out' : step, detail });
  }

  get seed(): number {
    if (this.checkpoint.seed === undefined) {
      this.checkpoint.seed = freshSeed();
      this.save();
    }
    return this.checkpoint.seed;
  }

  /** The output command and the probes, which every candidate of this round must pass. */
  async outputChecks(): Promise<OutputChecks> {
    if (this.outputs) return this.outputs;
    const { topic, store, config, measured } = this.session;
    const { commit } = measured.incumbent;
    const command = this.settings.same_output_command
      ? await lastUserCommit(topic.repo, commit, store.history)
      : commit;
    this.outputs = new OutputChecks(this.session.context(this.seed), { command, probes: commit }, config.probes);
    return this.outputs;
  }

  /** Calls a read-only role. Those roles share one worktree, which is prepared when the first of them needs it. */
  read<T>(call: Call<T>): Promise<CallResult<T>> {
    const worktree = this.session.pool.slot('reader');
    const prepare = async (): Promise<void> => {
      const last = this.readerReady;
      await last;
      // Another reader may have begun the reset in the meantime.
      if ((!last || !worktree.exists()) && this.readerReady === last)
        this.readerReady = worktree.reset(this.checkpoint.base, agentView(this.settings));
      await this.readerReady;
    };
    return this.ask(call, { path: worktree.path, canEdit: false, prepare });
  }

  /** Discards the call's stored answer, if any, so that the call is made again. */
  forget(call: Pick<Call<unknown>, 'role' | 'attempt'>): void {
    this.session.client.forget(this.callId(call));
  }

  private callId({ role, attempt, idSuffix = '' }: Pick<Call<unknown>, 'role' | 'attempt' | 'idSuffix'>): string {
    return `round_${this.number}/${role}${attempt ? `_${attempt.position}` : ''}${idSuffix}`;
  }

  async ask<T>(
    { role, prompt, reply, attempt, context, optional, idSuffix }: Call<T>,
    worktree: { path: string; canEdit: boolean; canRun?: boolean; prepare: () => Promise<void> },
  ): Promise<CallResult<T>> {
    const { agentFor, client } = this.session;
    if (!agentFor)
      throw new PawlError(
        `Round ${this.number} was begun with a model, and "agent" is now "tuner". Set it back until that round has ended.`,
      );
    const agent = agentFor(role, attempt?.position ?? 1);
    const cwd = join(worktree.path, this.settings.subfolder);
    this.session.agentsRanSinceBranchCheck = true;
    const answer = await client.ask({
      id: this.callId({ role, attempt, idSuffix }),
      agent,
      role,
      prompt,
      reply,
      cwd,
      canEdit: worktree.canEdit,
      canRun: worktree.canRun,
      optional,
      context: { round: this.number, ...(attempt && { entrant: attempt.position }), ...context },
      prepare: async () => {
        await worktree.prepare();
        // The subfolder does not exist if all its files are hidden.
        mkdirSync(cwd, { recursive: true });
      },
    });
    if (attempt) {
      attempt.cost = attempt.cost === null || answer.cost_usd === null ? null : attempt.cost + answer.cost_usd;
      if (worktree.canEdit || role === 'planner') attempt.agent = agent.name;
      if (!answer.ok && answer.kind === 'budget') attempt.stoppedByCap = true;
    }
    return answer;
  }
}

async function newCheckpoint(session: Session, iteration: number): Promise<Checkpoint> {
  const { topic, config } = session;
  const entrants = session.agentFor ? config.settings.number_of_agents : 0;
  const wanted = Array.from({ length: entrants }, (_, index) => ({
    name: attemptRef(topic, 'experiment', iteration, index + 1),
  }));
  const checkpoint: Checkpoint = {
    iteration,
    started_at: new Date().toISOString(),
    base: session.measured.incumbent.commit,
    workflow: config.settings.workflow,
    ideas: session.agentFor ? config.ideas : [],
    branches: await unusedRefNames(topic.repo, 'refs/heads/', wanted),
    commits: {},
    salvaged: {},
  };
  // A new round must never reuse the answers of an abandoned round with the same number.
  session.client.forget(`round_${iteration}`);
  dropCheckpoint(topic);
  clearPlans(topic);
  saveCheckpoint(topic, checkpoint);
  return checkpoint;
}
