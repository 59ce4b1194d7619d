import { confirm } from './confirm.js';
import type { PairSummary } from './estimate.js';
import { atLevel, type Noise } from './noise.js';
import { type MeasuredCandidate, mapOverMachines, type Pair, reportProgress } from './pairs.js';
import { checkGuardedMetrics, checkHoldout, runGuard } from './regression-checks.js';
import { rejectionForFailedRun, whenStacked } from './rejections.js';
import { type ScreenResult, screen } from './screen.js';
import type { CandidateCommit, Estimate, Loser, MeasureContext, Rejection, ScoredCommit, Winner } from './types.js';

/** Shared among a round's candidates. Screening stops about half of the useless ones, which leaves about 1% a round. */
const ROUND_RISK = 0.024;

export interface Tournament {
  incumbent: ScoredCommit;
  baseline: ScoredCommit;
  noise: Noise;
  candidates: readonly CandidateCommit[];
  /** Merges a candidate onto a tip that this contest has moved. */
  stack(tip: string, candidate: CandidateCommit): Promise<{ commit: string } | Rejection>;
  /** The last word on a commit that has passed everything else. */
  veto(candidate: CandidateCommit, commit: string, estimate: Estimate): Promise<Rejection | undefined>;
}

export interface TournamentResult {
  /** In the order of merging: each was confirmed against the one before it. */
  winners: Winner[];
  /** In the candidates' order. */
  losers: Loser[];
  noise: Noise;
}

/** One candidate's fate, and what is known of the noise after it. */
type CandidateResult = { noise: Noise } & (
  | { rejection: Rejection; summary?: PairSummary }
  | { rejection?: undefined; winner: Winner }
);

/** Decides which candidates to keep. Give each contest its own `referee.seed`, or it reuses the last one's seeds. */
export async function selectWinners(context: MeasureContext, tournament: Tournament): Promise<TournamentResult> {
  const measured = tournament.candidates.map(({ id, commit }): MeasuredCandidate => ({ id, commit, samples: [] }));
  const rejected = await runGuards(context, tournament.incumbent, measured);
  const admitted = measured.filter((candidate) => !rejected.has(candidate));
  let { screenResults, noise } = await screen(context, tournament.incumbent, tournament.noise, admitted, 'screen');

  const winners: Winner[] = [];
  const losers = [...rejected].map(([candidate, rejection]) => loserOf(candidate, rejection));
  for (const { candidate, pairs, summary, rejection } of screenResults.toSorted(
    (a, b) => screenedGain(b) - screenedGain(a),
  )) {
    if (rejection) {
      losers.push(loserOf(candidate, rejection, summary));
      continue;
    }
    const alone = winners.length === 0;
    const result = alone
      ? await proveWinner(context, tournament, tournament.incumbent, candidate, pairs, noise)
      : await stackOn(context, tournament, winners, candidate, noise);
    noise = result.noise;
    // A stacked score includes the winners' gains, so a stacked loser's own is the one from screening.
    if (result.rejection)
      losers.push(loserOf(candidate, result.rejection, alone ? result.summary : summary, result.summary?.estimate));
    else winners.push(result.winner);
  }
  return { winners, losers: measured.flatMap(({ id }) => losers.filter((loser) => loser.id === id)), noise };
}

function screenedGain({ summary }: ScreenResult): number {
  return summary?.estimate.gain ?? -Number.MAX_VALUE;
}

function loserOf(
  { id, samples }: MeasuredCandidate,
  rejection: Rejection,
  own?: PairSummary,
  estimate?: Estimate,
): Loser {
  const scores = { score: own?.estimate.after ?? null, sub_scores: own?.sub_scores ?? {} };
  return { id, samples, ...rejection, ...scores, ...(estimate && { estimate }) };
}

/** The entries that may not be measured: those that change nothing, and those that fail the guard. */
async function runGuards(
  context: MeasureContext,
  tip: ScoredCommit,
  measured: readonly MeasuredCandidate[],
): Promise<Map<MeasuredCandidate, Rejection>> {
  let done = 0;
  const rejected = await mapOverMachines(
    context,
    measured,
    async (candidate): Promise<[MeasuredCandidate, Rejection][]> => {
      if (candidate.commit === tip.commit) return [[candidate, { category: 'no_change', why: 'It changed nothing.' }]];
      if (context.bench.guard_command === null) return [];
      reportProgress(context, { phase: 'guard', candidate: candidate.id, done, of: measured.length });
      const failed = await runGuard(context, candidate.commit, candidate.samples);
      done++;
      return failed ? [[candidate, rejectionForFailedRun({ failed, side: 'after' })]] : [];
    },
  );
  return new Map(rejected.flat());
}

/** Everything between a hopeful entry and a win: confirmation, guarded metrics, the holdout and the veto. */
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
  return { noise: atLevel(noise, scored.score), winner: { id, samples, scored, estimate } };
}

/** Merges the entry onto the last winner. That is new code, so it faces the guard and every test again. */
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
  return result.rejection ? { ...result, rejection: whenStacked(result.rejection, names) } : result;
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
  // An exact score has to be seen once before it can be repeated.
  const { screenResults, noise } = await screen(context, tip, known, [candidate], `stack/${candidate.id}`);
  const [screenResult] = screenResults;
  if (screenResult?.rejection) return { noise, rejection: screenResult.rejection, summary: screenResult.summary };
  return proveWinner(context, tournament, tip, candidate, screenResult?.pairs ?? [], noise);
}

/** The caller's own object for an entry. */
function candidateOf({ candidates }: Tournament, candidate: MeasuredCandidate): CandidateCommit {
  return candidates.find(({ id }) => id === candidate.id) ?? candidate;
}
