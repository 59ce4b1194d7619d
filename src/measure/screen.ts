import { mean } from '../stats/summary.js';
import { gainIn, type Reading, readPairs, surplusIn } from './estimate.js';
import { lossFromMishap, lossFromScores } from './losses.js';
import { learn, type Noise, pairSd } from './noise.js';
import {
  announce,
  block,
  type Entry,
  type Mishap,
  type Pair,
  pairUp,
  runAgainstRecord,
  runWithRetry,
  spread,
} from './pairs.js';
import type { Sample } from './runner.js';
import type { Loss, Referee, Standing } from './verdict.js';

/** What a first look showed. */
export interface Glance {
  entry: Entry;
  /** The pairs that it rests on. On an exact benchmark, `before` may be the incumbent's record and not a run. */
  pairs: Pair[];
  reading?: Reading;
  /** Absent for a candidate that is worth confirming. */
  loss?: Loss;
}

interface Look {
  entry: Entry;
  result: Pair[] | Mishap;
}

/** A cheap look at every entry, to choose and order those worth confirming. It proves nothing. */
export async function screen(
  referee: Referee,
  tip: Standing,
  known: Noise,
  entries: readonly Entry[],
  key: string,
): Promise<{ glances: Glance[]; noise: Noise }> {
  const { rules, runner } = referee;
  const blocks = known.deterministic ? 1 : 2;
  const look = runner.distributed ? lookApart : known.deterministic ? lookOnce : lookTogether;
  const looks = await look(referee, tip, entries, key, blocks);
  const measured = looks.flatMap(({ result }) => ('failed' in result ? [] : [result]));
  if (known.deterministic && measured.flat().some((pair) => pair.before.score !== tip.score)) {
    return screen(referee, tip, learn(known, [], []), entries, `${key}/again`);
  }
  let noise = known;
  for (const [index, pairs] of known.deterministic ? [] : measured.entries()) {
    const scores = index === 0 || runner.distributed ? pairs.map((pair) => pair.before.score) : [];
    const gains = pairs.map((pair) => gainIn(rules, pair));
    noise = learn(noise, scores, gains);
  }
  return { glances: looks.map((each) => judge(referee, tip, noise, each)), noise };
}

function judge(referee: Referee, tip: Standing, noise: Noise, { entry, result }: Look): Glance {
  const { rules } = referee;
  if ('failed' in result) return { entry, pairs: [], loss: lossFromMishap(result) };
  const sd = pairSd(noise, tip.score);
  // A pair far below the other may have been hit by a spike, so the candidate gets the benefit of the doubt.
  const best = Math.max(...result.map((pair) => surplusIn(rules, pair)));
  const pairs = result.filter((pair) => best <= 0 || surplusIn(rules, pair) >= Math.min(0, best - 3.5 * sd));
  const reading = readPairs(referee, pairs, tip);
  if (mean(pairs.map((pair) => surplusIn(rules, pair))) > 0) return { entry, pairs, reading };
  const stage = noise.deterministic ? 'exact' : 'screen';
  const loss = lossFromScores(rules, reading.estimate, stage, (2.5 * sd) / Math.sqrt(pairs.length));
  return { entry, pairs, reading, loss };
}

/** An exact benchmark on one machine: the incumbent's score is known, so only the candidates run. */
function lookOnce(referee: Referee, tip: Standing, entries: readonly Entry[], key: string): Promise<Look[]> {
  return spread(referee, entries, async (entry) => {
    announce(referee, { phase: 'screen', candidate: entry.id, done: entries.indexOf(entry), of: entries.length });
    return { entry, result: await runAgainstRecord(referee, tip, entry, key) };
  });
}

/** One machine: everyone shares the incumbent's runs, and a candidate that has failed does not run again. */
async function lookTogether(
  referee: Referee,
  tip: Standing,
  entries: readonly Entry[],
  key: string,
  blocks: number,
): Promise<Look[]> {
  const taken: Sample[] = [];
  const resultOf = (entry: Entry): Pair[] | Mishap => pairUp(taken, tip.commit, entry.commit);
  for (let index = 0; index < blocks; index++) {
    const running = entries.filter((entry) => !('failed' in resultOf(entry)));
    if (running.length === 0) break;
    announce(referee, { phase: 'screen', done: taken.length, of: blocks * (entries.length + 1) });
    const commits = [tip.commit, ...running.map((entry) => entry.commit)];
    const { samples, all } = await runWithRetry(referee, tip.commit, (attempt) =>
      block(referee, 'benchmark', commits, `${key}/${index}/${attempt}`),
    );
    taken.push(...samples);
    for (const entry of running)
      entry.samples.push(...all.filter((run) => [tip.commit, entry.commit].includes(run.commit)));
  }
  return entries.map((entry) => ({ entry, result: resultOf(entry) }));
}

/** Many machines: one job for each candidate, with runs of the incumbent of its own. */
function lookApart(
  referee: Referee,
  tip: Standing,
  entries: readonly Entry[],
  key: string,
  blocks: number,
): Promise<Look[]> {
  let done = 0;
  return spread(referee, entries, async (entry) => {
    announce(referee, { phase: 'screen', candidate: entry.id, done, of: 2 * blocks * entries.length });
    const { samples, all } = await runWithRetry(referee, tip.commit, (attempt) =>
      Array.from({ length: blocks }, (_, index) =>
        block(referee, 'benchmark', [tip.commit, entry.commit], `${key}/${index}/${attempt}`),
      ).flat(),
    );
    done += samples.length;
    entry.samples.push(...all);
    return { entry, result: pairUp(samples, tip.commit, entry.commit) };
  });
}
