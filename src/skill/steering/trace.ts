import { oneLine } from '../../system/text.js';
import { dimensionOf } from '../candidate.js';
import type { DecisionRecord, Scores } from '../store/decision-log.js';

/** About 500 tokens of English. Counted in bytes, since other scripts take more tokens per character. */
const PROMPT_BYTES = 1800;

/** For each dimension, those in which an edit is most likely to mend the same failures. */
const RELATED_DIMENSIONS = new Map([
  ['accuracy', ['coverage', 'reliability']],
  ['coverage', ['accuracy', 'trigger_quality']],
  ['reliability', ['accuracy', 'security']],
  ['efficiency', ['accuracy', 'trigger_quality']],
  ['security', ['reliability', 'accuracy']],
  ['trigger_quality', ['coverage', 'efficiency']],
]);

/** Why an edit failed, for steering the next proposal. */
export interface Trace {
  iteration?: number | undefined;
  failed_category?: string | undefined;
  failed_dimension?: string | undefined;
  failure_reason: string;
  attempted_strategies: string[];
  failed_tasks: string[];
  scores_before?: Scores | undefined;
  scores_after?: Scores | undefined;
  /** The edit itself, by its hash or its plan. */
  edit_hash?: string | undefined;
  execution_plan?: Record<string, unknown> | undefined;
}

export function traceOf(record: DecisionRecord): Trace {
  const { candidate, iteration, scores_before, scores_after, edit_hash, evaluation } = record;
  return {
    iteration,
    failed_category: candidate.category,
    failed_dimension: candidate.dimension,
    failure_reason: reasonWithoutHoldout(record),
    attempted_strategies: candidate.strategy ? [candidate.strategy] : [],
    failed_tasks: evaluation?.trace.failed_tasks.map(({ task_id, reason }) => `${task_id} (${reason})`) ?? [],
    scores_before,
    scores_after,
    edit_hash,
  };
}

/** A record's reason, without what its evaluation says about held-out tasks. */
export function reasonWithoutHoldout({ reason, evaluation }: DecisionRecord): string {
  return evaluation ? reason.replaceAll(evaluation.reason, () => evaluation.trace.reason) : reason;
}

export function failedDimension({ failed_dimension, failed_category = '' }: Trace): string | undefined {
  return failed_dimension ?? dimensionOf(failed_category);
}

/** The traces for a prompt, newest first, as many as fit. After two failures of one kind, it says where else to look. */
export function describeTraces(traces: readonly Trace[]): string {
  const bytes = Buffer.from(traces.toReversed().map(describeTrace).join('\n'));
  const list =
    bytes.length <= PROMPT_BYTES ? bytes.toString() : `${bytes.toString('utf8', 0, PROMPT_BYTES).slice(0, -1)}…`;
  return list + requestForOtherDimensions(traces);
}

function requestForOtherDimensions(traces: readonly Trace[]): string {
  const failed = traces.flatMap((trace) => failedDimension(trace) ?? trace.failed_category ?? []);
  const twice = new Set(failed.filter((name, index) => failed.indexOf(name) < index));
  if (twice.size === 0) return '';
  const related = new Set([...twice].flatMap((name) => RELATED_DIMENSIONS.get(name) ?? []));
  const others = [...related].filter((name) => !twice.has(name)).join(', ');
  return `\n\nEdits for ${oneLine([...twice].join(', '), 100)} have failed twice. Try a neighbouring dimension${others && `: ${others}`}.`;
}

function describeTrace(trace: Trace): string {
  const { failed_category = 'An edit', failed_dimension, attempted_strategies, failed_tasks } = trace;
  const lowered = Object.entries(trace.scores_after ?? {}).flatMap(([dimension, after]) => {
    const before = trace.scores_before?.[dimension] ?? 0;
    return after < before ? `${dimension} ${before} → ${after}` : [];
  });
  const list = (title: string, items: string[]): string =>
    items.length > 0 ? ` ${title}: ${oneLine(items.map((item) => oneLine(item, 120)).join('; '), 360)}.` : '';
  const what = oneLine(`${failed_category}${failed_dimension ? ` (${failed_dimension})` : ''}`, 100);
  const details = list('Tried', attempted_strategies) + list('Failing tasks', failed_tasks) + list('Lowered', lowered);
  return `- ${what} failed. ${oneLine(trace.failure_reason, 400)}${details}`;
}
