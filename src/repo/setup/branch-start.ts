// Where the improvement branch starts, and what it is called.
import { isAncestor, resolveCommit, shallowCloneRemedy } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { currentBranch, readRefs } from '../../git/refs.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { shortSlug, slugify } from '../state/slug.js';
import type { TopicStore } from '../state/store.js';
import { otherTopics, type Topic } from '../state/topic.js';
import { improvementBranch, readTopicStatus } from '../state/topic-status.js';

export interface BranchStart {
  goalSlug: string;
  branch: string;
  /** null on a detached HEAD. */
  targetBranch: string | null;
  /** The commit to measure. */
  commit: string;
  /** Where the branch is now, if it exists. */
  existing: string | undefined;
}

export async function requireCommits({ repo }: Topic): Promise<void> {
  if (await resolveCommit(repo, 'HEAD')) return;
  throw new PawlError(
    `${repo.top} has no commits yet, and pawl measures only what is committed. Commit your files, then run this again.`,
  );
}

/** A `target_branch` that was just given must exist, even if the improvement branch has already been created. */
export async function requireTarget({ repo }: Topic, target: unknown): Promise<void> {
  if (typeof target === 'string' && target !== '' && !(await resolveCommit(repo, target)))
    throw await noSuchTarget(repo, target);
}

async function noSuchTarget(repo: Repo, target: string | null): Promise<UsageError> {
  return new UsageError(
    `target_branch is "${target}", which does not exist here. Name another with --set target_branch=NAME.${await shallowCloneRemedy(repo)}`,
  );
}

export async function findStart(topic: Topic, store: TopicStore, goal: string, target: unknown): Promise<BranchStart> {
  const { repo } = topic;
  const targetBranch = typeof target === 'string' && target !== '' ? target : ((await currentBranch(repo)) ?? null);
  const goalSlug = (store.rounds > 0 && store.topicStatus.goal_slug) || (await slugForGoal(topic, store, goal));
  const branch = improvementBranch(goalSlug);
  const refs = await readRefs(repo, [
    `refs/heads/${branch}`,
    'refs/heads/improve',
    `refs/heads/${targetBranch ?? branch}`,
  ]);
  if (refs.has('refs/heads/improve')) {
    throw new PawlError(
      `Git cannot create ${branch} while a branch is called improve. Rename it (\`git branch -m improve NEW\`), then run this again.`,
    );
  }
  const existing = refs.get(`refs/heads/${branch}`);
  const head =
    (targetBranch && refs.get(`refs/heads/${targetBranch}`)) ?? (await resolveCommit(repo, targetBranch ?? 'HEAD'));
  // If an earlier `init` made the branch and nothing was added to it, it moves up to the user's newer commits.
  const untouched =
    existing &&
    head &&
    store.rounds === 0 &&
    existing === (store.baseline?.commit ?? store.baseline?.origin) &&
    (await isAncestor(repo, existing, head));
  const commit = untouched ? head : (existing ?? store.latest?.standing.commit ?? head);
  if (!commit) throw await noSuchTarget(repo, targetBranch);
  return { goalSlug, branch, targetBranch, commit, existing };
}

/** Two goals can have one short name, so the full one is used if that is taken. Two topics must not share a branch. */
async function slugForGoal(
  topic: Topic,
  { topicStatus: { goal_slug: present } }: TopicStore,
  goal: string,
): Promise<string> {
  const [full, short] = [slugify(goal, '_'), shortSlug(goal)];
  const ownName = `${full}_${topic.slug.replaceAll('-', '_')}`;
  if (present && [full, short, ownName].includes(present)) return present;
  const taken = otherTopics(topic).map((other) => readTopicStatus(other).goal_slug);
  if (short && !taken.includes(short) && !(await resolveCommit(topic.repo, `refs/heads/${improvementBranch(short)}`)))
    return short;
  return taken.includes(full) ? ownName : full;
}
