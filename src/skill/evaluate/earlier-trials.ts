// The model behind an agent's name may have changed since an earlier command cached its trials.
import { fallsBeyondChance, type PointsTable, risesBeyondChance } from '../../stats/stratified.js';
import type { Task } from '../suite/suite.js';
import type { SkillVersion } from '../trial/skill-version.js';
import type { ScoredTrial } from '../trial/trial-cache.js';
import { outcomesOf, scoredOf, type TrialSeries, type Trials } from '../trial/trials.js';
import { LEVEL } from '../verdict/looks.js';
import { tableOf } from '../verdict/outcome.js';

/** A fresh sample has one trial of each task, or two if there are fewer tasks than this. */
const FEW_TASKS = 4;
/** For each direction. Running trials again in vain costs less than trusting wrong ones. */
const DISAGREEMENT_LEVEL = 0.1;

/** Runs a fresh sample of the unedited text, if earlier commands have run it, and drops their trials unless it agrees. */
export async function checkEarlierTrials(trials: Trials, version: SkillVersion, all: readonly Task[]): Promise<void> {
  const { cache } = trials;
  const earlier = (task: Task): ScoredTrial[] =>
    cache
      .readAll(trials.folderOf(version, task), ['baseline-', 'execution-'])
      .filter(({ command }) => command !== cache.command);
  const tasks = all.filter((task) => earlier(task).length > 0);
  const sample: TrialSeries = { side: 'baseline', version, unedited: true, label: `sample-${cache.command}` };
  await trials.fill([sample], tasks, tasks.length < FEW_TASKS ? 2 : 1);
  const tables = tasks.map((task) => tableOf({ before: earlier(task), after: outcomesOf(trials.of(sample, task)) }));
  if (disagree(tables)) trials.startAfresh();
}

function disagree(tables: readonly PointsTable[]): boolean {
  // Where no trial ever varied, any difference is news.
  if (tables.every(({ before }) => new Set(before).size === 1))
    return tables.some(({ before, after }) => after.some((points) => points !== before[0]));
  return [risesBeyondChance, fallsBeyondChance].some((differs) => differs([tables], [DISAGREEMENT_LEVEL]));
}

/**
 * A small change of the model can pass the sample. So if the two sides come from different commands, the verdict must also
 * hold when each trial is compared only with those of its own command.
 */
export function holdsWithinCommands(
  trials: Trials,
  [current, edited]: readonly [TrialSeries, TrialSeries],
  tasks: readonly Task[],
  verdict: 'pass' | 'fail',
): boolean {
  const scored = (series: TrialSeries, task: Task): ScoredTrial[] => scoredOf(trials.of(series, task));
  const commandsOf = (series: TrialSeries): Set<string | undefined> =>
    new Set(tasks.flatMap((task) => scored(series, task).map(({ command }) => command)));
  const [before, after] = [commandsOf(current), commandsOf(edited)];
  if (before.size === after.size && [...before].every((command) => after.has(command))) return true;
  const tables = tasks.flatMap((task) => {
    const baseline = [
      ...scored(current, task),
      ...trials.cache.readAll(trials.folderOf(current.version, task), ['sample-']),
    ];
    const from = (command: string | undefined, made: ScoredTrial[]): ScoredTrial[] =>
      made.filter((one) => one.command === command);
    return [...after].map((command) =>
      tableOf({ before: from(command, baseline), after: from(command, scored(edited, task)) }),
    );
  });
  return (verdict === 'pass' ? risesBeyondChance : fallsBeyondChance)([tables], [LEVEL]);
}
