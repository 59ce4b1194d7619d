// How often an edit is kept, on 12 tasks with a flaky agent: `npm run bench -- skill-evaluate [RUNS]`.
import { SCENARIOS, simulate } from './skill-evaluate/simulate.js';
import { PROPOSERS, repeatRate } from './skill-evaluate/steering.js';

const runs = Number(process.argv[2] ?? 4000);
const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

console.log(
  `${runs} seeded runs each. "Mean went up" looks at 3 trials a side: 72 calls for one edit, 180 for four.\n`,
);
console.log('| Edit | Kept | Target | Kept by "mean went up" | Calls | Interval covers |\n|---|---|---|---|---|---|');
for (const scenario of SCENARIOS) {
  const { name, atMost, atLeast, mostCalls } = scenario;
  const { kept, keptByMean, calls, covered } = await simulate(scenario, runs);
  const met = kept <= (atMost ?? 1) && kept >= (atLeast ?? 0);
  const isCheap = calls <= (mostCalls ?? calls);
  const target = atMost !== undefined ? `≤ ${100 * atMost}%` : atLeast !== undefined ? `≥ ${100 * atLeast}%` : '';
  const cells = [
    name,
    percent(kept),
    met ? target : `${target} MISSED`,
    percent(keptByMean),
    `${Math.round(calls)}${mostCalls ? ` (≤ ${mostCalls}${isCheap ? '' : ' MISSED'})` : ''}`,
    percent(covered),
  ];
  console.log(`| ${cells.join(' | ')} |`);
  if (!met || !isCheap) process.exitCode = 1;
}

console.log('\n| Proposer | Retries in a failed category, untraced | Traced | Target |\n|---|---|---|---|');
for (const [index, [name, propose]] of Object.entries(PROPOSERS).entries()) {
  const [untraced, traced] = [repeatRate(propose, false, runs), repeatRate(propose, true, runs)];
  // The second proposer often offers no other category, and then a category that has failed once is still tried.
  const missed = index === 0 && traced >= 0.05;
  console.log(
    `| ${name} | ${percent(untraced)} | ${percent(traced)} | ${index === 0 ? '< 5%' : ''}${missed ? ' MISSED' : ''} |`,
  );
  if (missed) process.exitCode = 1;
}
