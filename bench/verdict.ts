// How often the verdict is wrong, and what it costs, on simulated noise: `npm run bench -- verdict [LOOPS]`.
import type { VerdictRules } from '../src/measure/verdict/types.js';
import { gaussian } from '../src/stats/random.js';
import { detectableGain } from '../src/stats/sequential.js';
import { CLOCKS, type Clock, LEVEL, SIGMA } from './verdict/machine.js';
import {
  average,
  bestSoFarRule,
  type Played,
  pawlRule,
  pawlRuleWith,
  type Scenario,
  simulate,
} from './verdict/simulation.js';

interface Row {
  name: string;
  clock: Clock;
  slowness?: number[];
  candidates?: number;
  target: { merged: number; kept: number; runs: number };
}

const PLAIN = { merged: 0.02, kept: 0.85, runs: 24 };
const HARD = { merged: 0.03, kept: 0.7, runs: 26 };
const SPREAD = { merged: 0.02, kept: 0.7, runs: Number.POSITIVE_INFINITY };

const ROWS: Row[] = [
  { name: 'Gaussian', clock: CLOCKS.gaussian, target: PLAIN },
  { name: 'Drifting', clock: CLOCKS.drifting, target: PLAIN },
  { name: '5% spikes of 10 sigma', clock: CLOCKS.spikes, target: HARD },
  { name: 'Skewed', clock: CLOCKS.skewed, target: HARD },
  { name: 'Timer with ticks of 2 sigma', clock: CLOCKS.coarse, target: HARD },
  // Half a tick is too little for 15 pairs to prove. This row is here for the false merges.
  { name: 'Timer with ticks of 4 sigma', clock: CLOCKS.veryCoarse, target: { ...HARD, kept: 0 } },
  { name: 'None', clock: CLOCKS.none, target: { merged: 0, kept: 1, runs: 3 } },
  { name: 'Gaussian, 4 workers, one twice as slow', clock: CLOCKS.gaussian, slowness: [1, 1, 1, 2], target: SPREAD },
  { name: 'The same with 8 candidates', clock: CLOCKS.gaussian, slowness: [1, 1, 1, 2], candidates: 8, target: SPREAD },
];

const loops = Number(process.argv[2] ?? 500);
const ROUNDS = 10;
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
const line = (...cells: string[]): void => console.log(`| ${cells.join(' | ')} |`);

function heading(title: string, ...cells: string[]): void {
  console.log(`\n${title}\n`);
  line(...cells);
  line(...cells.map(() => '---'));
}

function scenarioOf({ clock, slowness = [1], candidates = 3 }: Omit<Row, 'name' | 'target'>, gain: number): Scenario {
  return { clock, slowness, candidates, gain, loops, rounds: ROUNDS };
}

function ratesOf(useless: readonly Played[], gaining: readonly Played[]): Row['target'] {
  return {
    merged: average(useless, (round) => round.uselessMerged),
    kept: average(gaining, (round) => round.gainKept),
    runs: average(useless, (round) => round.runs),
  };
}

const show = ({ merged, kept, runs }: Row['target']): string =>
  `${percent(merged)} / ${percent(kept)} / ${runs.toFixed(1)}`;
const firstRounds = (played: readonly Played[]): Played[] => played.filter(({ round }) => round === 1);

heading(
  `${loops} loops of ${ROUNDS} rounds. Each cell: useless change merged / 2-sigma gain kept / runs in a useless round.`,
  ...['Noise', 'pawl', 'pawl, first round only', 'Single run', 'Re-run once'],
);
const missed: string[] = [];
for (const row of ROWS) {
  const cells: string[] = [];
  for (const rule of [pawlRule, bestSoFarRule(0), bestSoFarRule(1)]) {
    const useless = await simulate(rule, scenarioOf(row, 0));
    const gaining = await simulate(rule, scenarioOf(row, 2));
    const rates = ratesOf(useless, gaining);
    cells.push(show(rates));
    if (rule !== pawlRule) continue;
    cells.push(show(ratesOf(firstRounds(useless), firstRounds(gaining))));
    const { merged, kept, runs } = row.target;
    if (rates.merged > merged || rates.kept < kept || rates.runs > runs) missed.push(row.name);
  }
  line(row.name, ...cells);
}

heading(
  'Gaussian noise, by the size of the one real gain.',
  ...[
    'True gain',
    'Kept',
    'Useless change merged too',
    'Runs in the round',
    'Mean reported gain',
    'Interval holds the true gain',
  ],
);
for (const gain of [1, 2, 4, 8]) {
  const played = await simulate(pawlRule, { ...scenarioOf({ clock: CLOCKS.gaussian }, gain), rounds: 4 });
  const kept = played.filter((round) => round.gainKept);
  const holds = ({ estimate }: Played): boolean =>
    estimate !== undefined && estimate.interval[0] <= gain * SIGMA && gain * SIGMA <= estimate.interval[1];
  line(
    `${gain} sigma`,
    percent(kept.length / played.length),
    percent(average(played, (round) => round.uselessMerged)),
    average(played, (round) => round.runs).toFixed(1),
    `${average(kept, (round) => (round.estimate?.gain ?? Number.NaN) / SIGMA).toFixed(2)} sigma`,
    percent(average(kept, holds)),
  );
}

heading(
  'Gaussian noise, and three candidates that each gain a little.',
  'Gain of each',
  'Changes kept',
  'Runs in the round',
);
for (const gain of [0.5, 0.75, 1]) {
  const scenario = { ...scenarioOf({ clock: CLOCKS.gaussian }, gain), everyOne: true, rounds: 4 };
  const played = await simulate(pawlRule, scenario);
  const runs = average(played, (round) => round.runs);
  line(`${gain} sigma`, percent(average(played, (round) => round.merged) / 3), runs.toFixed(1));
}

heading(
  'Other settings, with Gaussian noise.',
  ...['Settings', 'Useless change merged', 'Runs in a useless round', 'Gain', 'Kept', 'Runs in its round'],
);
const detectable = (pairs: number): number => Math.SQRT2 * detectableGain(1, pairs);
const SETTINGS: { rules: Partial<VerdictRules>; gain: number; target: Row['target'] & { winning?: number } }[] = [
  { rules: { measuring: 'frugal' }, gain: 4, target: { merged: 0.03, kept: 0.9, runs: 6, winning: 10 } },
  { rules: { max_pairs: 60 }, gain: detectable(60), target: { ...SPREAD, kept: 0.85 } },
  { rules: { max_pairs: 100 }, gain: detectable(100), target: { ...SPREAD, kept: 0.85 } },
];
for (const { rules, gain, target } of SETTINGS) {
  const play = (size: number): Promise<Played[]> =>
    simulate(pawlRuleWith(rules), {
      ...scenarioOf({ clock: CLOCKS.gaussian }, size),
      loops: rules.max_pairs ? loops / 5 : loops,
    });
  const [useless, gaining] = [await play(0), await play(gain)];
  for (const [when, pick] of [
    ['', (all: Played[]) => all],
    [', first round only', firstRounds],
  ] as const) {
    if (when && !rules.measuring) continue;
    const { merged, kept, runs } = ratesOf(pick(useless), pick(gaining));
    const winning = average(pick(gaining), (round) => round.runs);
    const name = `${Object.entries(rules).flat().join(' ')}${when}`;
    line(name, percent(merged), runs.toFixed(1), `${gain.toFixed(1)} sigma`, percent(kept), winning.toFixed(1));
    if (merged > target.merged || kept < target.kept || runs > target.runs || winning > (target.winning ?? winning))
      missed.push(name);
  }
}

heading('A change that is 3% faster in nine runs of ten, and 50% slower in the tenth.', 'max_pairs', 'Kept');
for (const max_pairs of [15, 60]) {
  const clock: Clock = (random) => (truth) =>
    truth * (truth < LEVEL && random() < 0.1 ? 1.5 / 0.97 : 1) + SIGMA * gaussian(random);
  const played = await simulate(pawlRuleWith({ max_pairs }), {
    ...scenarioOf({ clock }, (0.03 * LEVEL) / SIGMA),
    rounds: 1,
  });
  line(String(max_pairs), percent(average(played, (round) => round.gainKept)));
}

heading(
  'A time, on a machine that jumps between two speeds. The change is 20% faster.',
  'Kept',
  'Interval holds the true ratio',
);
const twoSpeeds = await simulate(pawlRuleWith({ max_pairs: 30 }, true), {
  ...scenarioOf({ clock: CLOCKS.twoSpeeds }, (0.2 * LEVEL) / SIGMA),
  rounds: 1,
});
const proven = twoSpeeds.filter((round) => round.gainKept);
const covers = ({ estimate }: Played): boolean => {
  const [low = 1, high = 1] = estimate?.ratio_interval ?? [];
  return low <= 0.8 && high >= 0.8;
};
line(percent(proven.length / twoSpeeds.length), percent(average(proven, covers)));

console.log(missed.length > 0 ? `\nTarget missed: ${missed.join('; ')}.` : '\nEvery target is met.');
process.exitCode = missed.length > 0 ? 1 : 0;
