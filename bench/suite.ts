// The verdict on a simulated suite of 30 cases: `npm run bench -- suite [ROUNDS]`.
import { SUITE_CHANGES, simulateSuite } from './verdict/suite.js';

const rounds = Number(process.argv[2] ?? 1000);
const NOISES = [
  { common: 0.03, own: 0.03, spikes: 0 },
  { common: 0.1, own: 0.05, spikes: 0 },
  { common: 0.25, own: 0.1, spikes: 0.02 },
];

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
console.log(
  '| Noise: common, own, spikes | Useless merged | Runs | One case twice as fast | 20% better, one case tripled | All 5% faster |',
);
console.log('|---|---|---|---|---|---|');
let isMet = true;
for (const noise of NOISES) {
  const useless = await simulateSuite(noise, SUITE_CHANGES.useless, rounds);
  const one = await simulateSuite(noise, SUITE_CHANGES.oneCaseTwiceAsFast, rounds);
  const tripled = await simulateSuite(noise, SUITE_CHANGES.oneCaseTripled, rounds);
  const all = await simulateSuite(noise, SUITE_CHANGES.allFivePercentFaster, rounds);
  const cells = [
    percent(useless.anyKept),
    useless.runs.toFixed(0),
    ...[one, tripled, all].map(({ kept }) => percent(kept)),
  ];
  console.log(
    `| ${Object.values(noise)
      .map((share) => `${100 * share}%`)
      .join(', ')} | ${cells.join(' | ')} |`,
  );
  isMet &&= useless.anyKept <= 0.02 && one.kept >= 0.9 && tripled.kept <= 0.02;
}
console.log(`Targets: at most 2%, at least 90% and at most 2%. ${isMet ? 'Met' : 'Missed'}.`);
process.exitCode = isMet ? 0 : 1;
