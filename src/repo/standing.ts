// A topic's result as git has it now. It measures nothing and takes no lock, so it works while the loop runs.
import { isAncestor, mergeTree, resolveCommit, treeOf } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { mergeBase } from '../git/refs.js';
import { afterGain } from '../measure/score.js';
import { asPawlError } from '../system/errors.js';
import { oneLine, pluralize } from '../system/text.js';
import { type Base, baseWarning, findBase } from './branch/base.js';
import { type BranchChange, misplaced } from './branch/change.js';
import { hasBaseMoved, readPosition } from './branch/position.js';
import { readRawSettings } from './config/settings.js';
import { type LastCheck, readLastCheck } from './finish/last-check.js';
import { correctnessOf } from './state/correctness.js';
import { readBaseline, readHistory } from './state/history.js';
import { type BaselineRecord, latestMeasurement, type RoundRecord, stillKept } from './state/records.js';
import type { Topic } from './state/topic.js';
import { gainWithout } from './state/totals.js';
import { readSummary, type Summary, withGainPerDollar } from './summary.js';

export interface Standing {
  summary: Summary;
  history: RoundRecord[];
  /** The last `pawl finish`, unless the branch or its base has moved since. */
  finalCheck?: LastCheck | undefined;
  /** The name of `target_branch`, if it has all of the branch that the last check offered, or else of the improvement branch. */
  mergedInto?: string | undefined;
  /** Whether the branch that would be merged has commits that `target_branch` has lost. */
  isRewritten?: boolean;
  warnings: string[];
}

export async function readStanding(topic: Topic): Promise<Standing> {
  const recorded = { summary: readSummary(topic), history: readHistory(topic), warnings: [] };
  const lastCheck = await readLastCheck(topic);
  const baseline = readBaseline(topic);
  const { branch } = recorded.summary;
  const tip = branch && (await resolveCommit(topic.repo, `refs/heads/${branch}`));
  if (!baseline || !branch || !tip) return { ...recorded, finalCheck: lastCheck };
  try {
    const setting = readRawSettings(topic.paths.settings_path)?.target_branch;
    const target = typeof setting === 'string' && setting !== '' ? setting : null;
    const base = await findBase(topic.repo, target, tip, baseline);
    const standing = await compareWithGit(topic, recorded, lastCheck, { baseline, base, tip });
    const warning = baseWarning(base, target, branch);
    if (standing.finalCheck?.linear) return { ...standing, warnings: leftOutWarnings(standing) };
    if (!warning) return standing;
    return { ...standing, isRewritten: base.lost.length > 0, warnings: [warning, ...standing.warnings] };
  } catch (error) {
    // The record can be shown even with invalid settings, or on a full disk.
    const known = asPawlError(error);
    if (!known) throw error;
    return {
      ...recorded,
      warnings: [`${branch} could not be compared with target_branch. ${known.message}`],
    };
  }
}

/** Once the linear branch is merged, the user may delete the only branch that has the work which it left out. */
function leftOutWarnings({ finalCheck, mergedInto }: Standing): string[] {
  if (!mergedInto || !finalCheck?.linear) return [];
  const { source, left_out } = finalCheck.linear;
  return left_out
    .filter(({ reason }) => reason === 'conflict' || reason === 'fails' || reason === 'merge_edits')
    .map(({ subject }) => `"${oneLine(subject, 80)}" was left out of ${mergedInto}, and is still on ${source.branch}.`);
}

interface Branch {
  baseline: BaselineRecord;
  base: Base;
  tip: string;
}

async function compareWithGit(
  topic: Topic,
  recorded: Standing,
  lastCheck: LastCheck | undefined,
  branch: Branch,
): Promise<Standing> {
  const { repo } = topic;
  const { summary, history } = recorded;
  const { baseline, base, tip } = branch;
  const isMeasured =
    summary.status === 'running' || tip === (latestMeasurement(history, baseline)?.standing.commit ?? tip);
  const offered = (lastCheck?.pruned ?? lastCheck)?.commit ?? tip;
  const mergedInto =
    stillKept(history).length > 0 && (await addsNothing(repo, offered, base)) ? base.target?.name : undefined;
  const finalCheck =
    lastCheck && (await stillHolds(repo, lastCheck, branch, mergedInto !== undefined)) ? lastCheck : undefined;
  // What was gained stays on show after the merge, until the next run counts from there.
  if (isMeasured && (mergedInto || base.fork === baseline.origin)) return { ...recorded, finalCheck, mergedInto };

  const position = await readPosition(repo, history, base, tip);
  const moved = misplaced(position.changes);
  const isRebased = await hasBaseMoved(repo, position, baseline.origin);
  if (isMeasured && !isRebased && moved.length === 0) return { ...recorded, finalCheck };

  const gone = moved.filter(({ place }) => place === 'gone').length;
  const what = isRebased ? 'has a new base' : gone > 0 ? `has lost ${pluralize(gone, 'kept change')}` : 'has changed';
  const warning = `${summary.branch} ${what} since it was measured, so these figures come from earlier rounds. \`pawl finish${topic.flags}\` measures it as it is.`;
  const kept = position.changes.flatMap(({ place, attempts }) => (place === 'branch' ? attempts.slice(0, 1) : []));
  const figures = finalCheck ? checkedFigures(finalCheck) : figuresWithout(recorded, baseline, moved);
  return {
    summary: withGainPerDollar({ ...summary, ...figures, correctness: correctnessOf(kept) }),
    history,
    finalCheck,
    mergedInto: position.changes.some(({ place }) => place !== 'gone') ? mergedInto : undefined,
    warnings: finalCheck ? [] : [warning],
  };
}

/** Whether the check is of a gain over today's base. Merging what it checked does not undo it. */
async function stillHolds(repo: Repo, check: LastCheck, { base, tip }: Branch, isMerged: boolean): Promise<boolean> {
  const from = check.base ?? check.original;
  if (check.linear)
    return (await Promise.all(base.targets.map(({ commit }) => isAncestor(repo, from, commit)))).includes(true);
  if (isMerged) return from !== check.commit;
  if (check.base) return check.base === base.fork;
  return (await isAncestor(repo, base.fork ?? from, from)) && isAncestor(repo, from, tip);
}

/** Whether merging a commit would leave the target's files as they are. That covers a squash. */
async function addsNothing(repo: Repo, commit: string, { target }: Base): Promise<boolean> {
  if (!target || !(await mergeBase(repo, commit, target.commit))) return false;
  return (await mergeTree(repo, target.commit, commit)) === (await treeOf(repo, target.commit));
}

function checkedFigures({
  baseline_score,
  final_score,
  gain,
  interval,
  ratio,
  ratio_interval,
  timing,
}: LastCheck): Partial<Summary> {
  return { baseline_score, best_score: final_score, gain, interval, ratio, ratio_interval, timing };
}

function figuresWithout(
  { summary: { direction }, history }: Standing,
  baseline: BaselineRecord,
  moved: readonly BranchChange[],
): Partial<Summary> {
  if (moved.length === 0 || !direction) return {};
  const left = gainWithout(history, baseline, direction, moved);
  if (left) return { ...left, best_score: afterGain(direction, baseline.baseline_score, left.gain) };
  return { best_score: null, gain: null, interval: null, ratio: null, ratio_interval: null };
}
