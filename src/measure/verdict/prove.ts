// The checks that make one candidate a winner.
import { confirm, type Matchup } from './confirm.js';
import type { PairSummary } from './estimate.js';
import { reasonForTurns, UNKNOWN_GAIN } from './in-turn.js';
import { checkMemory } from './memory.js';
import { type Noise, noiseAtScore } from './noise.js';
import { type MeasuredCandidate, mapOverMachines, reportProgress, runsTogether, seriesOf } from './pairs.js';
import { checkCasesAgainstBaseline, checkGuardedMetrics, checkHoldout, runGuard } from './regression-checks.js';
import { rejectionForFailedRun } from './rejections.js';
import { screen } from './screen.js';
import type { CandidateCommit, MeasureContext, Rejection, ScoredCommit, Winner } from './types.js';

export interface Tournament {
  incumbent: ScoredCommit;
  /** `peak_mb` is its peak memory, if that was recorded. */
  baseline: ScoredCommit & { peak_mb?: number | undefined };
  noise: Noise;
  candidates: readonly CandidateCommit[];
  /** Merges a candidate onto the incumbent with other changes of this tournament. */
  stack(tip: string, candidate: CandidateCommit): Promise<{ commit: string } | Rejection>;
  /** Checks what a commit prints, before any timing. It is asked again later, because `veto` may add to its checks. */
  checkOutputs(commit: string): Promise<Rejection | undefined>;
  /** The final check, for a commit that has passed all the others against `tip`. */
  veto(winner: Winner, tip: string): Promise<Rejection | undefined>;
}

/** One candidate's result, and the noise estimate after its runs. */
export type CandidateResult = { noise: Noise } & (
  | { rejection: Rejection; summary?: PairSummary }
  | { rejection?: undefined; winner: Winner }
);

/**
 * Rejects the candidates that may not be timed: those that change nothing, fail the guard or change the output.
 * Marks those that do not suit one core.
 */
export async function admit(
  context: MeasureContext,
  tournament: Tournament,
  tip: ScoredCommit,
  measured: readonly MeasuredCandidate[],
): Promise<Map<MeasuredCandidate, Rejection>> {
  let done = 0;
  const guard = async ({ id, commit, samples }: MeasuredCandidate): Promise<Rejection | undefined> => {
    if (context.bench.guard_command === null) return undefined;
    reportProgress(context, { phase: 'guard', candidate: id, done, of: measured.length });
    const failed = await runGuard(context, commit, samples);
    done++;
    return failed && rejectionForFailedRun({ failed, side: 'after' });
  };
  const watch = async (candidate: MeasuredCandidate): Promise<Rejection | undefined> => {
    if (!runsTogether(context) || candidate.inTurn) return undefined;
    const reason = await reasonForTurns(context, seriesOf('watch', tip, candidate), UNKNOWN_GAIN);
    if (typeof reason === 'object') return rejectionForFailedRun(reason);
    candidate.inTurn = reason;
    return undefined;
  };
  const check = async (candidate: MeasuredCandidate): Promise<[MeasuredCandidate, Rejection][]> => {
    if (candidate.commit === tip.commit) return [[candidate, { category: 'no_change', why: 'It changed nothing.' }]];
    const rejection =
      (await guard(candidate)) ?? (await tournament.checkOutputs(candidate.commit)) ?? (await watch(candidate));
    return rejection ? [[candidate, rejection]] : [];
  };
  return new Map((await mapOverMachines(context, measured, check)).flat());
}

/** The checks after screening: confirmation, memory, guarded metrics, cases, the holdout and the veto. */
export async function proveWinner(
  context: MeasureContext,
  tournament: Tournament,
  matchup: Matchup,
  known: Noise,
): Promise<CandidateResult> {
  const { tip, candidate } = matchup;
  const result = await confirm(context, matchup, known);
  if (result.rejection) return result;
  const { noise, summary, pairs } = result;
  const { estimate, sub_scores } = summary;
  const { commit, inTurn, ...rest } = candidate;
  const references = { tip, baseline: tournament.baseline };
  const { memory, rejection: tooLarge } = await checkMemory(context, tournament.baseline, candidate, pairs);
  const winner = { ...rest, scored: { commit, score: estimate.after, sub_scores }, estimate, memory };
  const rejection =
    tooLarge ??
    (await checkGuardedMetrics(context, references, candidate, pairs)) ??
    (await checkCasesAgainstBaseline(context, references, candidate, summary)) ??
    (await checkHoldout(context, references, candidate)) ??
    (await tournament.veto(winner, tip.commit));
  return rejection ? { noise, rejection, summary } : { noise: noiseAtScore(noise, estimate.after), winner };
}

/** For a commit that is new to the tournament, such as a merge: the guard and every other check run again. */
export async function proveAfresh(
  context: MeasureContext,
  tournament: Tournament,
  matchup: Omit<Matchup, 'screened'>,
  known: Noise,
  screenFirst = false,
): Promise<CandidateResult> {
  const { tip, candidate } = matchup;
  const rejected = (await admit(context, tournament, tip, [candidate])).get(candidate);
  if (rejected) return { noise: known, rejection: rejected };
  // Confirming an exact score means repeating it, so it must be measured once first.
  if (!known.deterministic && !screenFirst)
    return proveWinner(context, tournament, { ...matchup, screened: [] }, known);
  const { screenResults, noise } = await screen(context, tip, known, [candidate], `stack/${candidate.id}`);
  const [screenResult] = screenResults;
  if (screenResult?.rejection) return { noise, rejection: screenResult.rejection, summary: screenResult.summary };
  return proveWinner(context, tournament, { ...matchup, screened: screenResult?.pairs ?? [] }, noise);
}
