import * as z from 'zod';
import { resolveCommit } from '../../git/commits.js';
import { readStored } from '../../system/json.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';
import type { FinalCheck, FinalTree } from './finish.js';

/** A check by an earlier pawl has no `correctness`. */
type Stored<Tree extends FinalTree> = Omit<Tree, 'correctness' | 'pruned'> & Partial<Pick<Tree, 'correctness'>>;

export type LastCheck = Stored<FinalCheck> & {
  pruned: Stored<NonNullable<FinalCheck['pruned']>> | null;
  pr_url?: string | null;
};

/** Whether the output command or a probe failed on this tree. */
export function hasWrongOutput({ correctness }: Partial<Pick<FinalTree, 'correctness'>>): boolean {
  return (correctness?.final.failures.length ?? 0) > 0;
}

/** Checks the main fields, and keeps the others as they are. */
const schema = z.looseObject({ branch: z.string(), commit: z.string(), changes: z.array(z.unknown()) });

/** What the last `pawl finish` found, unless the branch has moved since. */
export async function readLastCheck({ repo, paths }: Topic): Promise<LastCheck | undefined> {
  const check = readStored(paths.final_check_path, schema, FORMAT_VERSION, 'Delete it.');
  if (!check || check.commit !== (await resolveCommit(repo, `refs/heads/${check.branch}`))) return undefined;
  return check as unknown as LastCheck;
}
