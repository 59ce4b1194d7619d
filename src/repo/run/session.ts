import type { Agent } from '../../agents/agent.js';
import { openCaller } from '../../agents/caller.js';
import type { Caller } from '../../agents/calls.js';
import { noteSpending } from '../../agents/ledger.js';
import { openPool, type Pool } from '../../git/pool.js';
import type { Noise } from '../../measure/noise.js';
import type { Runner } from '../../measure/runner.js';
import type { Referee, Standing } from '../../measure/verdict.js';
import { PawlError } from '../../system/errors.js';
import type { Config } from '../config/config.js';
import { currentPhase, type Phase } from '../config/goal.js';
import { limitsOf } from '../config/settings.js';
import type { RepoEvent } from '../events.js';
import { type OpenRunner, refereeFor, topicPool } from '../measuring.js';
import { improvementBranch, type Status, writeAgentSettings } from '../state/agent-settings.js';
import { countersOf, sinceBaseline, totalGain } from '../state/progress.js';
import type { BaselineRecord } from '../state/records.js';
import { Store } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { Tracking } from '../state/tracking.js';
import { type Summary, summaryOf } from '../summary.js';
import { type Cast, castOf } from './cast.js';
import { KnobFinder } from './knobs.js';
import { Presence } from './presence.js';
import { Watch } from './watch.js';

export interface SessionOptions {
  emit: (event: RepoEvent) => void;
  openRunner: OpenRunner;
  agent?: Agent | undefined;
  signal?: AbortSignal | undefined;
}

/** What one `run` holds open, for the steps of its rounds. */
export class Session {
  private constructor(
    readonly topic: Topic,
    readonly config: Config,
    readonly emit: (event: RepoEvent) => void,
    readonly store: Store,
    readonly tracking: Tracking,
    readonly cast: Cast,
    readonly runner: Runner,
    outer: AbortSignal | undefined,
  ) {
    this.branch = improvementBranch(store.agentSettings.goal_slug ?? '');
    this.pool = openPool(topic.repo, topicPool(topic, config.settings));
    this.knobs = new KnobFinder(topic.repo);
    this.watch = new Watch(topic.repo, config.settings, (message) => this.warn(message));
    this.presence = new Presence(topic, store.rounds, outer);
    this.signal = this.presence.signal;
    this.caller = openCaller({
      folder: topic.paths.calls_dir,
      limits: () => ({ ...limitsOf(config.settings), deadline: this.deadline }),
      onEvent: emit,
      signal: this.signal,
    });
    // Last, so that a start that is refused does not look like a running loop.
    this.presence.begin();
  }

  readonly branch: string;
  readonly pool: Pool;
  readonly knobs: KnobFinder;
  readonly watch: Watch;
  readonly presence: Presence;
  readonly signal: AbortSignal;
  readonly caller: Caller;
  /** Whether agents have run since the branch was last known to be where pawl left it. */
  exposed = false;
  private readonly startedAt = Date.now();

  /** The topic must be locked. */
  static async open(
    topic: Topic,
    config: Config,
    { emit, openRunner, agent, signal }: SessionOptions,
  ): Promise<Session> {
    const store = new Store(topic);
    const tracking = new Tracking(topic);
    const cast = await castOf(topic, config.settings, agent);
    const runner = await openRunner(topic, config.settings, emit);
    try {
      return new Session(topic, config, emit, store, tracking, cast, runner, signal);
    } catch (error) {
      await runner.close();
      throw error;
    }
  }

  get deadline(): number {
    return Math.min(this.startedAt + this.config.settings.max_hours * 3_600_000, Date.UTC(9999, 0));
  }

  /** The baseline and the incumbent, once the start of the run has measured them. */
  get measured(): { baseline: BaselineRecord; original: Standing; incumbent: Standing; noise: Noise } {
    const { baseline, latest } = this.store;
    if (!baseline || !latest) throw new PawlError('The improvement branch has not been measured.');
    // OMC recorded no commit or sub-scores with its baseline.
    const original = {
      commit: baseline.commit ?? baseline.origin ?? latest.standing.commit,
      score: baseline.baseline_score,
      sub_scores: { ...baseline.tip?.standing.sub_scores, ...baseline.sub_scores },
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

  referee(seed: number, runner = this.runner): Referee {
    return refereeFor(this.config.settings, { runner, seed, onEvent: this.emit, signal: this.signal });
  }

  warn(message: string): void {
    this.emit({ type: 'warning', message });
  }

  /** Brings the summary up to date with the history, without writing it. */
  summarise(status: Status, reason: string | null = null): Summary {
    const { agentSettings: state, baseline, latest, history, rounds } = this.store;
    Object.assign(state, { status, reason, trust_confirmed: true });
    if (baseline && latest) {
      const scored = sinceBaseline(history, baseline);
      const { plateau, circuitBreaker } = countersOf(scored, this.config.settings);
      Object.assign(state, totalGain(scored, baseline.baseline_score, this.config.settings.benchmark_direction), {
        direction: this.config.settings.benchmark_direction,
        iterations: rounds,
        baseline_score: baseline.baseline_score,
        best_score: latest.standing.score,
        plateau_consecutive_count: plateau,
        circuit_breaker_count: circuitBreaker,
      });
    }
    return summaryOf(this.topic, state, this.caller.spending());
  }

  saveStatus(status: Status, reason: string | null = null): Summary {
    const summary = this.summarise(status, reason);
    writeAgentSettings(this.topic, this.store.agentSettings);
    noteSpending(this.topic.paths.calls_dir, summary.spending);
    return summary;
  }
}
