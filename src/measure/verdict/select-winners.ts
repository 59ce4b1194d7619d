import { confirm } from './confirm.js';
import type { PairSummary } from './estimate.js';
import { type Noise, noiseAtScore } from './noise.js';
import { type MeasuredCandidate, mapOverMachines, type Pair, reportProgress } from './pairs.js';
import { checkGuardedMetrics, checkHoldout, runGuard } from './regression-checks.js';
import { rejectionForFailedRun, stackedRejection } from './rejections.js';
import { type ScreenResult, screen } from './screen.js';
import type { CandidateCommit, Estimate, Loser, MeasureContext, Rejection, ScoredCommit, Winner } from './types.js';

/**
 * The accepted chance of confirming a useless change, divided among a round's candidates. Screening stops about half of
 * the useless ones, so the real chance is about 1% a round.
 */
const ROUND_RISK = 0.024;

export interface Tournament {
  incumbent: ScoredCommit;
  baseline: ScoredCommit;
  noise: Noise;
  candidates: readonly CandidateCommit[];
  /** Merges a candidate onto a tip that already has winners of this tournament. */
  stack(tip: string, candidate: CandidateCommit): Promise<{ commit: string } | Rejection>;
  /** The final check, for a commit that has passed all the others. */
  veto(candidate: CandidateCommit, commit: string, estimate: Estimate): Promise<Rejection | undefined>;
}

export interface TournamentResult {
  /** In the order of merging: each was confirmed against the one before it. */
  winners: Winner[];
  /** In the candidates' order. */
  losers: Loser[];
  noise: Noise;
}

/** One candidate's result, and the noise estimate after its runs. */
type CandidateResult = { noise: Noise } & (
  | { rejection: Rejection; summary?: PairSummary }
  | { rejection?: undefined; winner: Winner }
);

/** Decides which candidates to keep. Give each tournament its own `context.seed`, or the runs' seeds repeat. */
export async function selectWinners(context: MeasureContext, tournament: Tournament): Promise<TournamentResult> {
  const measured = tournament.candidates.map(({ id, commit }): MeasuredCandidate => ({ id, commit, samples: [] }));
  const rejected = await runGuards(context, tournament.incumbent, measured);
  const admitted = measured.filter((candidate) => !rejected.has(candidate));
  let { screenResults, noise } = await screen(context, tournament.incumbent, tournament.noise, admitted, 'screen');

  const winners: Winner[] = [];
  const losers = [...rejected].map(([candidate, rejection]) => loserOf(candidate, rejection));
  const bestFirst = screenResults.toSorted((a, b) => screenedGain(b) - screenedGain(a));
  for (const { candidate, pairs, summary, rejection } of bestFirst) {
    if (rejection) {
      losers.push(loserOf(candidate, rejection, summary));
      continue;
    }
    const alone = winners.length === 0;
    const result = alone
      ? await proveWinner(context, tournament, tournament.incumbent, candidate, pairs, noise)
      : await stackOn(context, tournament, winners, candidate, noise);
    noise = result.noise;
    // A stacked score includes the winners' gains, so a stacked loser is reported with its score from screening.
    if (result.rejection)
      losers.push(loserOf(candidate, result.rejection, alone ? result.summary : summary, result.summary?.estimate));
    else winners.push(result.winner);
  }
  return { winners, losers: measured.flatMap(({ id }) => losers.filter((loser) => loser.id === id)), noise };
}

function screenedGain({ summary }: ScreenResult): number {
  return summary?.estimate.gain ?? -Number.MAX_VALUE;
}

function loserOf(candidate: MeasuredCandidate, rejection: Rejection, own?: PairSummary, estimate?: Estimate): Loser {
  const { id, samples } = candidate;
  const scores = { score: own?.estimate.after ?? null, sub_scores: own?.sub_scores ?? {} };
  return { id, samples, ...rejection, ...scores, ...(estimate && { estimate }) };
}

/** Rejects the candidates that may not be measured: those that change nothing, and those that fail the guard. */
async function runGuards(
  context: MeasureContext,
  tip: ScoredCommit,
  measured: readonly MeasuredCandidate[],
): Promise<Map<MeasuredCandidate, Rejection>> {
  let done = 0;
  const check = async (candidate: MeasuredCandidate): Promise<[MeasuredCandidate, Rejection][]> => {
    if (candidate.commit === tip.commit) return [[candidate, { category: 'no_change', why: 'It changed nothing.' }]];
    if (context.bench.guard_command === null) return [];
    reportProgress(context, { phase: 'guard', candidate: candidate.id, done, of: measured.length });
    const failed = await runGuard(context, candidate.commit, candidate.samples);
    done++;
    return failed ? [[candidate, rejectionForFailedRun({ failed, side: 'after' })]] : [];
  };
  return new Map((await mapOverMachines(context, measured, check)).flat());
}

/** The checks after screening: confirmation, guarded metrics, the holdout and the veto. */
async function proveWinner(
  context: MeasureContext,
  tournament: Tournament,
  tip: ScoredCommit,
  candidate: MeasuredCandidate,
  screened: readonly Pair[],
  known: Noise,
): Promise<CandidateResult> {
  const risk = ROUND_RISK / Math.max(2, tournament.candidates.length);
  const result = await confirm(context, { tip, candidate, screened, risk }, known);
  if (result.rejection) return result;
  const { noise, summary, pairs } = result;
  const { estimate, sub_scores } = summary;
  const { id, commit, samples } = candidate;
  const references = { tip, baseline: tournament.baseline };
  const rejection =
    (await checkGuardedMetrics(context, references, candidate, pairs)) ??
    (await checkHoldout(context, references, candidate)) ??
    (await tournament.veto(candidateOf(tournament, candidate), commit, estimate));
  if (rejection) return { noise, rejection, summary };
  const scored = { commit, score: estimate.after, sub_scores };
  return { noise: noiseAtScore(noise, scored.score), winner: { id, samples, scored, estimate } };
}

/** Merges the candidate onto the last winner. The result is new code, so the guard and every check run again. */
async function stackOn(
  context: MeasureContext,
  tournament: Tournament,
  winners: readonly Winner[],
  alone: MeasuredCandidate,
  noise: Noise,
): Promise<CandidateResult> {
  const tip = winners.at(-1)?.scored ?? tournament.incumbent;
  const merged = await tournament.stack(tip.commit, candidateOf(tournament, alone));
  if ('category' in merged) return { noise, rejection: merged };
  const result = await proveStacked(context, tournament, tip, { ...alone, commit: merged.commit }, noise);
  const names = winners.map((winner) => winner.id);
  return result.rejection ? { ...result, rejection: stackedRejection(result.rejection, names) } : result;
}

async function proveStacked(
  context: MeasureContext,
  tournament: Tournament,
  tip: ScoredCommit,
  candidate: MeasuredCandidate,
  known: Noise,
): Promise<CandidateResult> {
  const rejected = (await runGuards(context, tip, [candidate])).get(candidate);
  if (rejected) return { noise: known, rejection: rejected };
  if (!known.deterministic) return proveWinner(context, tournament, tip, candidate, [], known);
  // Confirming an exact score means repeating it, so it must be measured once first.
  const { screenResults, noise } = await screen(context, tip, known, [candidate], `stack/${candidate.id}`);
  const [screenResult] = screenResults;
  if (screenResult?.rejection) return { noise, rejection: screenResult.rejection, summary: screenResult.summary };
  return proveWinner(context, tournament, tip, candidate, screenResult?.pairs ?? [], noise);
}

/** The object that was passed in `Tournament.candidates` for this candidate. */
function candidateOf({ candidates }: Tournament, candidate: MeasuredCandidate): CandidateCommit {
  return candidates.find(({ id }) => id === candidate.id) ?? candidate;
}
