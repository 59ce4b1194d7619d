// Replays the improvement branch on the target, as one plain commit after another.
import { changedEntries, commitTree, treeOf, tryMerge } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import type { LoggedCommit } from '../../git/log.js';
import { mergeBase } from '../../git/refs.js';
import { withCommits } from '../../git/replay.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { indent, oneLine } from '../../system/text.js';
import type { Target } from '../branch/base.js';
import type { BranchChange } from '../branch/change.js';
import { type BranchCommit, isByUser } from '../branch/contents.js';
import { alreadyIn } from '../branch/places.js';
import type { Position } from '../branch/position.js';
import { holdCommit } from '../state/held-commits.js';
import type { Topic } from '../state/topic.js';

export interface LeftOut {
  /** On the improvement branch. */
  commit: string;
  /** null if it is no kept change. */
  round: number | null;
  subject: string;
  reason: 'conflict' | 'in_target' | 'fails' | 'idle' | 'rewritten' | 'merge_edits';
  why: string;
}

/** A commit of the branch as it is on the target. It is in pawl's name, and only for measuring. */
export interface Draft {
  source: BranchCommit;
  parent: string;
  commit: string;
}

export interface Series {
  drafts: Draft[];
  tip: string;
  leftOut: LeftOut[];
}

/** Makes the series again each time that a commit is left out of it. */
export class Replayer {
  private readonly excluded = new Map<string, LeftOut>();

  private constructor(
    private readonly topic: Topic,
    readonly target: Target,
    private readonly sources: readonly BranchCommit[],
  ) {}

  static async open(topic: Topic, position: Position, target: Target): Promise<Replayer> {
    const { repo } = topic;
    // A change that was taken out again is not replayed, and one of several commits is replayed as a whole.
    const sources = position.commits.filter(({ change, id, parents }) =>
      change ? change.place !== 'gone' && change.commits[0] === id : parents.length === 1,
    );
    const replayer = new Replayer(topic, target, sources);
    for (const commit of position.lost) replayer.leaveOut(commit, 'rewritten', `${target.name} no longer has it.`);
    for (const merge of position.commits.filter((commit) => isByUser(commit) && commit.parents.length > 1)) {
      const paths = await editsInMerge(repo, merge);
      if (paths.length > 0)
        replayer.leaveOut(merge, 'merge_edits', `This merge of yours made edits of its own to ${namePaths(paths)}.`);
    }
    const merged = await alreadyIn(
      repo,
      target.commit,
      sources.flatMap(({ change }) => change ?? []),
    );
    for (const source of sources)
      if (source.change && merged.has(source.change))
        replayer.leaveOut(source, 'in_target', `${target.name} has it already.`);
    return replayer;
  }

  leaveOut(source: LoggedCommit & Partial<BranchCommit>, reason: LeftOut['reason'], why: string): void {
    this.excluded.set(source.id, leftOut(source, source.change, reason, why));
  }

  async replay(isWanted: (source: BranchCommit) => boolean = () => true): Promise<Series> {
    const { topic, target, sources, excluded } = this;
    const { repo } = topic;
    const series: Series = { drafts: [], tip: target.commit, leftOut: [...excluded.values()] };
    for (const source of sources.filter((one) => !excluded.has(one.id) && isWanted(one))) {
      const { change } = source;
      const parent = series.tip;
      const tree = await withCommits(repo, parent, change?.commits ?? [source.id]);
      const orNeeds = series.leftOut.length > 0 ? ', or needs a commit that was left out' : '';
      if (!tree)
        series.leftOut.push(leftOut(source, change, 'conflict', `It conflicts with ${target.name}${orNeeds}.`));
      else if (tree !== (await treeOf(repo, parent))) {
        series.tip = await commitTree(repo, { tree, parents: [parent], message: source.id, date: new Date(0) });
        series.drafts.push({ source, parent, commit: series.tip });
      } else if (change) series.leftOut.push(leftOut(source, change, 'idle', `It changes nothing on ${target.name}.`));
    }
    await holdCommit(topic, 'finish', series.tip);
    series.leftOut.sort((a, b) => (a.round ?? 0) - (b.round ?? 0));
    return series;
  }
}

function leftOut(
  { id, subject }: LoggedCommit,
  change: BranchChange | undefined,
  reason: LeftOut['reason'],
  why: string,
): LeftOut {
  return { commit: id, round: change?.round ?? null, subject: change?.hypothesis ?? subject, reason, why };
}

/** The files in which a merge differs from what git would have made of its parents. */
async function editsInMerge(repo: Repo, { id, parents: [ours = '', theirs = ''] }: LoggedCommit): Promise<string[]> {
  const isRelated = await mergeBase(repo, ours, theirs);
  const plain = isRelated ? (await tryMerge(repo, ours, theirs)).tree : ours;
  return (await changedEntries(repo, plain, id)).map(({ path }) => path);
}

export function describeLeftOut(all: readonly LeftOut[]): string {
  const place = ({ round, commit }: LeftOut): string => (round === null ? commit.slice(0, 8) : `Round ${round}`);
  return all.map((one) => `${place(one)}: ${oneLine(one.subject, 80)}\n${indent(one.why)}`).join('\n');
}
