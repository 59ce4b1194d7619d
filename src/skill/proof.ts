import type { Evaluation } from './evaluate/evaluation.js';
import type { Proof } from './journal.js';

/** What the gate and the journal keep of an evaluation; undefined if it reached no verdict. */
export function proofOf(evaluation: Evaluation): Proof | undefined {
  const { verdict, reason, baseline_pass_rate, execution_pass_rate, delta, interval, trace } = evaluation;
  return verdict ? { verdict, reason, baseline_pass_rate, execution_pass_rate, delta, interval, trace } : undefined;
}
