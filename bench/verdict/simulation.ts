import { takeBaseline } from '../../src/measure/baseline/baseline.js';
import type { Runner } from '../../src/measure/runner.js';
import { selectWinners } from '../../src/measure/verdict/select-winners.js';
import type { CandidateCommit, Estimate, MeasureContext, VerdictRules } from '../../src/measure/verdict/types.js';
import { deriveSeed, seededRandom } from '../../src/stats/random.js';
import { BENCH, type Clock, commitOf, LEVEL, RULES, SIGMA, simulatedRunner, truthOf } from './machine.js';

/** A way of deciding. It takes its baseline, and returns a function that plays one round. */
export type Rule = (runner: Runner, start: string, seed: number) => Promise<Round>;
type Round = (candidates: CandidateCommit[], round: number) => Promise<Merge[]>;

interface Merge {
  id: string;
  commit: string;
  estimate?: Estimate;
}

/** The product's own code, carrying its incumbent and its learnt noise from round to round as the loop does. */
export const pawlRule: Rule = (runner, start, seed) => startPawl({ runner, bench: BENCH, rules: RULES, seed }, start);

/** The same with other settings. With `timing`, the score is a time, whose gains are ratios. */
export function pawlRuleWith(rules: Partial<VerdictRules>, timing = false): Rule {
  const bench = timing ? { ...BENCH, primary_metric: 'ms' } : BENCH;
  return (runner, start, seed) => startPawl({ runner, bench, rules: { ...RULES, ...rules }, seed }, start);
}

async function startPawl(given: MeasureContext, start: string): Promise<Round> {
  const baseline = await takeBaseline(given, start);
  if ('failed' in baseline) throw new Error(baseline.failed.message);
  const context = { ...given, method: baseline.method };
  let { scored: incumbent, noise } = baseline;
  return async (candidates, round) => {
    const base = truthOf(incumbent.commit);
    const result = await selectWinners(
      { ...context, seed: deriveSeed(context.seed, round) },
      {
        incumbent,
        baseline: baseline.scored,
        noise,
        candidates,
        stack: async (tip, { id, commit }) => ({
          commit: commitOf(`${id}-stacked`, truthOf(tip) + truthOf(commit) - base),
        }),
        checkOutputs: async () => undefined,
        veto: async () => undefined,
      },
    );
    noise = result.noise;
    incumbent = result.winners.at(-1)?.scored ?? incumbent;
    return result.winners.flatMap(({ id, scored, estimate, secondChance }) =>
      (secondChance?.changes ?? [{ id }]).map((change) => ({ id: change.id, commit: scored.commit, estimate })),
    );
  };
}

/** Keeps the candidate whose one run beats the best score so far, if `reruns` more runs beat it too. */
export function bestSoFarRule(reruns: number): Rule {
  return async (runner, start) => {
    const measure = async (commit: string): Promise<number> => {
      const [sample] = await runner.run({ bench: BENCH, runs: [{ commit, command: 'benchmark', seed: 0 }] });
      return sample?.ok ? sample.score : Number.NaN;
    };
    let best = await measure(start);
    return async (candidates) => {
      const scores: number[] = [];
      for (const { commit } of candidates) scores.push(await measure(commit));
      let score = Math.min(...scores);
      const leader = candidates[scores.indexOf(score)];
      for (let run = 0; leader && run < reruns && score < best; run++) score = await measure(leader.commit);
      if (!leader || score >= best) return [];
      best = score;
      return [leader];
    };
  };
}

export interface Scenario {
  clock: Clock;
  /** How slow each worker is; one entry for a single machine. */
  slowness: readonly number[];
  /** The true gain of one of the candidates, in sigma. The others change nothing. */
  gain: number;
  /** Whether every candidate has that gain. */
  everyOne?: boolean;
  candidates: number;
  /** How many loops to run from a fresh baseline, and how many rounds each lasts. */
  loops: number;
  rounds: number;
}

export interface Played {
  round: number;
  runs: number;
  uselessMerged: boolean;
  gainKept: boolean;
  merged: number;
  /** What was reported of the gain, if it was kept. */
  estimate?: Estimate;
}

export async function simulate(rule: Rule, scenario: Scenario): Promise<Played[]> {
  const played: Played[] = [];
  for (let loop = 0; loop < scenario.loops; loop++) {
    const random = seededRandom(deriveSeed('machine', scenario.gain, loop));
    const runner = simulatedRunner(scenario.clock, random, scenario.slowness);
    let tip = commitOf('start', LEVEL);
    const play = await rule(runner, tip, deriveSeed('referee', scenario.gain, loop));
    for (let round = 1; round <= scenario.rounds; round++) {
      const real = scenario.gain > 0 ? Math.floor(random() * scenario.candidates) : -1;
      const candidates = Array.from({ length: scenario.candidates }, (_, index) => ({
        id: `c${index}`,
        commit: commitOf(
          `${round}-${index}`,
          truthOf(tip) - (index === real || scenario.everyOne ? scenario.gain * SIGMA : 0),
        ),
      }));
      const runsBefore = runner.runs;
      const merges = await play(candidates, round);
      tip = merges.at(-1)?.commit ?? tip;
      const kept = merges.find(({ id }) => id === `c${real}`);
      played.push({
        round,
        runs: runner.runs - runsBefore,
        uselessMerged: merges.some((merge) => merge !== kept),
        gainKept: kept !== undefined,
        merged: merges.length,
        estimate: kept?.estimate,
      });
    }
  }
  return played;
}

/** The mean of something over rounds; of a yes or no, its share. */
export function average(played: readonly Played[], read: (round: Played) => number | boolean): number {
  return played.reduce((total, round) => total + Number(read(round)), 0) / played.length;
}
