import { resolveCommit } from '../../git/commits.js';
import { findRepo } from '../../git/repo.js';
import { UsageError } from '../../system/errors.js';

/**
 * The revision that the change is compared with. For a pull request, GitHub checks out a merge whose first parent is
 * the target branch. With any other checkout, HEAD^1 would give a verdict on something else than the pull request.
 */
export async function baseRevision(given: string | undefined): Promise<string> {
  if (given !== undefined) return given;
  const { GITHUB_EVENT_NAME: event = '', GITHUB_SHA: eventCommit } = process.env;
  if (!event.startsWith('pull_request')) return 'HEAD^1';
  const { repo } = await findRepo('.');
  if (event !== 'pull_request_target' && (await resolveCommit(repo, 'HEAD')) === eventCommit) return 'HEAD^1';
  throw new UsageError(
    "HEAD is not the pull request's merge commit, so HEAD^1 is not its base. Run on the event pull_request and give actions/checkout no `ref`, or name the revision to compare with in the input `base`.",
  );
}
