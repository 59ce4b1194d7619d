// How often the verdict is wrong, and what it costs, on simulated noise: `npm run bench -- verdict [LOOPS]`.
import { CLOCKS, type Clock, SIGMA } from './verdict/machine.js';
import { average, bestSoFarRule, type Played, pawlRule, type Scenario, simulate } from './verdict/simulation.js';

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
  ...['True gain', 'Kept', 'Runs in the round', 'Mean reported gain', 'Interval holds the true gain'],
);
for (const gain of [1, 2, 4, 8]) {
  const played = await simulate(pawlRule, { ...scenarioOf({ clock: CLOCKS.gaussian }, gain), rounds: 4 });
  const kept = played.filter((round) => round.gainKept);
  const holds = ({ estimate }: Played): boolean =>
    estimate !== undefined && estimate.interval[0] <= gain * SIGMA && gain * SIGMA <= estimate.interval[1];
  line(
    `${gain} sigma`,
    percent(kept.length / played.length),
    average(played, (round) => round.runs).toFixed(1),
    `${average(kept, (round) => (round.estimate?.gain ?? Number.NaN) / SIGMA).toFixed(2)} sigma`,
    percent(average(kept, holds)),
  );
}

console.log(missed.length > 0 ? `\nTarget missed: ${missed.join('; ')}.` : '\nEvery target is met.');
process.exitCode = missed.length > 0 ? 1 : 0;
