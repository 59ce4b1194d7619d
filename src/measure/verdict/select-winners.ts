import type { PairSummary } from './estimate.js';
import type { Noise } from './noise.js';
import type { MeasuredCandidate } from './pairs.js';
import { admit, type CandidateResult, proveAfresh, proveWinner, type Tournament } from './prove.js';
import { stackedRejection } from './rejections.js';
import { type ScreenResult, screen } from './screen.js';
import { type Judged, judgeSecondChance, losersOf, winnersOf } from './second-chances.js';
import type { Estimate, Loser, MeasureContext, Rejection, Winner } from './types.js';

/**
 * The accepted chance of confirming a useless change in a round. Each candidate has an equal share, and the second
 * chances have one more between them. Screening stops about half of the useless ones, so the real chance is about 1%.
 */
const ROUND_RISK = 0.024;
/** Frugal screening stops five useless changes in six. */
const FRUGAL_ROUND_RISK = 0.03;

export interface TournamentResult {
  /** In the order of merging: each was confirmed against the one before it. */
  winners: Winner[];
  /** In the candidates' order. */
  losers: Loser[];
  noise: Noise;
}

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
  const risk = risksOf(context, tournament);
  const judged: Judged[] = [...rejected].map(([candidate, rejection]) => ({ result: loserOf(candidate, rejection) }));
  for (;;) {
    const screened = bestFirst[judged.length - rejected.size];
    const next = screened
      ? await judge(context, tournament, winnersOf(judged), screened, risk.each, noise)
      : await judgeSecondChance(context, tournament, judged, risk.second, noise);
    if (!next) break;
    noise = next.noise;
    judged.push(next.judged);
    await recheckWinners(tournament, judged);
  }
  const losers = losersOf(judged);
  return {
    winners: winnersOf(judged),
    losers: measured.flatMap(({ id }) => losers.filter((loser) => loser.id === id)),
    noise,
  };
}

/** The risk of each candidate, and that of all second chances together. */
function risksOf({ method, rules }: MeasureContext, { candidates }: Tournament): { each: number; second: number } {
  // With more pairs, screening stops fewer useless changes, so confirmation takes less risk.
  const risk = method?.frugal ? FRUGAL_ROUND_RISK : ROUND_RISK * Math.min(1, (15 / rules.max_pairs) ** 0.3);
  // A frugal round seldom has the runs for a second chance.
  const secondShare = method?.frugal ? 0.5 : 1;
  const each = risk / (candidates.length + secondShare);
  return { each, second: secondShare * each };
}

/** Decides on one screened candidate, on top of the winners so far. */
async function judge(
  context: MeasureContext,
  tournament: Tournament,
  winners: readonly Winner[],
  { candidate, pairs, summary, rejection }: ScreenResult,
  risk: number,
  known: Noise,
): Promise<{ judged: Judged; noise: Noise }> {
  const screening = summary ? [summary.estimate] : [];
  const early = rejection ?? (await tournament.checkOutputs(candidate.commit));
  if (early) return { judged: { result: loserOf(candidate, early, summary), estimates: screening }, noise: known };
  const alone = winners.length === 0;
  const { noise, ...result } = alone
    ? await proveWinner(context, tournament, { tip: tournament.incumbent, candidate, screened: pairs, risk }, known)
    : await stackOn(context, tournament, winners, candidate, risk, known);
  if (!result.rejection) return { judged: { result: result.winner }, noise };
  const estimate = result.summary?.estimate;
  // A stacked score includes the winners' gains, so a stacked loser is reported with its score from screening.
  const loser = loserOf(candidate, result.rejection, alone ? result.summary : summary, estimate);
  const estimates = estimate ? [...screening, estimate] : screening;
  return { judged: { result: loser, estimates, stacked: !alone }, noise };
}

async function stackOn(
  context: MeasureContext,
  tournament: Tournament,
  winners: readonly Winner[],
  alone: MeasuredCandidate,
  risk: number,
  noise: Noise,
): Promise<CandidateResult> {
  const tip = winners.at(-1)?.scored ?? tournament.incumbent;
  const merged = await tournament.stack(tip.commit, alone);
  if ('category' in merged) return { noise, rejection: merged };
  const result = await proveAfresh(context, tournament, { tip, candidate: { ...alone, ...merged }, risk }, noise);
  const names = winners.map((winner) => winner.id);
  return result.rejection ? { ...result, rejection: stackedRejection(result.rejection, names) } : result;
}

/**
 * A check that was added for one candidate may fail an earlier winner. That winner becomes a loser. What was judged on
 * top of it is taken off the list, to be judged again.
 */
async function recheckWinners(tournament: Tournament, judged: Judged[]): Promise<void> {
  for (const [at, { result, chance }] of judged.entries()) {
    if (!('scored' in result)) continue;
    const { id, samples, scored, estimate } = result;
    const rejection = await tournament.checkOutputs(scored.commit);
    if (!rejection) continue;
    const loser = { id, samples, ...rejection, score: scored.score, sub_scores: scored.sub_scores, estimate };
    judged.splice(at, judged.length, { result: loser, chance });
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
