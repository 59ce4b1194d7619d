import type { Agent } from '../../agents/agent.js';
import { openAgentClient } from '../../agents/calls/client.js';
import type { AgentClient } from '../../agents/calls/types.js';
import { openPool, type Pool } from '../../git/pool/pool.js';
import type { Runner } from '../../measure/runner.js';
import { peakOf } from '../../measure/verdict/memory.js';
import type { Noise } from '../../measure/verdict/noise.js';
import type { MeasureContext, ScoredCommit } from '../../measure/verdict/types.js';
import { PawlError } from '../../system/errors.js';
import { onceEach } from '../../system/once.js';
import type { Config } from '../config/config.js';
import { currentPhase, type Phase } from '../config/goal.js';
import { limitsOf } from '../config/settings.js';
import type { RepoEvent } from '../events.js';
import { measureContextFor, type OpenRunner } from '../measure-context.js';
import { TrackingFiles } from '../omc/tracking.js';
import type { BaselineRecord } from '../state/records.js';
import { TopicStore } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { improvementBranch, type Status, writeTopicStatus } from '../state/topic-status.js';
import { type Summary, summaryOf } from '../summary.js';
import { topicPoolFolder } from '../worktrees.js';
import { KnobFinder } from './knob-finder.js';
import { OutsideChanges } from './outside-changes.js';
import { type AgentForRole, roleAgents } from './role-agents.js';
import { RunningMarker } from './running-marker.js';

export interface SessionOptions {
  emit: (event: RepoEvent) => void;
  openRunner: OpenRunner;
  agent?: Agent | undefined;
  signal?: AbortSignal | undefined;
}

/** What one `pawl run` holds open, for the steps of its rounds. */
export class Session {
  private constructor(
    readonly topic: Topic,
    readonly config: Config,
    readonly emit: (event: RepoEvent) => void,
    readonly store: TopicStore,
    readonly tracking: TrackingFiles,
    readonly agentFor: AgentForRole,
    /** Whether the calling program's own agent plays the roles. */
    readonly hasSuppliedAgent: boolean,
    readonly runner: Runner,
    readonly outside: OutsideChanges,
    outer: AbortSignal | undefined,
  ) {
    this.branch = improvementBranch(store.topicStatus.goal_slug ?? '');
    this.pool = openPool(topic.repo, topicPoolFolder(topic, config.settings));
    this.knobs = new KnobFinder(topic.repo);

    this.marker = new RunningMarker(topic, store.rounds, outer);
    this.signal = this.marker.signal;
    this.client = openAgentClient({
      folder: topic.paths.calls_dir,
      limits: () => ({ ...limitsOf(config.settings), deadline: this.deadline }),
      onEvent: emit,
      signal: this.signal,
    });
    // This comes last, so that a refused start does not look like a running loop.
    this.marker.begin();
  }

  readonly branch: string;
  readonly pool: Pool;
  readonly knobs: KnobFinder;

  readonly marker: RunningMarker;
  readonly signal: AbortSignal;
  readonly client: AgentClient;
  /** Whether agents have run since the branch was last known to be where pawl left it. */
  agentsRanSinceBranchCheck = false;
  /** The diffs of earlier attempts, by commit. They never change, so a run reads each one once. */
  readonly attemptDiffs = new Map<string, string>();
  /** The paths of the agents' worktrees that this run has reset. */
  readonly usedWorktrees = new Set<string>();
  private readonly startedAt = Date.now();

  /** The topic must be locked. */
  static async open(
    topic: Topic,
    config: Config,
    { emit, openRunner, agent, signal }: SessionOptions,
  ): Promise<Session> {
    const store = new TopicStore(topic);
    const tracking = new TrackingFiles(topic);
    const agentFor = await roleAgents(topic, config.settings, agent);
    const outside = await OutsideChanges.open(topic.repo, config.settings, agent, (message) =>
      emit({ type: 'warning', message }),
    );
    const runner = await openRunner(topic, config.settings, emit);
    try {
      return new Session(topic, config, emit, store, tracking, agentFor, agent !== undefined, runner, outside, signal);
    } catch (error) {
      await runner.close();
      throw error;
    }
  }

  get deadline(): number {
    return Math.min(this.startedAt + this.config.settings.max_hours * 3_600_000, Date.UTC(9999, 0));
  }

  /** The baseline and the incumbent, once the start of the run has measured them. */
  get measured(): {
    baseline: BaselineRecord;
    original: ScoredCommit & { peak_mb: number | undefined };
    incumbent: ScoredCommit;
    noise: Noise;
  } {
    const { baseline, latest } = this.store;
    if (!baseline || !latest) throw new PawlError('The improvement branch has not been measured.');
    // OMC recorded no commit or sub-scores with its baseline.
    const original = {
      commit: baseline.commit ?? baseline.origin ?? latest.standing.commit,
      score: baseline.baseline_score,
      sub_scores: { ...baseline.tip?.standing.sub_scores, ...baseline.sub_scores },
      peak_mb: peakOf(baseline.samples),
    };
    return { baseline, original, incumbent: latest.standing, noise: latest.noise };
  }

  get phase(): Phase | undefined {
    const { score, sub_scores } = this.measured.incumbent;
    return currentPhase(this.config.goal.phases, {
      primary: score,
      [this.config.settings.primary_metric]: score,
      ...sub_scores,
    });
  }

  context(seed: number, runner = this.runner): MeasureContext {
    return measureContextFor(this.config.settings, {
      runner,
      seed,
      method: this.store.baseline?.method,
      onEvent: this.emit,
      signal: this.signal,
    });
  }

  readonly warnOnce = onceEach((message) => this.warn(message));

  warn(message: string): void {
    this.emit({ type: 'warning', message });
  }

  /** Brings the summary up to date with the history, without writing it. */
  summarise(status: Status, reason: string | null = null): Summary {
    Object.assign(this.store.topicStatus, { status, reason, trust_confirmed: true });
    this.store.addUp(this.config.settings);
    return summaryOf(this.topic, this.store.topicStatus, this.client.spending());
  }

  saveStatus(status: Status, reason: string | null = null): Summary {
    const summary = this.summarise(status, reason);
    writeTopicStatus(this.topic, this.store.topicStatus);
    return summary;
  }
}
