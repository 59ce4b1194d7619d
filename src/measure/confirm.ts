import { type Evidence, isHopeless, provesGain, repeatsToRuleOutLuck } from '../stats/sequential.js';
import { evidenceOf, gainIn, isExact, leastGain, type Reading, readPairs, surplusIn, tickOf } from './estimate.js';
import { inconclusive, lossFromMishap, lossFromScores } from './losses.js';
import { learn, type Noise, pairSd } from './noise.js';
import { announce, type Entry, type Mishap, type Pair, runAgainstRecord, seriesOf, takePairs } from './pairs.js';
import type { Loss, Referee, Standing } from './verdict.js';

/** Five equal baseline runs may be a coarse timer's luck. Until this many repeats, the incumbent keeps being re-run. */
const TRUSTED_REPEATS = 8;

/** One candidate against the tip. */
export interface Duel {
  tip: Standing;
  entry: Entry;
  /** The screening pairs that got it here, if it was screened against this tip. */
  screened: readonly Pair[];
  /** The accepted chance of confirming a change that does nothing. */
  risk: number;
}

export type Confirmation = { noise: Noise } & (
  | { loss: Loss; reading?: Reading }
  | { loss?: undefined; reading: Reading; pairs: Pair[] }
);

/** Decides on fresh runs whether the entry beats the tip. */
export async function confirm(referee: Referee, duel: Duel, noise: Noise): Promise<Confirmation> {
  if (!noise.deterministic) return confirmNoisy(referee, duel, noise);
  const plan = planRepeats(referee, duel, noise);
  const pairs = await repeat(referee, duel, plan);
  if ('failed' in pairs) return { noise, loss: lossFromMishap(pairs) };
  if (isExact([...duel.screened, ...pairs])) {
    const repeats = noise.repeats + plan.runs + plan.paired;
    return { noise: { ...noise, repeats }, reading: readPairs(referee, pairs, duel.tip), pairs };
  }
  const earlier = [...duel.screened, ...pairs];
  const gains = earlier.map((pair) => gainIn(referee.rules, pair));
  const result = await confirmNoisy(referee, { ...duel, screened: earlier }, learn(noise, [], gains));
  // Noise that a losing candidate brought leaves with it.
  const tipHeld = duel.entry.samples.every(
    (run) => !run.ok || run.commit !== duel.tip.commit || run.score === duel.tip.score,
  );
  return result.loss && tipHeld ? { ...result, noise } : result;
}

/** How many more runs of the candidate an exact gain takes, and how many of those need the tip run beside them. */
interface Repeats {
  runs: number;
  paired: number;
}

function planRepeats({ runner, rules }: Referee, { screened }: Duel, noise: Noise): Repeats {
  const forLuck = Math.max(...screened.map((pair) => repeatsToRuleOutLuck(gainIn(rules, pair), tickOf(screened))), 1);
  // A few ticks may also be a coarse timer on a machine that has calmed down since the tip last ran.
  const forTip = Math.max(Math.ceil((TRUSTED_REPEATS - noise.repeats) / 2), forLuck > 1 ? 1 : 0);
  const runs = Math.min(Math.max(forLuck, forTip), rules.max_pairs);
  const onlyPairs = runner.distributed || Object.keys(rules.guard_metrics).length > 0;
  return { runs, paired: onlyPairs ? runs : Math.min(forTip, runs) };
}

/** Repeats an exact result with new seeds, until the plan is done or a run disagrees. */
async function repeat(referee: Referee, duel: Duel, { runs, paired }: Repeats): Promise<Pair[] | Mishap> {
  const { tip, entry, screened } = duel;
  const disagree = (pairs: readonly Pair[]): boolean => !isExact([...screened, ...pairs]);
  const pairs = await takePairs(referee, { ...seriesOf('repeat', tip, entry), most: paired }, disagree);
  if ('failed' in pairs) return pairs;
  while (pairs.length < runs && !disagree(pairs)) {
    announce(referee, { phase: 'confirm', candidate: entry.id, done: pairs.length, of: runs });
    const fresh = await runAgainstRecord(referee, tip, entry, `repeat/${entry.id}/${pairs.length}`);
    if ('failed' in fresh) return fresh;
    pairs.push(...fresh);
  }
  return pairs;
}

async function confirmNoisy(referee: Referee, duel: Duel, known: Noise): Promise<Confirmation> {
  const { rules, runner } = referee;
  const plan = { risk: duel.risk, maxPairs: rules.max_pairs, expectedSd: pairSd(known, duel.tip.score) };
  const hints = duel.screened.map((pair) => surplusIn(rules, pair));
  const noiseAfter = (pairs: readonly Pair[]): Noise =>
    learn(
      known,
      runner.distributed ? [] : pairs.map((pair) => pair.before.score),
      pairs.map((pair) => gainIn(rules, pair)),
    );
  const weigh = (pairs: readonly Pair[]): Evidence =>
    evidenceOf(rules, pairs, hints, pairSd(noiseAfter(pairs), duel.tip.score));

  const pairs = await takePairs(referee, seriesOf('confirm', duel.tip, duel.entry), (soFar) => {
    const evidence = weigh(soFar);
    return provesGain(evidence, plan) || isHopeless(evidence, plan);
  });
  if ('failed' in pairs) return { noise: known, loss: lossFromMishap(pairs) };

  const noise = noiseAfter(pairs);
  const evidence = weigh(pairs);
  const reading = readPairs(referee, pairs, duel.tip, evidence.sd);
  const { estimate } = reading;
  const worthIt = estimate.gain > leastGain(rules, estimate.before);
  if (worthIt && provesGain(evidence, plan)) return { noise, reading, pairs };
  if (worthIt && !isHopeless(evidence, plan)) return { noise, reading, loss: inconclusive(estimate) };
  const doubt = estimate.interval[1] - estimate.gain;
  return { noise, reading, loss: lossFromScores(rules, estimate, 'confirm', doubt) };
}
