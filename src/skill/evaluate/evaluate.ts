import { costBetween } from '../../agents/calls/spending.js';
import { sumBy } from '../../stats/pass-rates.js';
import { maskSecrets } from '../../system/environment.js';
import { UsageError } from '../../system/errors.js';
import { isInside, realPath } from '../../system/files.js';
import { pluralize } from '../../system/text.js';
import { nameOf } from '../agent-session.js';
import { type FileChange, hashOfSide } from '../candidate.js';
import { skillFile } from '../find.js';
import type { Evaluation } from '../store/evaluation-file.js';
import { isAmong, protectedPaths } from '../suite/suite.js';
import { type Evaluator, NoVerdict, repeatsOf } from '../trial/evaluator.js';
import { readSkillVersion, type SkillVersion } from '../trial/skill-version.js';
import { runControl, type TrialSeries, Trials } from '../trial/trials.js';
import { type Comparison, compare, type EvaluationResult, sizeOf, unscored } from './compare.js';
import { checkEarlierTrials } from './earlier-trials.js';
import { evaluationTrace, passRatesOf } from './pass-rates.js';

export interface EditToEvaluate extends Pick<Comparison, 'tried'> {
  changes: readonly FileChange[];
  /** Default: true, unless the number of trials was asked for. */
  screen?: boolean | undefined;
}

/** Compares the edited skill with the skill on disk, by running both. Writes nothing to the skill. */
export async function evaluateEdit(evaluator: Evaluator, edit: EditToEvaluate): Promise<Evaluation> {
  const { changes, tried, screen = evaluator.repeats === undefined && evaluator.passK === undefined } = edit;
  for (const { file } of changes) refuseProtected(evaluator, file);
  const trials = await Trials.open(evaluator);
  const [current, edited] = [trials.onDisk, await readSkillVersion(evaluator, changes)];
  const removesText = sumBy(changes, ({ before, after }) => sizeOf(after) - sizeOf(before ?? '')) < 0;
  const described = changes.length > 0 ? changes : [mainChange(evaluator, current, edited)];
  return withDetails(evaluator, described, tried, () =>
    compare(evaluator, trials, { current, edited, tried, removesText, screen }),
  );
}

/** Judges the skill on disk against another version of it. Any change may do harm, so every task gets its repeats. */
export async function evaluateAgainst(evaluator: Evaluator, current: SkillVersion): Promise<Evaluation> {
  const trials = await Trials.open(evaluator, current);
  const edited = trials.onDisk;
  const removesText = current.filesHash === edited.filesHash && sizeOf(edited.text) < sizeOf(current.text);
  return withDetails(evaluator, [mainChange(evaluator, current, edited)], 1, () =>
    compare(evaluator, trials, { current, edited, tried: 1, removesText, screen: false }),
  );
}

/** Runs the skill as it is. The verdict is `pass` when every task passed most of its trials. */
export async function evaluateAlone(evaluator: Evaluator): Promise<Evaluation> {
  const { tasks } = evaluator.suite;
  const trials = await Trials.open(evaluator);
  const version = trials.onDisk;
  const execution: TrialSeries = { side: 'execution', version, unedited: true };
  return withDetails(evaluator, [mainChange(evaluator, version, version)], 0, async () => {
    await checkEarlierTrials(trials, version, tasks);
    await trials.fill([execution], tasks, repeatsOf(evaluator));
    await runControl(trials, tasks, repeatsOf(evaluator));
    const rates = passRatesOf(trials, { execution }, tasks, evaluator.passK);
    const scored = rates.tasks.map((task) => task.execution).filter((tally) => tally.trials > 0);
    const passing = scored.filter((tally) => tally.passed * 2 > tally.trials).length;
    const verdict = passing < scored.length ? 'fail' : passing < tasks.length ? 'inconclusive' : 'pass';
    const reason = `${passing} of ${pluralize(scored.length, 'scored task')} passed most of their trials.`;
    const trace = evaluationTrace(rates.tasks, 'The skill was run as it is.');
    return { status: 'success', verdict, reason, ...rates, trace };
  });
}

function mainChange({ skill }: Evaluator, current: SkillVersion, edited: SkillVersion): FileChange {
  return { file: skillFile(skill), before: current.text, after: edited.text };
}

function refuseProtected({ skill, suite, stateRoot }: Evaluator, file: string): void {
  const inState = isInside(realPath(stateRoot), realPath(file)) && !isInside(stateRoot, skill);
  if (inState || isAmong(protectedPaths(skill, suite), file)) {
    throw new UsageError(`${file} belongs to the task suite or to pawl's state, and no edit may target it.`);
  }
}

/** Calls `run`, and adds to its result what was compared and what it cost. */
async function withDetails(
  { session, suite, skill }: Evaluator,
  changes: readonly FileChange[],
  tried: number,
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
    target_file: changes[0]?.file ?? skill,
    content_hash_before: hashOfSide(changes, 'before'),
    content_hash_after: hashOfSide(changes, 'after'),
    agent: maskSecrets(nameOf(session.agentOf('skill_task'))),
    suites: suite.paths,
    model_written: suite.modelWritten,
    candidates_tried: tried,
    calls: end.calls - start.calls,
    cost_usd: costBetween(start, end),
  };
}
