// Runs two versions of a skill against each other, and words the result.
import { frontmatterSpan } from '../../markdown/frontmatter.js';
import { oneLine } from '../../system/text.js';
import type { Evaluation } from '../store/evaluation-file.js';
import type { Suite, Task } from '../suite/suite.js';
import { type Evaluator, NoVerdict, repeatsOf } from '../trial/evaluator.js';
import type { SkillVersion } from '../trial/skill-version.js';
import { outcomesOf, runControl, type TrialSeries, type Trials } from '../trial/trials.js';
import type { Draw } from '../verdict/outcome.js';
import { runSequentialTest, type TestResult } from '../verdict/sequential-test.js';
import { checkEarlierTrials, holdsWithinCommands } from './earlier-trials.js';
import { evaluationTrace, NO_PASS_RATES, type PassRates, passRatesOf } from './pass-rates.js';

export type EvaluationResult = Pick<Evaluation, 'status' | 'verdict' | 'reason' | 'ground' | 'trace'> & PassRates;

export interface Comparison {
  current: SkillVersion;
  edited: SkillVersion;
  /**
   * The most candidates that may be evaluated before one is kept. They share one 5% chance of a false gain, so choose
   * this number before the first evaluation and use it for all of them.
   */
  tried: number;
  /** Whether the edit takes text away, on balance. */
  removesText: boolean;
  /** Whether an edit that shows no effect may be dropped early. */
  screen: boolean;
}

const SAME_TEXT = 'The edit leaves the text as it is, so nothing was run.';
const UNSEEN_EDIT =
  'No task can see this edit, so nothing was run. A trigger list tests only the name and description.';
const MADE_WORSE = 'The edit made the results worse.';

export async function compare(evaluator: Evaluator, trials: Trials, comparison: Comparison): Promise<EvaluationResult> {
  const { current, edited, tried, screen } = comparison;
  const tasks = affectedTasks(evaluator.suite, current, edited);
  if (tasks.length === 0) return unscored('no_change', current.hash === edited.hash ? SAME_TEXT : UNSEEN_EDIT);
  const sides = [
    { side: 'baseline', version: current, unedited: true },
    { side: 'execution', version: edited },
  ] as const satisfies TrialSeries[];
  const repeats = repeatsOf(evaluator);
  const shorter = comparison.removesText && testsTheCut(tasks, current, edited);
  const test = (): Promise<TestResult> =>
    runSequentialTest({ tasks, repeats, tried: Math.max(1, tried), shorter, screen, draw: drawFrom(trials, sides) });

  await checkEarlierTrials(trials, current, tasks);
  let result = await test();
  if (result.verdict !== 'inconclusive' && !holdsWithinCommands(trials, sides, tasks, result.verdict)) {
    trials.startAfresh();
    result = await test();
  }
  // The control explains a result. An edit that was dropped early needs that only if no task ever failed.
  const neverFailed = tasks.every((task) => outcomesOf(trials.of(sides[0], task)).every((trial) => trial?.passed));
  if (result.ground !== 'screened_out' || neverFailed) await runControl(trials, tasks, repeats);

  const rates = passRatesOf(trials, { baseline: sides[0], execution: sides[1] }, tasks, evaluator.passK);
  const trace = evaluationTrace(rates.tasks, result.verdict === 'fail' ? MADE_WORSE : reasonFor(result));
  // The advice depends on held-out tasks too, so it is left out of the trace.
  const reason = reasonFor(result) + (['no_gain', 'screened_out'].includes(result.ground) ? advice(result, rates) : '');
  return { status: 'success', verdict: result.verdict, reason, ground: result.ground, ...rates, trace };
}

function drawFrom(trials: Trials, [current, edited]: readonly [TrialSeries, TrialSeries]): Draw<Task> {
  return async (tasks, count) => {
    await trials.fill([current, edited], tasks, count);
    return tasks.map((task) => {
      const [before = [], after = []] = [current, edited].map((side) => trials.of(side, task).slice(0, count(task)));
      // Such a task is not skipped, since the edit may be what makes its judge hang.
      if (after.length > 2 && after.every((trial) => 'error' in trial) && outcomesOf(before).some(Boolean)) {
        const what = `With the edit, all trials of task "${task.id}" ended in an error, so there is no score.`;
        throw new NoVerdict('error', `${what} The last one: ${oneLine(after.at(-1)?.error ?? '', 400)}`);
      }
      return { before: outcomesOf(before), after: outcomesOf(after) };
    });
  };
}

function reasonFor(result: TestResult): string {
  if (result.ground === 'broken_task') return `Task "${result.task}" always passed, and got worse beyond chance.`;
  if (result.ground === 'broken_assertion')
    return `The assertion "${oneLine(result.assertion, 200)}" always held, and now fails beyond chance.`;
  return {
    gain: 'The gain is beyond chance, and nothing got worse beyond chance.',
    shorter: 'The text is shorter, and a loss of five points on these tasks is ruled out.',
    loss: 'The tasks got worse beyond chance.',
    held_out_loss: 'The held-out tasks got worse beyond chance.',
    screened_out: 'The first trials showed no gain, so the edit was dropped early.',
    no_gain: 'No gain beyond chance was shown.',
    loss_not_ruled_out: 'The text is shorter, but no gain was shown and a loss of five points was not ruled out.',
  }[result.ground];
}

/** For when the suite or the early end, and not the edit, may be the reason that no gain was shown. */
function advice({ ground }: TestResult, { baseline_score: before, execution_score: after }: PassRates): string {
  if (before === 1)
    return ' The current text passes every task, so there is nothing to gain: add a task that it fails.';
  if (before === 0 && after === 0) return ' Neither text passed any task: check that the judges can be satisfied.';
  if ((after ?? 0) <= (before ?? 0)) return '';
  return ground === 'screened_out'
    ? ' The edit is a little ahead: `pawl skill evaluate --repeats 3` tests it in full.'
    : ' The edit is ahead: more tasks of the kind that it helps could prove it.';
}

function bodyOf({ text }: SkillVersion): string {
  const span = frontmatterSpan(text);
  return typeof span === 'string' ? text : text.slice(span.end);
}

/**
 * The tasks that can test an edit. Triggers test only the name and description. If there are triggers and nothing but the
 * frontmatter has changed, no other task is run.
 */
export function affectedTasks({ tasks }: Suite, current: SkillVersion, edited: SkillVersion): Task[] {
  if (current.hash === edited.hash) return [];
  if (JSON.stringify(current.listing) === JSON.stringify(edited.listing))
    return tasks.filter((task) => task.kind === 'work');
  const triggers = tasks.filter((task) => task.kind === 'trigger');
  const isSameWork = bodyOf(current) === bodyOf(edited) && current.filesHash === edited.filesHash;
  return triggers.length > 0 && isSameWork ? triggers : tasks;
}

/** Work tasks load the skill whatever its frontmatter says, and triggers see nothing else. */
function testsTheCut(tasks: readonly Task[], current: SkillVersion, edited: SkillVersion): boolean {
  const headOf = (version: SkillVersion): string => version.text.slice(0, version.text.length - bodyOf(version).length);
  return tasks.some((task) => task.kind === 'work')
    ? headOf(current) === headOf(edited)
    : bodyOf(current) === bodyOf(edited) && sizeOf(edited.listing.description) < sizeOf(current.listing.description);
}

export function sizeOf(text: string): number {
  return text.replace(/\s/g, '').length;
}

export function unscored(status: Exclude<Evaluation['status'], 'success'>, reason: string): EvaluationResult {
  const verdict = status === 'no_change' ? 'inconclusive' : null;
  // An error's message may quote a held-out task.
  const trace = evaluationTrace([], verdict ? reason : 'The edit got no score.');
  return { status, verdict, reason, ...NO_PASS_RATES, trace };
}
