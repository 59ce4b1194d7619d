import { type Evidence, isHopeless, provesGain, repeatsToRuleOutLuck } from '../stats/sequential.js';
import { evidenceOf, gainIn, isExact, leastGain, type Reading, readPairs, surplusIn, tickOf } from './estimate.js';
import { inconclusive, lossFromMishap, lossFromScores } from './losses.js';
import { learn, type Noise, pairSd } from './noise.js';
import { announce, type Mishap, type Pair, type Series, takePairs } from './pairs.js';
import { type Entry, runAgainstRecord } from './screen.js';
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
  const pairs = await repeat(referee, duel, noise);
  if ('failed' in pairs) return { noise, loss: lossFromMishap(pairs) };
  if (isExact([...duel.screened, ...pairs])) {
    const reading = readPairs(referee, pairs, duel.tip);
    const repeats = noise.repeats + pairs.length * (needsPairs(referee, noise) ? 2 : 1);
    return { noise: { ...noise, repeats }, reading, pairs };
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

function needsPairs({ runner, rules }: Referee, noise: Noise): boolean {
  return runner.distributed || noise.repeats < TRUSTED_REPEATS || Object.keys(rules.guard_metrics).length > 0;
}

function seriesOf({ tip, entry }: Duel, name: string): Series {
  const { id, commit, samples } = entry;
  return { key: `${name}/${id}`, before: tip.commit, after: commit, command: 'benchmark', candidate: id, log: samples };
}

/** Repeats an exact result with new seeds, until luck is ruled out or a run disagrees. */
async function repeat(referee: Referee, duel: Duel, noise: Noise): Promise<Pair[] | Mishap> {
  const { rules } = referee;
  const { tip, entry, screened } = duel;
  const wanted = Math.max(
    Math.ceil((TRUSTED_REPEATS - noise.repeats) / 2),
    ...screened.map((pair) => repeatsToRuleOutLuck(gainIn(rules, pair), tickOf(screened))),
  );
  const needed = Math.min(wanted, rules.max_pairs);
  const enough = (pairs: readonly Pair[]): boolean => pairs.length >= needed || !isExact([...screened, ...pairs]);
  if (needsPairs(referee, noise)) return takePairs(referee, seriesOf(duel, 'repeat'), enough);
  const pairs: Pair[] = [];
  do {
    announce(referee, { phase: 'confirm', candidate: entry.id, done: pairs.length, of: needed });
    const fresh = await runAgainstRecord(referee, tip, entry, `repeat/${entry.id}/${pairs.length}`);
    if ('failed' in fresh) return fresh;
    pairs.push(...fresh);
  } while (!enough(pairs));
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

  const pairs = await takePairs(referee, seriesOf(duel, 'confirm'), (soFar) => {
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
