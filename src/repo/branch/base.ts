// Where the improvement branch leaves `target_branch`.
import { isAncestor, resolveCommit } from '../../git/commits.js';
import { type Repo, tryGit } from '../../git/git.js';
import { copyKey, isByPawl, type LoggedCommit, listCommits } from '../../git/log.js';
import { mergeBase, readRefs } from '../../git/refs.js';
import { oneLine, pluralize, shellQuote } from '../../system/text.js';

export interface Base {
  /** The commit at which the branch leaves the target. Undefined if they share no history. */
  fork: string | undefined;
  /** The target's name and newest commit. Undefined if there is no `target_branch`, or it does not exist. */
  target: { name: string; commit: string } | undefined;
  /** The commits of the target and of its copies on remotes. */
  targets: string[];
  /** The commits on the branch that the target once had and has lost, oldest first. */
  stale: LoggedCommit[];
}

/** `origin` is where the branch left the target when it was last measured. */
export async function findBase(
  repo: Repo,
  targetBranch: string | null,
  tip: string,
  origin: string | undefined,
): Promise<Base> {
  const known = origin && (await resolveCommit(repo, origin));
  const found = targetBranch === null ? [] : await findTargets(repo, targetBranch);
  const [local] = found;
  if (!local) return { fork: await mergeBase(repo, known || 'HEAD', tip), target: undefined, targets: [], stale: [] };

  const targets = found.map(({ commit }) => commit);
  const fork = await mergeBase(repo, tip, ...targets);
  const earlier = [known, await reflogFork(repo, local.name, tip)].flatMap((commit) => commit || []);
  const stale = await staleCommits(repo, earlier, targets, tip);
  const newest = stale.at(-1)?.id;
  // Kept changes were made on top of the stale commits, and what those did is no gain of theirs.
  const startsOnStale = newest && (!fork || (await isAncestor(repo, fork, newest)));
  return { fork: startsOnStale ? newest : fork, target: await firstHolding(repo, found, fork), targets, stale };
}

type Target = NonNullable<Base['target']>;

/** People rebase onto `origin/main` without updating `main`, so the target's copies on remotes count too. */
async function findTargets(repo: Repo, name: string): Promise<Target[]> {
  const own = (await resolveCommit(repo, `refs/heads/${name}`)) ?? (await resolveCommit(repo, name));
  const upstream = await tryGit(repo.top, ['for-each-ref', '--format=%(upstream)', `refs/heads/${name}`]);
  const copies = [`${upstream.stdout}`.trim(), `refs/remotes/upstream/${name}`, `refs/remotes/origin/${name}`];
  const remote = await readRefs(repo, [
    ...new Set(copies.filter((ref) => /^refs\/remotes\/\S+$/.test(ref) && ref.endsWith(`/${name}`))),
  ]);
  return [
    ...(own ? [{ name, commit: own }] : []),
    ...[...remote].map(([ref, commit]) => ({ name: ref.replace('refs/remotes/', ''), commit })),
  ];
}

async function firstHolding(
  repo: Repo,
  targets: readonly Target[],
  fork: string | undefined,
): Promise<Target | undefined> {
  for (const target of targets) if (!fork || (await isAncestor(repo, fork, target.commit))) return target;
  return targets[0];
}

/** The newest commit of the branch that the target's reflog has. It covers a rebase that pawl has not measured. */
async function reflogFork(repo: Repo, target: string, tip: string): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['merge-base', '--fork-point', '--end-of-options', target, tip]);
  return result.code === 0 ? result.stdout.toString().trim() : undefined;
}

/** Copies count too, because a plain `git rebase` carries a lost commit along. */
async function staleCommits(
  repo: Repo,
  earlier: readonly string[],
  targets: readonly string[],
  tip: string,
): Promise<LoggedCommit[]> {
  const lost = new Set((await listCommits(repo, earlier, targets)).filter((commit) => !isByPawl(commit)).map(copyKey));
  if (lost.size === 0) return [];
  return (await listCommits(repo, [tip], targets)).filter((commit) => lost.has(copyKey(commit)));
}

/** A warning, if `target_branch` is missing or was rewritten. */
export function baseWarning({ target, stale }: Base, targetBranch: string | null, branch: string): string | undefined {
  if (!target && targetBranch !== null)
    return `target_branch is ${targetBranch}, which does not exist, so ${branch} is compared with the commit that it started from. Set target_branch to the branch that it should be merged into.`;
  const newest = stale.at(-1);
  if (!target || !newest) return undefined;
  const named = `${newest.id.slice(0, 8)} "${oneLine(newest.subject, 60)}"`;
  const [which, them] =
    stale.length === 1
      ? [`the commit ${named}`, 'it']
      : [`${pluralize(stale.length, 'commit')}, up to ${named},`, 'them'];
  return `${target.name} was rewritten: it no longer has ${which} that ${branch} is built on. Merging the branch would bring ${them} back. \`pawl finish --linear\` leaves ${them} out, and so does \`git rebase --onto ${shellQuote(target.name)} ${newest.id.slice(0, 8)} ${branch}\`.`;
}
