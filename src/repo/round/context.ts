import { mkdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import type * as z from 'zod';
import type { CallRequest, CallResult } from '../../agents/calls/types.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { OutputChecks } from '../../measure/outputs/output-checks.js';
import { PawlError } from '../../system/errors.js';
import type { Role, Settings } from '../config/settings.js';
import type { EntrantStep, Step } from '../events.js';
import { freshSeed } from '../measure-context.js';
import { writeIterationState } from '../omc/iteration-state.js';
import { PawlFolder } from '../pawl-folder/pawl-folder.js';
import type { Briefing } from '../prompts/briefing.js';
import type { Session } from '../run/session.js';
import { type Checkpoint, saveCheckpoint } from '../state/checkpoint.js';
import { lastUserCommit } from '../state/user-commit.js';
import { agentView, PAWL_FOLDER, READER_SLOT } from '../worktrees.js';
import { type Attempt, agentSlot } from './attempt.js';
import { briefingFor, newCheckpoint } from './start.js';

export interface Call<T> {
  role: Role;
  prompt: string;
  reply: z.ZodType<T>;
  attempt?: Attempt;
  /** What the attempt is reported to be doing, once the call has its turn. */
  step?: EntrantStep;
  context?: Record<string, unknown>;
  optional?: boolean;
  /** Tells this call from another of the same role and attempt. */
  idSuffix?: string;
}

/** What the steps of a running round share. */
export class Round {
  readonly number: number;
  readonly settings: Settings;
  private readerReady: Promise<void> | undefined;
  private outputs: OutputChecks | undefined;

  private constructor(
    readonly session: Session,
    readonly checkpoint: Checkpoint,
    readonly resumed: boolean,
    readonly briefing: Briefing,
    readonly pawlFolder: PawlFolder,
  ) {
    this.number = checkpoint.iteration;
    this.settings = session.config.settings;
  }

  static async begin(session: Session, interrupted: Checkpoint | undefined): Promise<Round> {
    const number = session.store.rounds + 1;
    session.marker.beginRound(number);
    const checkpoint = interrupted ?? (await newCheckpoint(session, number));
    const resumed = interrupted !== undefined;
    session.emit({ type: 'round_started', round: number, resumed });
    const briefing = await briefingFor(session, checkpoint);
    return new Round(
      session,
      checkpoint,
      resumed,
      briefing,
      new PawlFolder(session, checkpoint.base, briefing.conceal),
    );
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

  /** Makes a worktree hold a commit as agents see it. */
  async reset(worktree: Worktree, commit: string, branch?: string): Promise<void> {
    // A change to the user's shared paths ends the run, so each worktree is compared with them only once.
    const { usedWorktrees } = this.session;
    await worktree.reset(commit, {
      ...(await agentView(this.session.topic, this.settings)),
      branch,
      cachePaths: [posix.join(this.settings.subfolder, PAWL_FOLDER)],
      sourceIsSame: usedWorktrees.has(worktree.path),
    });
    usedWorktrees.add(worktree.path);
    await this.pawlFolder.write(worktree);
  }

  /** Calls a read-only role. Those roles share one worktree, which is prepared when the first of them needs it. */
  read<T>(call: Call<T>): Promise<CallResult<T>> {
    const worktree = this.session.pool.slot(READER_SLOT);
    const prepare = async (): Promise<void> => {
      const last = this.readerReady;
      await last;
      // Another reader may have begun the reset in the meantime.
      if ((!last || !worktree.exists()) && this.readerReady === last)
        this.readerReady = this.reset(worktree, this.checkpoint.base);
      await this.readerReady;
    };
    return this.ask(call, { path: worktree.path, canEdit: false, prepare });
  }

  /** Calls a role that has a shell, and whose edits are not kept. Its worktree is reset before anyone else uses it. */
  explore<T>(call: Call<T>): Promise<CallResult<T>> {
    const worktree = this.session.pool.slot(call.attempt ? agentSlot(call.attempt.position) : READER_SLOT);
    const prepare = (): Promise<void> => this.reset(worktree, this.checkpoint.base);
    return this.ask(call, { path: worktree.path, canEdit: false, canRun: true, prepare });
  }

  /** Discards the call's stored answer, if any, so that the call is made again. */
  forget(call: Pick<Call<unknown>, 'role' | 'attempt'>): void {
    this.session.client.forget(this.callId(call));
  }

  private callId({ role, attempt, idSuffix = '' }: Pick<Call<unknown>, 'role' | 'attempt' | 'idSuffix'>): string {
    return `round_${this.number}/${role}${attempt ? `_${attempt.position}` : ''}${idSuffix}`;
  }

  async ask<T>(
    { role, prompt, reply, attempt, step, context, optional, idSuffix }: Call<T>,
    worktree: { path: string; canEdit: boolean; canRun?: boolean; prepare: NonNullable<CallRequest<T>['prepare']> },
  ): Promise<CallResult<T>> {
    const { agentFor, client } = this.session;
    if (!agentFor)
      throw new PawlError(
        `Round ${this.number} was begun with a model, and "agent" is now "tuner". Set it back until that round has ended.`,
      );
    const agent = agentFor(role, attempt?.position ?? 1);
    const cwd = join(worktree.path, this.settings.subfolder);
    const time_limit_s = this.settings.agent_timeout_s;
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
      context: { round: this.number, ...(attempt && contextOf(attempt)), ...context, time_limit_s },
      onWait: () => attempt && step && this.report(attempt, 'waiting'),
      prepare: async () => {
        if (attempt && step) this.report(attempt, step);
        const note = await worktree.prepare();
        // An earlier try may have deleted it.
        mkdirSync(cwd, { recursive: true });
        return note ?? undefined;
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

function contextOf({ position, job, parent }: Attempt): Record<string, unknown> {
  return { entrant: position, job, parent: parent?.attempt.plan_id ?? null };
}
