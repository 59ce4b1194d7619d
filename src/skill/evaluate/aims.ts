import type { Candidate, FileChange } from '../candidate.js';
import type { Evaluator } from '../trial/evaluator.js';
import { readSkillVersion } from '../trial/skill-version.js';
import { outcomesOf, type TrialSeries, Trials } from '../trial/trials.js';
import { helpsAims, MOST_AIMS, trialsOfAim } from '../verdict/screen.js';
import { affectedTasks } from './compare.js';
import type { TaskObservation } from './observe.js';

export interface AimResult {
  helps: boolean;
  /** The tasks that were run. */
  tasks: string[];
}

/**
 * Runs an edit on the failing tasks that it is meant to mend. Undefined if it names none that can see it. These trials choose
 * among edits, so no verdict uses them. Throws `NoVerdict` at a cap.
 */
export async function tryAims(
  evaluator: Evaluator,
  observation: TaskObservation,
  { aims_at = [] }: Candidate,
  changes: readonly FileChange[],
): Promise<AimResult | undefined> {
  const failing = observation.tasks.filter(({ task_id, credit }) => credit < 1 && aims_at.includes(task_id));
  if (failing.length === 0) return undefined;
  const trials = await Trials.open(evaluator);
  const version = await readSkillVersion(evaluator, changes);
  const affected = affectedTasks(evaluator.suite, trials.onDisk, version);
  const aims = failing
    .flatMap(({ task_id, credit }) => affected.filter(({ id }) => id === task_id).map((task) => ({ task, credit })))
    .slice(0, MOST_AIMS);
  if (aims.length === 0) return undefined;
  const series: TrialSeries = { side: 'execution', version, label: `aim-${trials.cache.command}` };
  const tasks = aims.map(({ task }) => task);
  await trials.fill([series], tasks, trialsOfAim(tasks.length));
  const results = aims.map(({ task, credit }) => ({ credit, after: outcomesOf(trials.of(series, task)) }));
  return { helps: helpsAims(results), tasks: tasks.map(({ id }) => id) };
}
