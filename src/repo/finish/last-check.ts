import * as z from 'zod';
import { resolveCommit } from '../../git/commits.js';
import { readStored } from '../../system/json.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';
import type { AblatedChange } from './ablation.js';
import type { FinalTree } from './check-tree.js';
import type { LeftOut } from './linear-series.js';

export interface CheckedBranch extends FinalTree {
  branch: string;
  commit: string;
  /** The commit at which the branch leaves `target_branch`. */
  base: string;
  /** Whether the branch has commits that `target_branch` has lost, so that a merge would bring them back. */
  base_rewritten: boolean;
  /** What the branch was measured against: `base`, with the branch's benchmark if that differs. */
  original: string;
  changes: AblatedChange[];
  /** null without `prune`, with `linear`, or when no change could be removed. */
  pruned: (FinalTree & { branch: string; commit: string; removed: string[] }) | null;
  /** null unless this is the check of a linear branch. */
  linear: {
    branch: string;
    commit: string;
    /** The name of the branch that it is built on. */
    target: string;
    /** The improvement branch, as it was replayed. */
    source: { branch: string; commit: string };
    signed: boolean;
    /** Its commits that are no kept changes, such as the user's own. */
    other_commits: { commit: string; subject: string }[];
    left_out: LeftOut[];
  } | null;
}

export interface FinalCheck extends CheckedBranch {
  objective: string;
}

/** A check by an earlier pawl lacks these fields. */
type Later = 'correctness' | 'base' | 'base_rewritten' | 'linear';
type Stored<Tree extends FinalTree> = Omit<Tree, Later | 'pruned'> & Partial<Pick<Tree, Later & keyof Tree>>;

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
  const check = readStored(paths.final_check_path, schema, FORMAT_VERSION, 'Delete it.') as LastCheck | undefined;
  for (const checked of [check, check?.linear?.source])
    if (checked && checked.commit !== (await resolveCommit(repo, `refs/heads/${checked.branch}`))) return undefined;
  return check;
}
