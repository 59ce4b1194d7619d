import { resolve } from 'node:path';
import { costBetween } from '../../agents/calls/spending.js';
import { frontmatterSpan } from '../../markdown/frontmatter.js';
import { maskSecrets } from '../../system/environment.js';
import { UsageError } from '../../system/errors.js';
import { isInside, realPath } from '../../system/files.js';
import { pluralize, sha256 } from '../../system/text.js';
import { readSkillFile, skillFile } from '../find.js';
import type { Evaluation } from '../store/evaluation-file.js';
import { callsGrader } from '../suite/judge-schema.js';
import { isAmong, protectedPaths, type Suite, type Task } from '../suite/suite.js';
import { DEFAULT_REPEATS, type Evaluator, NoVerdict } from './evaluator.js';
import { evaluationTrace, NO_PASS_RATES, type PassRates, passRatesOf } from './pass-rates.js';
import { mostTrials, runSequentialTest, type TestResult } from './sequential-test.js';
import { type FileChange, readSkillVersion, type SkillVersion } from './skill-version.js';
import { outcomesOf, runControl, type TrialSeries, Trials } from './trials.js';

export interface EditToEvaluate extends FileChange {
  /**
   * The most candidates that may be evaluated before one is kept. They share one 5% chance of a false gain, so choose
   * this number before the first evaluation and use it for all of them.
   */
  tried: number;
}

const SAME_TEXT = 'The edit leaves the text as it is, so nothing was run.';
const UNSEEN_EDIT =
  'No task can see this edit, so nothing was run. A trigger list tests only the name and description.';
const MADE_WORSE = 'The edit made the results worse.';

type EvaluationResult = Pick<Evaluation, 'status' | 'verdict' | 'reason' | 'trace'> & PassRates;

/** Compares the edited skill with the skill on disk, by running both. Writes nothing to the skill. */
export async function evaluateEdit(evaluator: Evaluator, edit: EditToEvaluate): Promise<Evaluation> {
  const { skill, suite, stateRoot } = evaluator;
  refuseProtected(evaluator, edit.file);
  const text = readSkillFile(edit.file);
  const current = readSkillVersion(skill, suite, stateRoot);
  const edited = readSkillVersion(skill, suite, stateRoot, edit);
  const tasks = affectedTasks(suite, current, edited);
  return withDetails(evaluator, edit, text, async () => {
    if (tasks.length === 0) return unscored('no_change', text === edit.text ? SAME_TEXT : UNSEEN_EDIT);
    const trials = new Trials(evaluator, current.listing.name);
    const repeats = repeatsOf(evaluator);
    const series: TrialSeries[] = [
      { side: 'baseline', version: current },
      { side: 'execution', version: edited },
    ];
    await runControl(trials, tasks, repeats);
    const result = await runSequentialTest({
      tasks,
      repeats,
      tried: Math.max(1, edit.tried),
      shorter: isShorter(tasks, [current, edited], [text, edit.text]),
      async draw(subset, count) {
        await trials.fill(series, subset, count);
        return subset.map((task) => ({
          before: outcomesOf(trials.of('baseline', task).slice(0, count)),
          after: outcomesOf(trials.of('execution', task).slice(0, count)),
        }));
      },
    });
    const rates = passRatesOf(trials, tasks, evaluator.passK);
    const trace = evaluationTrace(rates.tasks, result.verdict === 'fail' ? MADE_WORSE : reasonFor(result));
    // The advice depends on held-out tasks too, so it is left out of the trace.
    const reason = reasonFor(result) + (result.ground === 'no_gain' ? suiteAdvice(rates) : '');
    return { status: 'success', verdict: result.verdict, reason, ...rates, trace };
  });
}

/** Runs the skill as it is. The verdict is `pass` when every task passed most of its trials. */
export function evaluateAlone(evaluator: Evaluator): Promise<Evaluation> {
  const { skill, suite, stateRoot } = evaluator;
  const version = readSkillVersion(skill, suite, stateRoot);
  const unchanged = { file: skillFile(skill), text: version.text, tried: 0 };
  return withDetails(evaluator, unchanged, version.text, async () => {
    const trials = new Trials(evaluator, version.listing.name);
    await trials.fill([{ side: 'execution', version }], suite.tasks, repeatsOf(evaluator));
    await runControl(trials, suite.tasks, repeatsOf(evaluator));
    const rates = passRatesOf(trials, suite.tasks, evaluator.passK);
    const scored = rates.tasks.map((task) => task.execution).filter((tally) => tally.trials > 0);
    const passing = scored.filter((tally) => tally.passed * 2 > tally.trials).length;
    const verdict = passing < scored.length ? 'fail' : passing < suite.tasks.length ? 'inconclusive' : 'pass';
    const reason = `${passing} of ${pluralize(scored.length, 'scored task')} passed most of their trials.`;
    const trace = evaluationTrace(rates.tasks, 'The skill was run as it is.');
    return { status: 'success', verdict, reason, ...rates, trace };
  });
}

/**
 * The most calls needed to run the current text once (`observe` or `evaluateAlone`) and to evaluate `edits` edits of
 * it, not counting retries. Most evaluations need far fewer.
 */
export function estimateCalls(
  suite: Suite,
  options: { edits: number; repeats?: number | undefined; passK?: number | undefined },
): number {
  const repeats = repeatsOf(options);
  const perTrial = (task: Task): number => (task.kind === 'work' && callsGrader(task.judge) ? 2 : 1);
  const sameKind = (task: Task): number => suite.tasks.filter((other) => other.kind === task.kind).length;
  return suite.tasks.reduce((calls, task) => {
    const compared = options.edits === 0 ? 0 : (options.edits + 1) * mostTrials(sameKind(task), repeats, true);
    return calls + perTrial(task) * (compared + repeats * (task.kind === 'work' ? 2 : 1));
  }, 0);
}

function reasonFor(result: TestResult): string {
  if (result.ground === 'broken_task') return `Task "${result.task}" always passed, and got worse beyond chance.`;
  return {
    gain: 'The gain is beyond chance, and nothing got worse beyond chance.',
    shorter: 'The text is shorter, and a loss of five points is ruled out.',
    loss: 'The tasks got worse beyond chance.',
    held_out_loss: 'The held-out tasks got worse beyond chance.',
    no_gain: 'No gain beyond chance was shown.',
    loss_not_ruled_out: 'The text is shorter, but no gain was shown and a loss of five points was not ruled out.',
  }[result.ground];
}

/** Advice for when the suite, and not the edit, may be the reason that no gain was shown. */
function suiteAdvice({ baseline_pass_rate: before, execution_pass_rate: after, delta }: PassRates): string {
  if (before === 1)
    return ' The current text passes every task, so there is nothing to gain: add a task that it fails.';
  if (before === 0 && after === 0) return ' Neither text passed any task: check that the judges can be satisfied.';
  return delta !== null && delta > 0 ? ' The edit is ahead: more tasks of the kind that it helps could prove it.' : '';
}

function repeatsOf({ repeats = DEFAULT_REPEATS, passK = 1 }: Pick<Evaluator, 'repeats' | 'passK'>): number {
  return Math.max(repeats, passK);
}

function refuseProtected({ skill, suite, stateRoot }: Evaluator, file: string): void {
  const inState = isInside(realPath(stateRoot), realPath(file)) && !isInside(stateRoot, skill);
  if (inState || isAmong(protectedPaths(skill, suite), file)) {
    throw new UsageError(`${file} belongs to the task suite or to pawl's state, and no edit may target it.`);
  }
}

function bodyOf({ text }: SkillVersion): string {
  const span = frontmatterSpan(text);
  return typeof span === 'string' ? text : text.slice(span.end);
}

/**
 * The tasks that can test an edit. Triggers test only the name and description. If there are triggers and the body is
 * unchanged, no other task is run.
 */
function affectedTasks({ tasks }: Suite, current: SkillVersion, edited: SkillVersion): Task[] {
  if (current.hash === edited.hash) return [];
  if (JSON.stringify(current.listing) === JSON.stringify(edited.listing))
    return tasks.filter((task) => task.kind === 'work');
  const triggers = tasks.filter((task) => task.kind === 'trigger');
  return triggers.length > 0 && bodyOf(current) === bodyOf(edited) ? triggers : tasks;
}

/** A cut counts only if the tasks test it. Work tasks load the skill whatever its frontmatter says. */
function isShorter(
  tasks: readonly Task[],
  [current, edited]: [SkillVersion, SkillVersion],
  [before, after]: [string, string],
): boolean {
  const size = (text: string): number => text.replace(/\s/g, '').length;
  const headOf = (version: SkillVersion): string => version.text.slice(0, version.text.length - bodyOf(version).length);
  const tested = tasks.some((task) => task.kind === 'work')
    ? headOf(current) === headOf(edited)
    : bodyOf(current) === bodyOf(edited) && size(edited.listing.description) < size(current.listing.description);
  return tested && size(after) < size(before);
}

function unscored(status: Exclude<Evaluation['status'], 'success'>, reason: string): EvaluationResult {
  const verdict = status === 'no_change' ? 'inconclusive' : null;
  // An error's message may quote a held-out task.
  const trace = evaluationTrace([], verdict ? reason : 'The edit got no score.');
  return { status, verdict, reason, ...NO_PASS_RATES, trace };
}

/** Calls `run`, and adds to its result what was compared and what it cost. */
async function withDetails(
  { session, suite }: Evaluator,
  edit: EditToEvaluate,
  before: string,
  run: () => Promise<EvaluationResult>,
): Promise<Evaluation> {
  const start = session.client.spending();
  const outcome = await run().catch((error: unknown) => {
    if (error instanceof NoVerdict) return unscored(error.status, error.message);
    throw error;
  });
  const end = session.client.spending();
  return {
    ...outcome,
    target_file: resolve(edit.file),
    content_hash_before: sha256(before),
    content_hash_after: sha256(edit.text),
    agent: maskSecrets(session.agent.name),
    suites: suite.paths,
    model_written: suite.modelWritten,
    candidates_tried: edit.tried,
    calls: end.calls - start.calls,
    cost_usd: costBetween(start, end),
  };
}
