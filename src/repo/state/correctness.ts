// What is known of whether the kept changes are right. Whether their gain is real is a separate question.
import * as z from 'zod';
import { type AttemptRecord, isUnaudited, linesSchema, memorySchema } from './records.js';

/** The status file is written every round, so it holds only the latest doubts. */
const MOST_DOUBTS = 20;

export const correctnessSchema = z.object({
  /** How many changes are on the branch. The next six fields count among them. */
  changes: z.number(),
  /** Kept by a pawl that did not record its checks. */
  unrecorded: z.number(),
  tested: z.number(),
  outputs_compared: z.number(),
  probed: z.number(),
  audited: z.number(),
  /** By a model, and with no audit. */
  unaudited: z.number(),
  /** What an auditor claimed and did not show. */
  doubts: z.array(z.object({ plan_id: z.string(), reason: z.string() })),
  /** As of the latest change. */
  memory: memorySchema.nullable(),
  /** Added up over the changes. */
  lines: linesSchema.nullable(),
});

export type Correctness = z.infer<typeof correctnessSchema>;

export function correctnessOf(kept: readonly AttemptRecord[]): Correctness {
  const count = (holds: (attempt: AttemptRecord) => unknown): number => kept.filter(holds).length;
  const recorded = kept.flatMap(({ checks }) => checks ?? []);
  const total = (side: 'added' | 'removed'): number => recorded.reduce((sum, { lines }) => sum + lines[side], 0);
  const doubts = kept.flatMap(({ plan_id, audit }) => (audit?.unproven ? { plan_id, reason: audit.reason } : []));
  return {
    changes: kept.length,
    unrecorded: kept.length - recorded.length,
    tested: count(({ checks }) => checks?.guard),
    outputs_compared: count(({ checks }) => checks?.seeds),
    probed: count(({ checks }) => checks?.probes),
    audited: count((attempt) => attempt.audit && !isUnaudited(attempt)),
    unaudited: count(isUnaudited),
    doubts: doubts.slice(-MOST_DOUBTS),
    memory: kept.at(-1)?.checks?.memory ?? null,
    lines:
      kept.length > 0 && recorded.length === kept.length ? { added: total('added'), removed: total('removed') } : null,
  };
}
