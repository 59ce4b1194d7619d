// The verdict on a simulated suite of 30 cases: `npm run bench -- suite [ROUNDS]`.
import { SUITE_CHANGES, type SuiteChange, simulateSuite } from './verdict/suite.js';

const rounds = Number(process.argv[2] ?? 1000);
const NOISES = [
  { common: 0.03, own: 0.03, spikes: 0 },
  { common: 0.1, own: 0.05, spikes: 0 },
  { common: 0.25, own: 0.1, spikes: 0.02 },
];

const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;
console.log(
  '| Measuring | Noise: common, own, spikes | Useless merged | Runs | One case twice as fast | 18 cases twice as fast | 20% better, one case tripled | All 5% faster |',
);
console.log('|---|---|---|---|---|---|---|---|');
let isMet = true;
for (const measuring of ['thorough', 'frugal'] as const) {
  for (const noise of NOISES) {
    const play = (change: SuiteChange) => simulateSuite(noise, change, rounds, { measuring });
    const useless = await play(SUITE_CHANGES.useless);
    const one = await play(SUITE_CHANGES.oneCaseTwiceAsFast);
    const most = await play(SUITE_CHANGES.mostCasesTwiceAsFast);
    const tripled = await play(SUITE_CHANGES.oneCaseTripled);
    const all = await play(SUITE_CHANGES.allFivePercentFaster);
    const cells = [
      measuring,
      Object.values(noise)
        .map((share) => `${100 * share}%`)
        .join(', '),
      percent(useless.anyKept),
      useless.runs.toFixed(0),
      ...[one, most, tripled, all].map(({ kept }) => percent(kept)),
    ];
    console.log(`| ${cells.join(' | ')} |`);
    isMet &&= useless.anyKept <= 0.02 && (measuring === 'frugal' || one.kept >= 0.9) && tripled.kept <= 0.02;
  }
}
console.log(`Targets: at most 2%, at least 90% when thorough, and at most 2%. ${isMet ? 'Met' : 'Missed'}.`);
process.exitCode = isMet ? 0 : 1;
