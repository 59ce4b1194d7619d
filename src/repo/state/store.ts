import { existsSync, rmSync } from 'node:fs';
import type { Amount, Direction } from '../../measure/score.js';
import type { Noise } from '../../measure/verdict/noise.js';
import type { ScoredCommit } from '../../measure/verdict/types.js';
import { readText, writeAtomic } from '../../system/files.js';
import { correctnessOf } from './correctness.js';
import { readBaseline, readHistory, requireWholeHistory, roundsIn } from './history.js';
import { type BaselineRecord, latestMeasurement, type RoundRecord, stillKept } from './records.js';
import { FORMAT_VERSION, roundFile, type Topic } from './topic.js';
import { readTopicStatus, type TopicStatus } from './topic-status.js';
import { countersOf, gainSinceBaseline, sinceBaseline } from './totals.js';

/**
 * The state that decides outcomes. It is read only once, at the start, because an agent can write to these files. While
 * the loop runs, pawl trusts the copy in memory and restores the files to match it.
 */
export class TopicStore {
  readonly history: RoundRecord[];
  readonly topicStatus: TopicStatus;
  baseline: BaselineRecord | undefined;
  private readonly texts = new Map<string, string>();

  constructor(private readonly topic: Topic) {
    const { paths } = topic;
    this.topicStatus = readTopicStatus(topic);
    this.baseline = readBaseline(topic);
    this.history = readHistory(topic);
    if (this.baseline?.tip)
      requireWholeHistory(topic, this.history, this.baseline.tip.after_round, this.topicStatus.iterations);
    const files = this.history.map(({ iteration }) => roundFile(paths.iteration_history_dir, iteration));
    for (const path of [paths.baseline_path, ...files]) {
      const text = readText(path);
      if (text !== undefined) this.texts.set(path, text);
    }
  }

  /** How many rounds are finished. */
  get rounds(): number {
    const before = this.baseline?.tip?.after_round ?? this.topicStatus.iterations;
    return Math.max(before, this.history.at(-1)?.iteration ?? 0);
  }

  /** The improvement branch as pawl last measured it; undefined in a state root that only OMC has written. */
  get latest(): { standing: ScoredCommit; noise: Noise } | undefined {
    return latestMeasurement(this.history, this.baseline);
  }

  /** Brings the status's figures up to date with the history, without writing them. */
  addUp(settings: { benchmark_direction: Direction; plateau_threshold: Amount }): void {
    const { topicStatus, baseline, latest, history, rounds } = this;
    if (!baseline || !latest) return;
    const { benchmark_direction: direction } = settings;
    const scored = sinceBaseline(history, baseline);
    const { plateau, circuitBreaker } = countersOf(scored, settings);
    Object.assign(topicStatus, gainSinceBaseline(history, baseline, direction), {
      pairing: baseline.method?.pairing ?? null,
      unit: baseline.method?.unit ?? null,
      direction,
      iterations: rounds,
      baseline_score: baseline.baseline_score,
      best_score: latest.standing.score,
      plateau_consecutive_count: plateau,
      circuit_breaker_count: circuitBreaker,
      correctness: correctnessOf(stillKept(history)),
    });
  }

  saveBaseline(baseline: BaselineRecord): void {
    this.save(this.topic.paths.baseline_path, baseline);
    this.baseline = baseline;
  }

  /** A round counts as finished once this is written. */
  saveRound(record: RoundRecord): void {
    this.save(roundFile(this.topic.paths.iteration_history_dir, record.iteration), record);
    this.history.push(record);
  }

  /** Stores a finished round's record again, after it was changed in place. */
  updateRound(record: RoundRecord): void {
    this.save(roundFile(this.topic.paths.iteration_history_dir, record.iteration), record);
  }

  /** Restores files that someone else changed, and returns their paths. `recent` checks only what a restart needs. */
  restore(extent: 'recent' | 'all'): string[] {
    const { baseline_path, iteration_history_dir: folder } = this.topic.paths;
    const kept = extent === 'all' ? [...this.texts.keys()] : [baseline_path, roundFile(folder, this.rounds)];
    const changed = kept.filter((path) => this.texts.has(path) && textOrNothing(path) !== this.texts.get(path));
    for (const path of changed) writeAtomic(path, this.texts.get(path) ?? '');
    const foreign = (extent === 'all' ? roundsIn(folder) : [this.rounds + 1])
      .map((round) => roundFile(folder, round))
      .filter((path) => !this.texts.has(path) && existsSync(path));
    for (const path of foreign) rmSync(path, { force: true, recursive: true });
    return [...changed, ...foreign];
  }

  private save(path: string, value: object): void {
    const text = `${JSON.stringify({ ...value, format_version: FORMAT_VERSION }, null, 2)}\n`;
    writeAtomic(path, text);
    this.topic.backup.save(path);
    this.texts.set(path, text);
  }
}

function textOrNothing(path: string): string | undefined {
  try {
    return readText(path);
  } catch {
    return undefined;
  }
}
