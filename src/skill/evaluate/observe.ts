import { countOf, sumBy } from '../../stats/pass-rates.js';
import { clip, oneLine, pluralize } from '../../system/text.js';
import type { Task } from '../suite/suite.js';
import { type Evaluator, NoVerdict, repeatsOf } from '../trial/evaluator.js';
import { tagged } from '../trial/prompts.js';
import type { SkillListing } from '../trial/skill-version.js';
import { passesWithoutSkill, runControl, scoredOf, type TrialSeries, Trials } from '../trial/trials.js';
import { MOST_POINTS, pointsOf } from '../verdict/outcome.js';
import { checkEarlierTrials } from './earlier-trials.js';

/** How the current text did on one task that is not held out. */
interface ObservedTask {
  task_id: string;
  /** A `trigger` task tests the description alone. */
  kind: Task['kind'];
  prompt: string;
  passed: number;
  trials: number;
  passes_without_skill: boolean;
  /** The mean of its trials' points, as a share of the most. */
  credit: number;
  /** Its worst run if that fell short, and a run that did not, if there is one. */
  runs: { passed: boolean; answer: string; reason: string; account: string }[];
}

export interface TaskObservation {
  status: 'success' | 'error' | 'budget_exhausted';
  /** For a person: why there are no tasks. Empty on success. */
  reason: string;
  /** The worst first. */
  tasks: ObservedTask[];
  /** The skills that it competed with on the trigger tasks. */
  neighbours?: SkillListing[] | undefined;
}

/** About 10,000 tokens, however large the suite. */
const MAX_CHARACTERS = 40_000;

/** Runs the skill as it is on the tasks that a proposer may see. No verdict ever uses these trials as its baseline. */
export async function observe(evaluator: Evaluator): Promise<TaskObservation> {
  const tasks = evaluator.suite.tasks.filter((task) => !task.holdout);
  const trials = await Trials.open(evaluator);
  const series: TrialSeries = { side: 'execution', version: trials.onDisk, unedited: true };
  try {
    await checkEarlierTrials(trials, trials.onDisk, tasks);
    await trials.fill([series], tasks, repeatsOf(evaluator));
    await runControl(trials, tasks, repeatsOf(evaluator));
  } catch (error) {
    if (error instanceof NoVerdict) return { status: error.status, reason: error.message, tasks: [] };
    throw error;
  }
  const seen = tasks.map((task) => summarise(trials, series, task)).filter((task) => task.trials > 0);
  seen.sort((a, b) => a.credit - b.credit);
  return { status: 'success', reason: '', tasks: seen, neighbours: trials.neighbours };
}

function summarise(trials: Trials, series: TrialSeries, task: Task): ObservedTask {
  const scored = scoredOf(trials.of(series, task));
  const byPoints = scored.toSorted((a, b) => pointsOf(a) - pointsOf(b));
  const [worst, best] = [byPoints[0], byPoints.at(-1)];
  const short = worst && pointsOf(worst) < MOST_POINTS ? [{ ...worst, passed: false }] : [];
  const good = best?.passed && (short.length === 0 || pointsOf(best) > pointsOf(worst ?? best)) ? [best] : [];
  return {
    task_id: task.id,
    kind: task.kind,
    prompt: task.prompt,
    ...countOf(scored),
    credit: sumBy(scored, pointsOf) / scored.length / MOST_POINTS,
    passes_without_skill: passesWithoutSkill(trials, task),
    runs: [...short, ...good].map(({ passed, answer, reason, account = '' }) => ({ passed, answer, reason, account })),
  };
}

/** The runs as a bounded part of the proposer's prompt. If not all fit, one passing task is shown per three failing. */
export function describeObservation({ tasks, neighbours = [] }: TaskObservation): string {
  const failing = tasks.filter((task) => task.credit < 1);
  const passing = tasks.filter((task) => task.credit === 1);
  const byTurn = [
    ...failing.map((task, index) => ({ task, turn: index })),
    ...passing.map((task, index) => ({ task, turn: 3 * index + 2.5 })),
  ];
  let room = MAX_CHARACTERS;
  const shown = new Map<ObservedTask, string>();
  for (const { task } of byTurn.sort((a, b) => a.turn - b.turn)) {
    const text = describeTask(task);
    room -= text.length;
    if (room >= 0) shown.set(task, text);
  }
  const more = tasks.length > shown.size ? [`Not shown: ${pluralize(tasks.length - shown.size, 'more task')}.`] : [];
  return [...tasks.flatMap((task) => shown.get(task) ?? []), ...more, ...describeNeighbours(neighbours)].join('\n\n');
}

function describeNeighbours(neighbours: readonly SkillListing[]): string[] {
  if (neighbours.length === 0) return [];
  const lines = neighbours.map(({ name, description }) => oneLine(`${name}: ${description}`));
  return [
    `### Neighbouring skills\nA wider description must not take their requests.\n${tagged('skills', lines.join('\n'))}`,
  ];
}

function describeTask({ task_id, kind, prompt, passed, trials, passes_without_skill, runs }: ObservedTask): string {
  const title = `### Task ${clip(task_id, 100)}: passed ${passed} of ${trials}${passes_without_skill ? '; it passes with no skill too' : ''}`;
  const request = tagged('request', clip(prompt, 1000));
  if (kind === 'trigger') {
    const scope = 'The agent chose among skills by name and description, so only the `description` can change this.';
    const results = runs.map((run) => `${run.passed ? 'Passed' : 'Failed'}: ${clip(run.reason, 500)}`);
    return [title, request, scope, ...results].join('\n');
  }
  const answers = runs.flatMap((run) => [
    tagged(run.passed ? 'passing_answer' : 'failing_answer', clip(run.answer, run.passed ? 600 : 1200)),
    ...(run.account ? [tagged('what_it_did', run.passed ? clip(run.account, 800) : run.account)] : []),
    ...(run.passed ? [] : [`The judge said: ${clip(run.reason, 600)}`]),
  ]);
  return [title, request, ...answers].join('\n');
}
