import type { Tally } from '../../agents/calls/types.js';
import { dollars, estimateNote } from '../../report/format.js';
import type { EvaluateEvent } from '../../skill/trial/evaluator.js';
import { oneLine, pluralize } from '../../system/text.js';
import { note } from './output.js';

const QUIET_MS = 10_000;

/** Reports every error, and otherwise a line every ten seconds at most. */
export function trialProgress(spending: () => Tally): (event: EvaluateEvent) => void {
  let last = Date.now();
  let trials = 0;
  return (event) => {
    if (event.type !== 'trial_finished') return;
    trials++;
    if (event.passed === null) note(`Task ${event.task_id} got no score: ${oneLine(event.reason)}`);
    if (Date.now() - last < QUIET_MS) return;
    last = Date.now();
    const spent = spending();
    const cost = spent.cost_usd === null ? '' : `, ${dollars(spent.cost_usd)}${estimateNote(spent)}`;
    note(`${pluralize(trials, 'trial')} run${cost}; ${event.of - event.done} more in this batch.`);
  };
}
