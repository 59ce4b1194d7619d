// What is tried again once every candidate has been judged: earlier versions, and near misses.
import { deriveSeed } from '../../stats/random.js';
import { mean, sum } from '../../stats/summary.js';
import { gainIn, leastGain } from './estimate.js';
import { type Noise, pairSd } from './noise.js';
import { levelOf, type MeasuredCandidate, type Pair, seriesOf, takePairs } from './pairs.js';
import { proveAfresh, type Tournament } from './prove.js';
import { rejectionForFailedRun } from './rejections.js';
import type { Estimate, Loser, MeasureContext, Rejection, ScoredCommit, SecondChance, Winner } from './types.js';

/** One result of a tournament. Each candidate has one, and those of the second chances follow. */
export interface Judged {
  result: Winner | Loser;
  /** For a candidate that lost: what its screening and its confirmation measured. */
  estimates?: Estimate[];
  /** Whether it was judged on top of a winner. */
  stacked?: boolean;
  chance?: SecondChance | undefined;
}

type Lost = Judged & { result: Loser };

/** With frugal measuring, no near miss is tried once a round has made this many runs beyond one for each candidate. */
const FRUGAL_SPARE_RUNS = 5;
/** These say that the change itself is wrong, whatever it was first rejected for. */
const FAULTS: readonly Rejection['category'][] = ['audit_failed', 'holdout_failed', 'output_changed'];
/** The result of a second chance whose changes conflict. It is never reported. */
const UNMERGED: Loser = { id: '', samples: [], category: 'merge_conflict', why: '', score: null, sub_scores: {} };

export function winnersOf(judged: readonly Judged[]): Winner[] {
  return judged.flatMap(({ result }) => ('scored' in result ? result : []));
}

/** Judges the next second chance, if one is left. Together they take no more than `risk`. */
export async function judgeSecondChance(
  context: MeasureContext,
  tournament: Tournament,
  judged: readonly Judged[],
  risk: number,
  known: Noise,
): Promise<{ judged: Judged; noise: Noise } | undefined> {
  const { chances, most } = secondChances(context, tournament, judged, known);
  const wanted = chances.find((chance) => !judged.some((done) => done.chance && keyOf(done.chance) === keyOf(chance)));
  if (!wanted) return undefined;
  const tip = winnersOf(judged).at(-1)?.scored ?? tournament.incumbent;
  const { commits, chance } = await mergeAll(tournament, tip, wanted);
  const [[first], [withFirst], commit] = [chance.changes, commits, commits.at(-1)];
  if (!first || !withFirst || !commit || (chance.kind === 'together' && commit === withFirst))
    return { judged: { result: UNMERGED, chance: wanted }, noise: known };
  const { id, samples } = first;
  const fresh = { ...context, seed: deriveSeed(context.seed, keyOf(chance)) };
  const candidate = { id, samples, commit, secondChance: chance };
  const veto: Tournament['veto'] = async (winner, onto) =>
    (await checkAgainstBest(fresh, { ...tip, commit: withFirst }, candidate, known)) ?? tournament.veto(winner, onto);
  // This round's screening has looked at the machine's speed already.
  const { machine } = known;
  const result = await proveAfresh(
    fresh,
    { ...tournament, veto },
    { tip, candidate, risk: risk / most },
    machine ? { ...known, machine: { ...machine, age: 0 } } : known,
    context.method?.frugal,
  );
  if (!result.rejection) return { judged: { result: result.winner, chance }, noise: result.noise };
  const loser = { id, samples, ...result.rejection, score: null, sub_scores: {} };
  return { judged: { result: loser, chance }, noise: machine ? { ...result.noise, machine } : result.noise };
}

/** If one of the changes has all the gain, the others must not be merged along with it. */
async function checkAgainstBest(
  context: MeasureContext,
  best: ScoredCommit,
  all: MeasuredCandidate,
  noise: Noise,
): Promise<Rejection | undefined> {
  if (best.commit === all.commit || noise.deterministic) return undefined;
  const most = context.method?.frugal ? 2 : context.rules.max_pairs;
  const series = { ...seriesOf('best', best, all), most, level: levelOf(context, noise, best.score) };
  const lead = (pairs: readonly Pair[]): number =>
    (mean(pairs.map((pair) => gainIn(context.rules, pair))) * Math.sqrt(pairs.length)) / pairSd(noise, best.score);
  const pairs = await takePairs(context, series, (soFar) => soFar.length > 3 && lead(soFar) > 3);
  if ('failed' in pairs) return rejectionForFailedRun(pairs);
  if (lead(pairs) > 1) return undefined;
  return { category: 'inconclusive', why: `They gained, but no more than ${all.id} seems to gain alone.` };
}

/** Near misses are tried together only once. */
function keyOf({ kind, changes }: SecondChance): string {
  return kind === 'together' ? kind : `${kind}/${changes[0]?.id}${kind === 'earlier' ? `/${changes[0]?.commit}` : ''}`;
}

/** The second chances in the order of their trials, and the most that this tournament can come to have. */
function secondChances(
  context: MeasureContext,
  { candidates, incumbent }: Tournament,
  judged: readonly Judged[],
  noise: Noise,
): { chances: SecondChance[]; most: number } {
  const lost = firstLosses(judged);
  const changeOf = ({ result: { id, samples } }: Lost, version: 'commit' | 'earlier'): SecondChance['changes'] => {
    const commits = candidates.find((candidate) => candidate.id === id)?.[version] ?? [];
    return [commits].flat().map((commit) => ({ id, samples, commit }));
  };
  const earlier = lost
    .filter(({ result }) => result.category !== 'audit_failed' && result.category !== 'sealed_file_violation')
    .flatMap((one) => changeOf(one, 'earlier'));
  const misses = lost.filter(({ result }) => result.category === 'no_gain' || result.category === 'inconclusive');
  const mayHaveWinner = lost.length < candidates.length || earlier.length > 0;
  const unstacked = mayHaveWinner ? misses.filter(({ stacked }) => !stacked) : [];
  const most = earlier.length + unstacked.length + Number(misses.length > 1);

  const isOpen = ({ result }: Lost): boolean => !isSettled(judged, result.id);
  const onTop = winnersOf(judged).length > 0 ? unstacked.filter(isOpen) : [];
  const together = worthTryingTogether(context, incumbent, misses.filter(isOpen), noise);
  const nearMisses: SecondChance[] = [
    ...onTop.map((one) => ({ kind: 'on_top' as const, changes: changeOf(one, 'commit') })),
    { kind: 'together', changes: together.flatMap((one) => changeOf(one, 'commit')) },
  ];
  const chances = [
    ...earlier
      .filter(({ id }) => !isSettled(judged, id))
      .map((change) => ({ kind: 'earlier' as const, changes: [change] })),
    ...(hasRunsLeft(context, judged, noise) ? nearMisses : []),
  ];
  return { chances: chances.filter(({ changes }) => changes.length > 0), most };
}

function firstLosses(judged: readonly Judged[]): Lost[] {
  return judged.filter((one): one is Lost => !one.chance && !('scored' in one.result));
}

/** Whether a second chance has kept this candidate, or shown it wrong. */
function isSettled(judged: readonly Judged[], id: string): boolean {
  return chancesOf(judged, id).some(({ result }) => 'scored' in result || FAULTS.includes(result.category));
}

function chancesOf(judged: readonly Judged[], id: string): Judged[] {
  return judged.filter(({ chance }) => chance?.changes.some((change) => change.id === id));
}

function hasRunsLeft({ method }: MeasureContext, judged: readonly Judged[], noise: Noise): boolean {
  if (!method?.frugal || noise.deterministic) return true;
  const firsts = judged.filter(({ chance }) => !chance);
  const runs = firsts.flatMap(({ result }) => result.samples).filter(({ command }) => command === 'benchmark');
  return runs.length < firsts.length + FRUGAL_SPARE_RUNS;
}

/** The near misses that may each gain a little, best first, if they measured as a gain in sum. This proves nothing. */
function worthTryingTogether({ rules }: MeasureContext, { score }: ScoredCommit, misses: Lost[], noise: Noise): Lost[] {
  const sd = noise.deterministic ? 0 : pairSd(noise, score);
  const hopeful = misses
    .map((miss) => {
      const { estimates = [] } = miss;
      const pairs = sum(estimates.map((estimate) => estimate.pairs));
      const gain = sum(estimates.map((estimate) => estimate.gain * estimate.pairs)) / pairs;
      return { miss, gain, error: sd / Math.sqrt(pairs) };
    })
    .filter(({ gain, error }) => gain + error > 0)
    .sort((a, b) => b.gain - a.gain);
  const isWorthIt = hopeful.length > 1 && sum(hopeful.map(({ gain }) => gain)) > leastGain(rules, score);
  return isWorthIt ? hopeful.map(({ miss }) => miss) : [];
}

/** Merges the changes onto the tip, one after the other, and leaves out those that do not merge. */
async function mergeAll(
  tournament: Tournament,
  tip: ScoredCommit,
  { kind, changes }: SecondChance,
): Promise<{ commits: string[]; chance: SecondChance }> {
  const commits: string[] = [];
  const merged: SecondChance['changes'] = [];
  for (const change of changes) {
    const result = await tournament.stack(commits.at(-1) ?? tip.commit, change);
    if ('category' in result) continue;
    commits.push(result.commit);
    merged.push(change);
  }
  return { commits, chance: { kind, changes: merged } };
}

/** The candidates that no second chance kept. Each keeps its first rejection, with what was tried after that. */
export function losersOf(judged: readonly Judged[]): Loser[] {
  return firstLosses(judged).flatMap(({ result: first }) => {
    let loser = first;
    for (const { result, chance } of chancesOf(judged, first.id)) {
      if ('scored' in result) return [];
      if (!chance || result === UNMERGED) continue;
      const isFault = chance.kind === 'earlier' ? result.category === 'audit_failed' : FAULTS.includes(result.category);
      const why = `${loser.why}\n${describeChance(chance, first.id)} ${result.why}`;
      loser = { ...loser, why, category: isFault ? result.category : loser.category };
    }
    return [loser];
  });
}

function describeChance({ kind, changes }: SecondChance, id: string): string {
  if (kind === 'earlier') return 'What an earlier try had left was measured too.';
  if (kind === 'on_top') return "It was also tried on top of this round's winners.";
  return `It was also tried together with ${changes.flatMap((other) => (other.id === id ? [] : other.id)).join(' and ')}.`;
}
