// Reads back all that is known of an attempt, for `pawl show` and the report.
import * as z from 'zod';
import { diffsOf } from '../git/diff.js';
import type { Sample } from '../measure/runner.js';
import { UsageError } from '../system/errors.js';
import { readStored } from '../system/json.js';
import { type Plan, readArchivedPlan } from './state/plans.js';
import {
  type AttemptRecord,
  keptIn,
  type LostAttemptRecord,
  type RoundRecord,
  samplesSchema,
} from './state/records.js';
import { FORMAT_VERSION, roundFile, type Topic } from './state/topic.js';

/** How many characters of each diff `pawl show` prints. */
const LONGEST_DIFF = 4_000_000;

const storedSamples = z.object({ samples: z.record(z.string(), samplesSchema) });

export interface AttemptDetail extends AttemptRecord {
  round: number;
  unit: string | undefined;
  /** `merged`, `reverted`, or the failure category. */
  verdict: string;
  failure_analysis: LostAttemptRecord['failure_analysis'] | null;
  plan: Partial<Plan> | null;
  samples: Sample[];
  /** null if it changed nothing, or its commit is gone. If it leaves something out, its last line says so. */
  diff: string | null;
}

export type JudgedAttempt = AttemptRecord & Pick<AttemptDetail, 'verdict' | 'failure_analysis'>;

/** A round's attempts, the kept ones first. */
export function attemptsIn(record: RoundRecord): JudgedAttempt[] {
  return [
    ...keptIn(record).map((attempt) => ({
      ...attempt,
      verdict: attempt.reverted ? 'reverted' : 'merged',
      failure_analysis: null,
    })),
    ...record.losers.map((attempt) => ({ ...attempt, verdict: attempt.failure_analysis.category })),
  ];
}

export function shortName(planId: string): string {
  return planId.replace(/^round_\d+_/, '');
}

/** The record of a round that the user named. */
export function finishedRound(history: readonly RoundRecord[], round: number): RoundRecord {
  const record = history.find(({ iteration }) => iteration === round);
  if (record) return record;
  const last = history.length > 0 ? `The last one is ${history.at(-1)?.iteration}.` : 'None has finished yet.';
  throw new UsageError(`There is no finished round ${round}. ${last}`);
}

/** Whether `name` means this attempt: `2`, `b`, `planner_b`, `executor_2`, `tuner` or the plan id. */
export function matchesAttemptName({ plan_id, entrant }: AttemptRecord, name: string): boolean {
  const letter = plan_id.match(/_planner_([a-z])$/)?.[1];
  const position = entrant ?? (letter && letter.charCodeAt(0) - 96);
  return [plan_id, shortName(plan_id), letter, `${position}`, `executor_${position}`].includes(name.toLowerCase());
}

/** The attempts of each of these rounds. */
export async function readAttempts(
  topic: Topic,
  records: readonly RoundRecord[],
  diffLimit = LONGEST_DIFF,
): Promise<AttemptDetail[][]> {
  const commits = records.flatMap(attemptsIn).flatMap(({ commit }) => commit ?? []);
  const diffs = await diffsOf(topic.repo, commits, diffLimit);
  return records.map((record) => {
    const round = record.iteration;
    const stored = readStored(roundFile(topic.paths.samples_dir, round), storedSamples, FORMAT_VERSION);
    return attemptsIn(record).map((attempt) => ({
      round,
      unit: record.unit,
      ...attempt,
      plan: readArchivedPlan(topic, round, attempt.plan_id) ?? null,
      samples: stored?.samples[attempt.plan_id] ?? [],
      diff: diffs.get(attempt.commit ?? '')?.text ?? null,
    }));
  });
}
