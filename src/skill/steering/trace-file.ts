import * as z from 'zod';
import { UsageError } from '../../system/errors.js';
import { isRecord } from '../../system/json.js';
import { slug } from '../candidate.js';
import { normaliseFields, readRecords, validInput } from '../input.js';
import type { DecisionRecord } from '../store/decision-log.js';
import { type Trace, traceOf } from './trace.js';

const WHAT = 'a trace of a failed edit';
/** The Python tool ends a candidate's id with its category, as in `cand-01-docs`. */
const CATEGORY_IN_ID = /^cand-\d+-(.+)$/i;

const label = z.string().transform((text) => slug(text) || undefined);
const item = z.unknown().transform((value) => (typeof value === 'string' ? value : JSON.stringify(value)));
const items = z.union([z.array(item), z.string().transform((text) => [text])]);
const scores = z.record(z.string(), z.number()).optional().catch(undefined);
const known = {
  failed_category: label.optional(),
  failed_dimension: label.optional(),
  failure_reason: z.string().optional(),
  attempted_strategies: items.optional(),
  candidate_id: item.optional(),
  reason: z.string().optional(),
  failed_tasks: items.optional(),
  gate_blockers: items.optional(),
};
const traceSchema = z.preprocess(
  normaliseFields,
  z
    .object({
      ...known,
      iteration: z.coerce.number().optional().catch(undefined),
      scores_before: scores,
      scores_after: scores,
      type: z.string().optional(),
      category: label.optional(),
      change_id: z.string().optional(),
      decision: z.string().optional(),
      edit_hash: z.string().optional(),
      execution_plan: z.record(z.string(), z.unknown()).optional(),
    })
    .refine(
      (trace) => trace.type?.endsWith('trace') || Object.keys(known).some((name) => name in trace),
      `it has none of ${Object.keys(known).join(', ')}`,
    ),
);

/** Reads traces: pawl's own, the Python tool's, or a gate receipt. Missing fields are filled in from `records`. */
export function readTraces(path: string, records: readonly DecisionRecord[]): Trace[] {
  const values = readRecords(path, WHAT);
  if (values.length === 0) throw new UsageError(`${path} holds no trace. Give the path of ${WHAT}.`);
  return values.map(({ where, value }) => {
    const raw = validInput(where, WHAT, traceSchema, isRecord(value) && isRecord(value.trace) ? value.trace : value);
    if (raw.decision === 'keep') throw new UsageError(`${where} is of an edit that was kept. Give ${WHAT}.`);
    const named = raw.failed_category ?? raw.category ?? categoryInId(raw.candidate_id);
    const record = records.findLast(({ id, candidate, decision }) =>
      raw.change_id
        ? id === raw.change_id
        : decision !== 'keep' &&
          candidate.id === raw.candidate_id &&
          (named ?? candidate.category) === candidate.category,
    );
    const recorded = record && traceOf(record);
    const reason = [raw.failure_reason ?? raw.reason ?? [], raw.gate_blockers ?? []].flat().join('; ');
    return {
      iteration: raw.iteration,
      failed_category: named ?? recorded?.failed_category,
      failed_dimension: raw.failed_dimension ?? recorded?.failed_dimension,
      // A gate receipt's own reason may name a held-out task.
      failure_reason: recorded && (raw.change_id || !reason) ? recorded.failure_reason : reason,
      attempted_strategies: raw.attempted_strategies ?? recorded?.attempted_strategies ?? [],
      failed_tasks: raw.failed_tasks ?? recorded?.failed_tasks ?? [],
      scores_before: raw.scores_before ?? recorded?.scores_before,
      scores_after: raw.scores_after ?? recorded?.scores_after,
      edit_hash: raw.edit_hash ?? recorded?.edit_hash,
      execution_plan: raw.execution_plan,
    };
  });
}

function categoryInId(id = ''): string | undefined {
  return slug(CATEGORY_IN_ID.exec(id)?.[1] ?? '') || undefined;
}
