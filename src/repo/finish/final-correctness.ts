// Runs the output command and every probe on a final tree.
import { isAncestor } from '../../git/commits.js';
import { countLines } from '../../git/diff.js';
import { OutputChecks, type OutputsMatched } from '../../measure/outputs/output-checks.js';
import type { Memory, Rejection } from '../../measure/verdict/types.js';
import { maskSecrets } from '../../system/environment.js';
import type { OpenBranch } from '../run/between-runs.js';
import { type Correctness, correctnessOf } from '../state/correctness.js';
import { type AttemptRecord, changesIn } from '../state/records.js';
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

/** The commit that outputs are compared with. */
export interface OutputReference {
  commit: string;
  /** Whether a difference from it is the fault of kept changes. If not, the user's own commits may be the cause. */
  isConclusive: boolean;
}

/** `kept` are the changes in `commit`. */
export async function checkCorrectness(
  { topic: { repo }, store, settings, config, context }: OpenBranch,
  reference: OutputReference,
  tree: { original: string; commit: string; kept: readonly KeptChange[]; memory: Memory | null },
): Promise<FinalCorrectness> {
  const { original, commit, kept, memory } = tree;
  const outputs = new OutputChecks(context, { command: reference.commit, probes: reference.commit }, config.probes);
  const firstWrongRound = async (): Promise<number | null> => {
    for (const change of kept)
      if ((await isAncestor(repo, reference.commit, change.commit)) && (await outputs.rejectionOf(change.commit)))
        return change.round;
    return null;
  };
  const rejections: Rejection[] = [];
  if (commit !== reference.commit)
    for await (const rejection of outputs.rejectionsOf(commit)) rejections.push(rejection);
  const changed = rejections.find(({ category }) => category === 'output_changed');
  const isUnclear = commit === reference.commit || (!reference.isConclusive && rejections.length > 0);
  const isKept = ({ plan_id, merge_commit }: AttemptRecord): boolean =>
    merge_commit === undefined || kept.some((change) => change.plan_id === plan_id);
  return {
    ...correctnessOf(store.history.flatMap(changesIn).filter(isKept)),
    memory,
    lines: await countLines(repo, original, commit),
    final: {
      ...outputs.matched,
      guard: settings.guard_command !== null,
      reference: isUnclear ? null : reference.commit,
      difference: isUnclear && changed ? maskSecrets(changed.why) : undefined,
      failures: isUnclear ? [] : rejections.map(({ why }) => maskSecrets(why)),
      first_wrong_round: changed && !isUnclear ? await firstWrongRound() : null,
    },
  };
}
