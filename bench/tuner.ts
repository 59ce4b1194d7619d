// Compares the tuner with Optuna 4.8's TPE, each given 80 trials on the same problems and from the same first guess.
import { parseArgs } from 'node:util';
import { FAMILIES, instance } from './tuner/problems.js';
import { suggestionMs, tunerRound } from './tuner/round.js';
import { openTpe } from './tuner/tpe.js';

const TRIALS = 80;
/** The most that the tuner's median distance from the optimum may be, as a share of TPE's. */
const TARGETS = { smooth: 0.25, rugged: 1 };
const USAGE = `Usage: npm run bench -- tuner PYTHON [--seeds 20] [--only NAME]
PYTHON must have Optuna 4.8. To get one, run either of these, and pass /tmp/optuna/bin/python:
  micromamba create -y -p /tmp/optuna -c conda-forge optuna=4.8
  python3 -m venv /tmp/optuna && /tmp/optuna/bin/pip install 'optuna==4.8.*'`;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: 'string', default: '20' }, only: { type: 'string' } },
});
const seeds = Array.from({ length: Number(values.seeds) }, (_, index) => index + 1);
const families = FAMILIES.filter(({ name }) => name === (values.only ?? name));
const tpe = positionals[0] && seeds.length * families.length > 0 ? await openTpe(positionals[0]) : undefined;
if (!tpe?.version.startsWith('4.8.')) {
  console.error(tpe ? `That Python has Optuna ${tpe.version}.\n${USAGE}` : USAGE);
  process.exit(2);
}

function median(numbers: number[]): number {
  const sorted = numbers.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

const row = (...cells: string[]): void => console.log(cells.map((cell) => cell.padEnd(13)).join(''));

console.log(
  `Median distance from the optimum after ${TRIALS} trials, over ${seeds.length} seeds; Optuna ${tpe.version}`,
);
row('problem', 'kind', 'tuner', 'TPE', 'won-tied-lost', '');
for (const family of families) {
  const ours: number[] = [];
  const theirs: number[] = [];
  for (const seed of seeds) {
    const [mine, other] = [instance(family, seed), instance(family, seed)];
    ours.push(mine.regret(tunerRound(mine, seed, TRIALS)) ?? Number.POSITIVE_INFINITY);
    theirs.push(other.regret(await tpe.search(other, seed, TRIALS)) ?? Number.POSITIVE_INFINITY);
  }
  const signs = ours.map((regret, index) => Math.sign(regret - (theirs[index] ?? 0)));
  const tally = [-1, 0, 1].map((sign) => signs.filter((one) => one === sign).length).join('-');
  const met = median(ours) <= TARGETS[family.kind] * median(theirs);
  row(family.name, family.kind, median(ours).toPrecision(2), median(theirs).toPrecision(2), tally, met ? '' : 'MISSED');
  if (!met) process.exitCode = 1;
}
tpe.close();

for (const remembered of [0, 5000]) {
  console.log(
    `CPU time to choose a trial of 12 knobs, ${remembered} remembered: ${suggestionMs(remembered).toFixed(0)} ms`,
  );
}
