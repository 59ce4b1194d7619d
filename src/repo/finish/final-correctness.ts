// Runs the output command and every probe on a final tree.
import { isAncestor } from '../../git/commits.js';
import { countLines } from '../../git/diff.js';
import { mergeBase } from '../../git/refs.js';
import { OutputChecks, type OutputsMatched } from '../../measure/outputs/output-checks.js';
import type { Memory, Rejection } from '../../measure/verdict/types.js';
import { maskSecrets } from '../../system/environment.js';
import type { OpenBranch } from '../run/between-runs.js';
import { type Correctness, correctnessOf } from '../state/correctness.js';
import { stillKept } from '../state/records.js';
import { lastUserCommit } from '../state/user-commit.js';
import type { KeptChange } from './changes.js';

/** `memory` and `lines` are those of the whole tree against the original. */
export interface FinalCorrectness extends Correctness {
  final: OutputsMatched & {
    /** Whether the guard ran on it. If that fails, there is no final check. */
    guard: boolean;
    /** The commit that outputs were compared with. null if the user made the newest commit, and no earlier one matches it. */
    reference: string | null;
    /** In that case, what differs from the branch's start. The user's own commits may be the cause. */
    difference?: string | undefined;
    /** Each check that did not match. */
    failures: string[];
    /** The round of the first change with which a check fails. */
    first_wrong_round: number | null;
  };
}

type CorrectnessChecker = (
  commit: string,
  removed: readonly string[],
  memory: Memory | null,
) => Promise<FinalCorrectness>;

export async function correctnessChecker(
  { topic, store, settings, config, context, tip }: OpenBranch,
  original: string,
  kept: readonly KeptChange[],
): Promise<CorrectnessChecker> {
  const { repo } = topic;
  const users = await lastUserCommit(repo, tip, store.history);
  const reference = users === tip ? ((await mergeBase(repo, settings.target_branch ?? 'HEAD', tip)) ?? tip) : users;
  const outputs = new OutputChecks(context, { command: reference, probes: reference }, config.probes);
  const firstWrongRound = async (): Promise<number | null> => {
    for (const { commit, round } of kept)
      if ((await isAncestor(repo, reference, commit)) && (await outputs.rejectionOf(commit))) return round;
    return null;
  };
  return async (commit, removed, memory) => {
    const rejections: Rejection[] = [];
    if (commit !== reference) for await (const rejection of outputs.rejectionsOf(commit)) rejections.push(rejection);
    const changed = rejections.find(({ category }) => category === 'output_changed');
    const isUnclear = commit === reference || (users === tip && rejections.length > 0);
    const attempts = stillKept(store.history).filter(({ merge_commit = '' }) => !removed.includes(merge_commit));
    return {
      ...correctnessOf(attempts),
      memory,
      lines: await countLines(repo, original, commit),
      final: {
        ...outputs.matched,
        guard: settings.guard_command !== null,
        reference: isUnclear ? null : reference,
        difference: isUnclear && changed ? maskSecrets(changed.why) : undefined,
        failures: isUnclear ? [] : rejections.map(({ why }) => maskSecrets(why)),
        first_wrong_round: changed && !isUnclear ? await firstWrongRound() : null,
      },
    };
  };
}
