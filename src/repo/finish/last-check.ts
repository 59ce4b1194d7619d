import * as z from 'zod';
import { resolveCommit } from '../../git/commits.js';
import { readStored } from '../../system/json.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';
import type { FinalCheck } from './finish.js';

export type LastCheck = FinalCheck & { pr_url?: string | null };

/** Checks the main fields, and keeps the others as they are. */
const schema = z.looseObject({ branch: z.string(), commit: z.string(), changes: z.array(z.unknown()) });

/** What the last `pawl finish` found, unless the branch has moved since. */
export async function readLastCheck({ repo, paths }: Topic): Promise<LastCheck | undefined> {
  const check = readStored(paths.final_check_path, schema, FORMAT_VERSION, 'Delete it.');
  if (!check || check.commit !== (await resolveCommit(repo, `refs/heads/${check.branch}`))) return undefined;
  return check as unknown as LastCheck;
}
