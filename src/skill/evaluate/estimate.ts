// How many calls a suite will take, for the user to know before any is made. Retries are not counted.
import { sumBy } from '../../stats/pass-rates.js';
import { callsGrader } from '../suite/judge-schema.js';
import type { Suite, Task } from '../suite/suite.js';
import { type Evaluator, repeatsOf } from '../trial/evaluator.js';
import { mostTrials } from '../verdict/sequential-test.js';

type Repeats = Pick<Evaluator, 'repeats' | 'passK'>;

function callsFor({ tasks }: Suite, trials: (task: Task) => number): number {
  return sumBy(tasks, (task) => (task.kind === 'work' && callsGrader(task.judge) ? 2 : 1) * trials(task));
}

/** The most calls needed to run the current text once and to evaluate `edits` edits of it. Most evaluations need far fewer. */
export function mostCalls(suite: Suite, edits: number, options: Repeats = {}): number {
  const repeats = repeatsOf(options);
  const sameKind = (task: Task): number => suite.tasks.filter((other) => other.kind === task.kind).length;
  return callsFor(suite, (task) => {
    const compared = edits === 0 ? 0 : (edits + 1) * mostTrials(sameKind(task), repeats, true);
    return compared + repeats * (task.kind === 'work' ? 2 : 1) + 2;
  });
}

/** The fewest calls that can prove a gain on the tasks, with nothing cached. `texts` is how many are run, besides the control. */
export function fewestCalls(suite: Suite, texts: (task: Task) => number, options: Repeats = {}): number {
  const hasWork = suite.tasks.some(({ kind }) => kind === 'work');
  return callsFor(suite, (task) =>
    task.kind === 'work' ? texts(task) * repeatsOf(options) + 1 : hasWork ? 0 : texts(task) * repeatsOf(options),
  );
}
