import { confirm } from './confirm.js';
import type { PairSummary } from './estimate.js';
import { reasonForTurns, UNKNOWN_GAIN } from './in-turn.js';
import { checkMemory } from './memory.js';
import { type Noise, noiseAtScore } from './noise.js';
import { type MeasuredCandidate, mapOverMachines, type Pair, reportProgress, runsTogether, seriesOf } from './pairs.js';
import { checkCasesAgainstBaseline, checkGuardedMetrics, checkHoldout, runGuard } from './regression-checks.js';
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
  /** `peak_mb` is its peak memory, if that was recorded. */
  baseline: ScoredCommit & { peak_mb?: number | undefined };
  noise: Noise;
  candidates: readonly CandidateCommit[];
  /** Merges a candidate onto a tip that already has winners of this tournament. */
  stack(tip: string, candidate: CandidateCommit): Promise<{ commit: string } | Rejection>;
  /** Checks what a commit prints, before any timing. It is asked again later, because `veto` may add to its checks. */
  checkOutputs(commit: string): Promise<Rejection | undefined>;
  /** The final check, for a commit that has passed all the others against `tip`. */
  veto(winner: Winner, tip: string): Promise<Rejection | undefined>;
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
  const rejected = await admit(context, tournament, tournament.incumbent, measured);
  const admitted = measured.filter((candidate) => !rejected.has(candidate));
  // A few pairs in turn say too little on a machine that needs one core, so those candidates skip screening.
  const toScreen = admitted.filter(({ inTurn }) => !inTurn);
  let { screenResults, noise } = await screen(context, tournament.incumbent, tournament.noise, toScreen, 'screen');
  screenResults.push(...admitted.filter(({ inTurn }) => inTurn).map((candidate) => ({ candidate, pairs: [] })));

  const bestFirst = screenResults.toSorted((a, b) => screenedGain(b) - screenedGain(a));
  const judged: (Winner | Loser)[] = [];
  for (let next = bestFirst[0]; next; next = bestFirst[judged.length]) {
    const result = await judge(context, tournament, judged.filter(isWinner), next, noise);
    noise = result.noise;
    judged.push(result.judged);
    await recheckWinners(tournament, judged);
  }
  const losers = [...rejected].map(([candidate, rejection]) => loserOf(candidate, rejection));
  losers.push(...judged.filter((one): one is Loser => !isWinner(one)));
  return {
    winners: judged.filter(isWinner),
    losers: measured.flatMap(({ id }) => losers.filter((loser) => loser.id === id)),
    noise,
  };
}

function isWinner(judged: Winner | Loser): judged is Winner {
  return 'scored' in judged;
}

/** Decides on one screened candidate, on top of the winners so far. */
async function judge(
  context: MeasureContext,
  tournament: Tournament,
  winners: readonly Winner[],
  { candidate, pairs, summary, rejection }: ScreenResult,
  known: Noise,
): Promise<{ judged: Winner | Loser; noise: Noise }> {
  const early = rejection ?? (await tournament.checkOutputs(candidate.commit));
  if (early) return { judged: loserOf(candidate, early, summary), noise: known };
  const alone = winners.length === 0;
  const { noise, ...result } = alone
    ? await proveWinner(context, tournament, tournament.incumbent, candidate, pairs, known)
    : await stackOn(context, tournament, winners, candidate, known);
  if (!result.rejection) return { judged: result.winner, noise };
  // A stacked score includes the winners' gains, so a stacked loser is reported with its score from screening.
  return {
    judged: loserOf(candidate, result.rejection, alone ? result.summary : summary, result.summary?.estimate),
    noise,
  };
}

/**
 * A check that was added for one candidate may fail an earlier winner. That winner becomes a loser. What was judged on
 * top of it is taken off the list, to be judged again.
 */
async function recheckWinners(tournament: Tournament, judged: (Winner | Loser)[]): Promise<void> {
  for (const winner of judged.filter(isWinner)) {
    const { id, samples, scored, estimate } = winner;
    const rejection = await tournament.checkOutputs(scored.commit);
    if (!rejection) continue;
    const loser = { id, samples, ...rejection, score: scored.score, sub_scores: scored.sub_scores, estimate };
    judged.splice(judged.indexOf(winner), judged.length, loser);
    return;
  }
}

function screenedGain({ summary }: ScreenResult): number {
  return summary?.estimate.gain ?? -Number.MAX_VALUE;
}

function loserOf(candidate: MeasuredCandidate, rejection: Rejection, own?: PairSummary, estimate?: Estimate): Loser {
  const { id, samples } = candidate;
  const scores = { score: own?.estimate.after ?? null, sub_scores: own?.sub_scores ?? {} };
  return { id, samples, ...rejection, ...scores, ...(estimate && { estimate }) };
}

/**
 * Rejects the candidates that may not be timed: those that change nothing, fail the guard or change the output.
 * Marks those that do not suit one core.
 */
async function admit(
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
async function proveWinner(
  context: MeasureContext,
  tournament: Tournament,
  tip: ScoredCommit,
  candidate: MeasuredCandidate,
  screened: readonly Pair[],
  known: Noise,
): Promise<CandidateResult> {
  // With more pairs, screening stops fewer useless changes, so confirmation takes less risk.
  const share = context.method?.frugal ? 1 : Math.min(1, (15 / context.rules.max_pairs) ** 0.3);
  const risk = (share * ROUND_RISK) / Math.max(2, tournament.candidates.length);
  const result = await confirm(context, { tip, candidate, screened, risk }, known);
  if (result.rejection) return result;
  const { noise, summary, pairs } = result;
  const { estimate, sub_scores } = summary;
  const { id, commit, samples } = candidate;
  const references = { tip, baseline: tournament.baseline };
  const { memory, rejection: tooLarge } = await checkMemory(context, tournament.baseline, candidate, pairs);
  const winner = { id, samples, scored: { commit, score: estimate.after, sub_scores }, estimate, memory };
  const rejection =
    tooLarge ??
    (await checkGuardedMetrics(context, references, candidate, pairs)) ??
    (await checkCasesAgainstBaseline(context, references, candidate, summary)) ??
    (await checkHoldout(context, references, candidate)) ??
    (await tournament.veto(winner, tip.commit));
  return rejection ? { noise, rejection, summary } : { noise: noiseAtScore(noise, estimate.after), winner };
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
  const rejected = (await admit(context, tournament, tip, [candidate])).get(candidate);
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
