// Replays the improvement branch on another commit, as one plain commit after another.
import { changedEntries, commitTree, mergeTree, treeOf } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { withCommits } from '../../git/replay.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { indent, oneLine } from '../../system/text.js';
import { type BranchChange, type BranchCommit, isByUser } from '../branch/contents.js';
import type { Position } from '../branch/position.js';

/** One commit to be made: a kept change, or another commit of the branch, such as one of the user's. */
export interface Step {
  source: BranchCommit;
  change: BranchChange | undefined;
}

export interface LeftOut {
  /** On the improvement branch. */
  commit: string;
  /** null if it is no kept change. */
  round: number | null;
  subject: string;
  reason: 'conflict' | 'in_target' | 'fails' | 'idle' | 'rewritten' | 'merge_edits';
  why: string;
}

export interface Series {
  /** Each step that applied, with a commit of pawl's own that is good for measuring. */
  drafts: { step: Step; commit: string }[];
  tip: string;
  leftOut: LeftOut[];
}

/** The user's merges are no steps. Nor is a change that was taken out again. */
export function stepsOf({ commits }: Position): Step[] {
  return commits.flatMap((source): Step[] => {
    const { change, id, parents } = source;
    const isStep = change ? change.place !== 'gone' && change.commits[0] === id : parents.length === 1;
    return isStep ? [{ source, change }] : [];
  });
}

export function leftOut({ source, change }: Step, reason: LeftOut['reason'], why: string): LeftOut {
  return {
    commit: source.id,
    round: change?.round ?? null,
    subject: change?.hypothesis ?? source.subject,
    reason,
    why,
  };
}

export async function replaySteps(
  repo: Repo,
  target: { name: string; commit: string },
  steps: readonly Step[],
): Promise<Series> {
  const series: Series = { drafts: [], tip: target.commit, leftOut: [] };
  for (const step of steps) {
    const { source, change } = step;
    const tree =
      change?.place === 'target'
        ? await treeOf(repo, series.tip)
        : await withCommits(repo, series.tip, change?.commits ?? [source.id]);
    if (!tree) {
      const cause = series.leftOut.length > 0 ? ', or needs a commit that was left out' : '';
      series.leftOut.push(leftOut(step, 'conflict', `It conflicts with ${target.name}${cause}.`));
    } else if (tree !== (await treeOf(repo, series.tip))) {
      series.tip = await commitTree(repo, { tree, parents: [series.tip], message: source.id, date: new Date(0) });
      series.drafts.push({ step, commit: series.tip });
    } else if (change) series.leftOut.push(leftOut(step, 'in_target', `${target.name} has it already.`));
  }
  return series;
}

/** What no step carries: commits that the target has lost, and edits that the user made while merging. */
export async function notReplayed(
  repo: Repo,
  { stale, commits, tip }: Position,
  target: { name: string; commit: string },
  series: Series,
): Promise<LeftOut[]> {
  const lost = stale.map((source) =>
    leftOut(
      { source: { ...source, change: undefined }, change: undefined },
      'rewritten',
      `${target.name} no longer has it.`,
    ),
  );
  const merge = commits.findLast((commit) => isByUser(commit) && commit.parents.length > 1);
  if (!merge || lost.length > 0 || series.leftOut.some(({ reason }) => reason === 'conflict')) return lost;
  const merged = await mergeTree(repo, target.commit, tip);
  const paths = merged ? (await changedEntries(repo, series.tip, merged)).map(({ path }) => path) : [];
  const why = `A merge of yours made edits of its own to ${namePaths(paths)}.`;
  return paths.length > 0 ? [leftOut({ source: merge, change: undefined }, 'merge_edits', why)] : [];
}

export function describeLeftOut(all: readonly LeftOut[]): string {
  const place = ({ round, commit }: LeftOut): string => (round === null ? commit.slice(0, 8) : `Round ${round}`);
  return all.map((one) => `${place(one)}: ${oneLine(one.subject, 80)}\n${indent(one.why)}`).join('\n');
}
