// A topic's result as git has it now. It measures nothing and takes no lock, so it works while the loop runs.
import { isAncestor, mergeTree, resolveCommit, treeOf } from '../git/commits.js';
import { mergeBase } from '../git/refs.js';
import { afterGain } from '../measure/score.js';
import { messageOrRethrow } from '../system/errors.js';
import { pluralize } from '../system/text.js';
import { type Base, baseWarning, findBase } from './branch/base.js';
import { markPlace, misplaced } from './branch/contents.js';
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
  /** The records of changes that the user has dropped since the last run say so, in memory. */
  history: RoundRecord[];
  /** The last `pawl finish`, unless the branch or its base has moved since. */
  finalCheck: LastCheck | undefined;
  /** The name of `target_branch`, if it has every kept change. */
  mergedInto: string | undefined;
  /** Whether the branch that would be merged has commits that `target_branch` has lost. */
  isRewritten?: boolean;
  warnings: string[];
}

export async function readStanding(topic: Topic): Promise<Standing> {
  const recorded = {
    summary: readSummary(topic),
    history: readHistory(topic),
    finalCheck: await readLastCheck(topic),
    mergedInto: undefined,
    warnings: [],
  };
  const baseline = readBaseline(topic);
  const { branch } = recorded.summary;
  const tip = branch && (await resolveCommit(topic.repo, `refs/heads/${branch}`));
  if (!baseline || !branch || !tip) return recorded;
  try {
    const setting = readRawSettings(topic.paths.settings_path)?.target_branch;
    const target = typeof setting === 'string' && setting !== '' ? setting : null;
    const base = await findBase(topic.repo, target, tip, baseline.origin);
    const standing = await compareWithGit(topic, recorded, baseline, base, tip);
    const warning = standing.finalCheck?.linear ? undefined : baseWarning(base, target, branch);
    const isRewritten = warning !== undefined && base.stale.length > 0;
    return { ...standing, isRewritten, warnings: [...(warning ? [warning] : []), ...standing.warnings] };
  } catch (error) {
    return {
      ...recorded,
      warnings: [`${branch} could not be compared with target_branch. ${messageOrRethrow(error)}`],
    };
  }
}

async function compareWithGit(
  topic: Topic,
  recorded: Standing,
  baseline: BaselineRecord,
  base: Base,
  tip: string,
): Promise<Standing> {
  const { repo } = topic;
  const { summary, history } = recorded;
  const isUnmoved = tip === (latestMeasurement(history, baseline)?.standing.commit ?? tip);
  const mergedInto = stillKept(history).length > 0 ? await holderOf(topic, base, tip, recorded.finalCheck) : undefined;
  // What was gained stays on show after the merge, until the next run counts from there.
  if (isUnmoved && mergedInto) {
    const isOfNothing = recorded.finalCheck?.base === recorded.finalCheck?.commit;
    return { ...recorded, mergedInto, finalCheck: isOfNothing ? undefined : recorded.finalCheck };
  }
  const { finalCheck: last } = recorded;
  const check = last?.linear || (last?.base ?? base.fork) === base.fork ? last : undefined;
  if (isUnmoved && base.fork === baseline.origin) return { ...recorded, finalCheck: check };

  const position = await readPosition(repo, history, base, tip);
  const moved = misplaced(position);
  const isRebased = await hasBaseMoved(repo, position, baseline.origin);
  if (moved.length === 0 && !isRebased && (isUnmoved || summary.status === 'running'))
    return { ...recorded, finalCheck: check };

  const left = summary.direction && gainWithout(history, baseline, summary.direction, moved);
  const none = { before: 0, after: 0, gain: 0, interval: [0, 0] as [number, number], pairs: 0 };
  for (const change of moved) markPlace(change, { after_round: summary.iterations, at: '', total: none });
  const figures = check
    ? { ...figuresOf(check), baseline_score: check.baseline_score, best_score: check.final_score }
    : moved.length > 0 && figuresOf(left || {}, baseline, summary);
  const gone = moved.filter(({ place }) => place === 'gone').length;
  const what = isRebased ? 'has a new base' : gone > 0 ? `has lost ${pluralize(gone, 'kept change')}` : 'has changed';
  const stale = `${summary.branch} ${what} since it was measured, so these figures come from earlier rounds. \`pawl finish${topic.flags}\` measures it as it is.`;
  return {
    summary: withGainPerDollar({ ...summary, ...figures, correctness: correctnessOf(stillKept(history)) }),
    history,
    finalCheck: check,
    mergedInto: moved.some(({ place }) => place === 'target') || moved.length === 0 ? mergedInto : undefined,
    warnings: check ? [] : [stale],
  };
}

type Figures = Pick<Summary, 'gain' | 'interval' | 'ratio' | 'ratio_interval' | 'timing'>;

function figuresOf(
  { gain = null, interval = null, ratio = null, ratio_interval = null, timing = false }: Partial<Figures>,
  baseline?: BaselineRecord,
  summary?: Summary,
): Figures & Partial<Summary> {
  const figures = { gain, interval, ratio, ratio_interval, timing };
  if (!baseline || !summary?.direction) return figures;
  return { ...figures, best_score: gain === null ? null : afterGain(summary.direction, baseline.baseline_score, gain) };
}

/** The target's name, if merging the branch, or the one that was checked, would add nothing to it. That covers a squash. */
async function holderOf(
  { repo }: Topic,
  { target }: Base,
  tip: string,
  check: LastCheck | undefined,
): Promise<string | undefined> {
  if (!target) return undefined;
  const offered = (check?.pruned ?? check)?.commit ?? tip;
  if (await isAncestor(repo, offered, target.commit)) return target.name;
  const isRelated = await mergeBase(repo, offered, target.commit);
  const merged = isRelated && (await mergeTree(repo, target.commit, offered));
  return merged === (await treeOf(repo, target.commit)) ? target.name : undefined;
}
