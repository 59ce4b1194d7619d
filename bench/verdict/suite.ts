import { takeBaseline } from '../../src/measure/baseline/baseline.js';
import type { Runner, Sample } from '../../src/measure/runner.js';
import { selectWinners } from '../../src/measure/verdict/select-winners.js';
import type { VerdictRules } from '../../src/measure/verdict/types.js';
import { deriveSeed, gaussian, type Random, seededRandom } from '../../src/stats/random.js';
import { mean } from '../../src/stats/summary.js';
import { BENCH, RULES } from './machine.js';

const CASES = Array.from({ length: 30 }, (_, index) => `case${index}`);

/** The standard deviations of a logarithm of time: for a whole run, and for each case on top of that. */
export interface SuiteNoise {
  common: number;
  own: number;
  /** The chance that a case takes 60% longer in one run. */
  spikes: number;
}

/** How a change multiplies the time of the case with this index. */
export type SuiteChange = (index: number) => number;

export const SUITE_CHANGES = {
  useless: () => 1,
  oneCaseTwiceAsFast: (index) => (index === 7 ? 0.5 : 1),
  mostCasesTwiceAsFast: (index) => (index < 18 ? 0.5 : 1),
  allFivePercentFaster: () => 0.95,
  /** The geometric mean is 20% better. */
  oneCaseTripled: (index) => (index === 7 ? 3 : (0.8 ** 30 / 3) ** (1 / 29)),
} satisfies Record<string, SuiteChange>;

function suiteRunner(random: Random, noise: SuiteNoise, change: SuiteChange): Runner & { runs: number } {
  return {
    runs: 0,
    distributed: false,
    width: async () => 1,
    close: async () => {},
    async run({ runs }): Promise<Sample[]> {
      this.runs += runs.length;
      return runs.map((run) => {
        const common = noise.common * gaussian(random);
        const logs = CASES.map((_, index) => {
          const truth = 1e-6 * (index + 1) * (run.commit.includes('changed') ? change(index) : 1);
          return Math.log(truth * (random() < noise.spikes ? 1.6 : 1)) + common + noise.own * gaussian(random);
        });
        const sub_scores = Object.fromEntries(CASES.map((name, index) => [name, Math.exp(logs[index] ?? 0)]));
        return { ...run, ok: true, score: Math.exp(mean(logs)), sub_scores, cases: CASES, unit: 's', seconds: 1 };
      });
    },
  };
}

/**
 * Plays first rounds of three candidates, of which one has the change and two do nothing. Returns the share of rounds in
 * which the change was kept, the share in which anything was, and the mean number of runs.
 */
export async function simulateSuite(
  noise: SuiteNoise,
  change: SuiteChange,
  rounds: number,
  rules: Partial<VerdictRules> = {},
): Promise<{ kept: number; anyKept: number; runs: number }> {
  const totals = { kept: 0, anyKept: 0, runs: 0 };
  for (let seed = 0; seed < rounds; seed++) {
    const runner = suiteRunner(seededRandom(deriveSeed('suite', seed)), noise, change);
    const given = { runner, bench: { ...BENCH, benchmark_format: 'go' as const }, rules: { ...RULES, ...rules }, seed };
    const baseline = await takeBaseline(given, 'tip');
    if ('failed' in baseline) throw new Error(baseline.failed.message);
    runner.runs = 0;
    const { winners } = await selectWinners(
      { ...given, method: baseline.method },
      {
        incumbent: baseline.scored,
        baseline: baseline.scored,
        noise: baseline.noise,
        candidates: ['changed', 'b', 'c'].map((id) => ({ id, commit: id })),
        stack: async (tip, { id }) => ({ commit: `${tip}+${id}` }),
        checkOutputs: async () => undefined,
        veto: async () => undefined,
      },
    );
    totals.kept += Number(winners.some(({ id }) => id === 'changed'));
    totals.anyKept += Number(winners.length > 0);
    totals.runs += runner.runs;
  }
  return { kept: totals.kept / rounds, anyKept: totals.anyKept / rounds, runs: totals.runs / rounds };
}
