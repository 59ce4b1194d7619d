import { resolveCommit } from '../../git/commits.js';
import { readStored } from '../../system/json.js';
import { aString, field, shape } from '../../system/shape.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';
import type { FinalCheck } from './finish.js';

export type LastCheck = FinalCheck & { pr_url?: string | null };

const schema = shape<Pick<FinalCheck, 'branch' | 'commit' | 'changes'>>(
  { branch: aString, commit: aString, changes: field('a list', Array.isArray) },
  { keepOthers: true },
);

/** What the last `pawl finish` found, unless the branch has moved since. */
export async function readLastCheck({ repo, paths }: Topic): Promise<LastCheck | undefined> {
  const check = readStored(paths.final_check_path, schema, FORMAT_VERSION, 'Delete it.');
  if (!check || check.commit !== (await resolveCommit(repo, `refs/heads/${check.branch}`))) return undefined;
  return check as LastCheck;
}
