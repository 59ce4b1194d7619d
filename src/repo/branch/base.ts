// Where the improvement branch leaves `target_branch`, and whether the target was rewritten under it.
import { isAncestor, resolveCommit } from '../../git/commits.js';
import { git, type Repo, tryGit } from '../../git/git.js';
import { copyKey, isByPawl, type LoggedCommit, listCommits, patchIds } from '../../git/log.js';
import { mergeBase, readRefs } from '../../git/refs.js';
import { oneLine, pluralize, shellQuote } from '../../system/text.js';
import type { BaselineRecord } from '../state/records.js';

export interface Target {
  name: string;
  commit: string;
}

export interface Base {
  /** The commit at which the branch leaves the target. Undefined if they share no history. */
  fork: string | undefined;
  /** `target_branch`, or its copy on a remote if only that has the fork. Undefined if there is neither. */
  target: Target | undefined;
  /** `target_branch` and its copies on remotes. */
  targets: Target[];
  /** The commits on the branch that were once the target's, oldest first. */
  former: LoggedCommit[];
  /** Those of them whose edits the target no longer has. */
  lost: LoggedCommit[];
}

export async function findBase(
  repo: Repo,
  targetBranch: string | null,
  tip: string,
  baseline: BaselineRecord | undefined,
): Promise<Base> {
  const recorded = baseline?.origin && (await resolveCommit(repo, baseline.origin));
  const targets = targetBranch === null ? [] : await findTargets(repo, targetBranch);
  const heads = targets.map(({ commit }) => commit);
  const [first] = targets;
  const shared = first && (await mergeBase(repo, tip, ...heads));
  // A shallow fetch hides the history that the two share.
  if (!first || (!shared && (await git(repo.top, ['rev-parse', '--is-shallow-repository'])) === 'true'))
    return { fork: await mergeBase(repo, recorded || 'HEAD', tip), target: first, targets, former: [], lost: [] };

  const stored = await readRefs(repo, baseline?.former ?? []);
  const earlier = [recorded, await reflogFork(repo, first.name, tip), ...stored.keys()].flatMap((id) => id || []);
  const former = await formerCommits(repo, earlier, heads, tip);
  const newest = former.at(-1)?.id;
  // Kept changes were made on top of those commits, and what those did is no gain of theirs.
  const fork = newest && (!shared || (await isAncestor(repo, shared, newest))) ? newest : shared;
  const target = await firstHolding(repo, targets, shared);
  return { fork, target, targets, former, lost: await withoutEquivalents(repo, former, heads, tip) };
}

/** People rebase onto `origin/main` without updating `main`, so the target's copies on remotes count too. */
async function findTargets(repo: Repo, name: string): Promise<Target[]> {
  const own = (await resolveCommit(repo, `refs/heads/${name}`)) ?? (await resolveCommit(repo, name));
  const upstream = await tryGit(repo.top, ['for-each-ref', '--format=%(upstream)', `refs/heads/${name}`]);
  const copies = [`${upstream.stdout}`.trim(), `refs/remotes/upstream/${name}`, `refs/remotes/origin/${name}`].filter(
    (ref) => /^refs\/remotes\/\S+$/.test(ref) && ref.endsWith(`/${name}`),
  );
  const remote = await readRefs(repo, [...new Set(copies)]);
  return [
    ...(own ? [{ name, commit: own }] : []),
    ...[...remote].map(([ref, commit]) => ({ name: ref.replace('refs/remotes/', ''), commit })),
  ];
}

async function firstHolding(
  repo: Repo,
  targets: readonly Target[],
  commit: string | undefined,
): Promise<Target | undefined> {
  for (const target of targets) if (!commit || (await isAncestor(repo, commit, target.commit))) return target;
  return targets[0];
}

/** The newest commit of the branch that the target's reflog has. It covers a rebase that pawl has not measured. */
async function reflogFork(repo: Repo, target: string, tip: string): Promise<string | undefined> {
  const result = await tryGit(repo.top, ['merge-base', '--fork-point', '--end-of-options', target, tip]);
  return result.code === 0 ? result.stdout.toString().trim() : undefined;
}

/** Copies count too, because a plain `git rebase` carries such a commit along. */
async function formerCommits(
  repo: Repo,
  earlier: readonly string[],
  heads: readonly string[],
  tip: string,
): Promise<LoggedCommit[]> {
  const keys = new Set<string>();
  for (const commit of new Set(earlier)) {
    const gone = (await listCommits(repo, [commit], heads)).filter((one) => !addsBenchmark(one));
    // If the target lost pawl's commits too, the user has only undone a merge of the branch.
    if (!gone.some(isByPawl)) for (const one of gone) keys.add(copyKey(one));
  }
  return keys.size > 0 ? (await listCommits(repo, [tip], heads)).filter((commit) => keys.has(copyKey(commit))) : [];
}

/** After `git pull --rebase`, or a reworded message, the target has the same edit in another commit. */
async function withoutEquivalents(
  repo: Repo,
  former: readonly LoggedCommit[],
  heads: readonly string[],
  tip: string,
): Promise<LoggedCommit[]> {
  if (former.length === 0) return [];
  const theirs = (await listCommits(repo, heads, [tip])).map(({ id }) => id);
  const patches = await patchIds(repo, [...former.map(({ id }) => id), ...theirs]);
  const present = new Set(theirs.map((id) => patches.get(id)));
  return former.filter(({ id }) => patches.has(id) && !present.has(patches.get(id)));
}

/** Whether `pawl init` made this commit, to add a benchmark or an output command that an agent wrote. */
export function addsBenchmark(commit: LoggedCommit): boolean {
  return isByPawl(commit) && /^Add an? (benchmark|output command)\b[^:]*:/.test(commit.subject);
}

/** A warning, if `target_branch` is missing or was rewritten. */
export function baseWarning(
  { target, former, lost }: Base,
  targetBranch: string | null,
  branch: string,
): string | undefined {
  if (!target && targetBranch !== null)
    return `target_branch is ${targetBranch}, which does not exist, so ${branch} is compared with the commit that it started from. Set target_branch to the branch that it should be merged into.`;
  const [newest, newestLost] = [former.at(-1), lost.at(-1)];
  if (!target || !newest) return undefined;
  const rebase = `git rebase --onto ${shellQuote(target.name)} ${newest.id.slice(0, 8)} ${branch}`;
  const remedy = `Use \`pawl finish --linear\`, or run \`${rebase}\`.`;
  if (!newestLost)
    return `${target.name} was rewritten, so ${branch} is built on older copies of ${pluralize(former.length, 'commit')}, which a merge would repeat. ${remedy}`;
  const more = lost.length > 1 ? ` and ${lost.length - 1} more` : '';
  return `${target.name} was rewritten, and ${branch} is built on what it has lost: ${newestLost.id.slice(0, 8)} "${oneLine(newestLost.subject, 60)}"${more}. A merge would bring that back. ${remedy}`;
}

/** Warnings for a branch that is built on the local target, if that differs from its copies on remotes. */
export async function remoteWarnings(repo: Repo, { target, targets }: Base): Promise<string[]> {
  const copies = targets.slice(1);
  if (!target || target !== targets[0] || copies.length === 0) return [];
  const heads = copies.map(({ commit }) => commit);
  const names = copies.map(({ name }) => name).join(' and ');
  const [behind, ahead] = [
    await listCommits(repo, heads, [target.commit]),
    await listCommits(repo, [target.commit], heads),
  ];
  return [
    behind.length > 0 &&
      `${target.name} lacks ${pluralize(behind.length, 'commit')} of ${names}. To build on those, update ${target.name} first.`,
    ahead.length > 0 &&
      `${target.name} has ${pluralize(ahead.length, 'commit')} that you have not pushed, up to "${oneLine(ahead.at(-1)?.subject ?? '', 60)}". Pushing the linear branch publishes those too.`,
  ].flatMap((warning) => warning || []);
}
