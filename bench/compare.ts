// `pawl compare`'s verdict on real timings: `npm run bench -- compare [TIMES]`. Needs bash 5.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { git } from '../src/git/git.js';
import { findRepo } from '../src/git/repo.js';
import { type Comparison, compareCommits } from '../src/measure/compare.js';
import type { Bench, Runner } from '../src/measure/runner.js';
import { openScratchRunner } from '../src/measure/scratch-runner.js';
import { mean, median, standardDeviation } from '../src/stats/summary.js';
import { BENCH, RULES } from './verdict/machine.js';

const STEPS = 5000;
const times = Number(process.argv[2] ?? 100);
const bench: Bench = { ...BENCH, benchmark_command: 'bash work.sh', sandbox: 'auto' };

/** Commits a program that counts, and prints how many microseconds that took. */
async function commitProgram(folder: string, title: string, steps: number): Promise<string> {
  const now = `\${EPOCHREALTIME//[.,]/}`;
  const lines = [`# ${title}`, 'set -u', `start=${now}`, `for ((i = 0; i < ${steps}; i++)); do :; done`];
  writeFileSync(join(folder, 'work.sh'), [...lines, `echo $((${now} - start))\n`].join('\n'));
  await git(folder, ['add', '.']);
  await git(folder, ['commit', '-m', title]);
  return git(folder, ['rev-parse', 'HEAD']);
}

/** Compares two commits again and again, prints the tally, and returns the share of each verdict. */
async function tally(
  runner: Runner,
  title: string,
  a: string,
  b: string,
  count: number,
): Promise<Record<string, number>> {
  const results: Comparison[] = [];
  for (let seed = 0; seed < count; seed++)
    results.push(await compareCommits({ runner, bench, rules: RULES, seed }, a, b));
  const counts = ['better', 'worse', 'same', 'inconclusive'].map((name) => {
    return [name, results.filter(({ verdict }) => verdict === name).length] as const;
  });
  const noise = median(results.map(({ a: { samples } }) => standardDeviation(samples) / mean(samples)));
  const gain = median(results.map((result) => result.gain / result.a.score));
  console.log(`${title}, ${count} times: ${counts.map(([name, found]) => `${found} ${name}`).join(', ')}`);
  console.log(
    `  medians: ${median(results.map(({ pairs }) => pairs))} pairs, noise ${(100 * noise).toFixed(1)}%, gain ${(100 * gain).toFixed(1)}%`,
  );
  return Object.fromEntries(counts.map(([name, found]) => [name, found / count]));
}

const folder = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
await git(folder, ['init']);
const first = await commitProgram(folder, 'First', STEPS);
const twin = await commitProgram(folder, 'Twin', STEPS);
const slower = await commitProgram(folder, 'Slower', STEPS + STEPS / 10);
const runner = await openScratchRunner((await findRepo(folder)).repo, null);
try {
  const { better = 0 } = await tally(runner, 'Same behaviour', first, twin, times);
  const { worse = 0 } = await tally(runner, '10% more work', first, slower, Math.ceil(times / 5));
  const met = better <= 0.03 && worse >= 0.85;
  console.log(`Target: better at most 3% of the time, and the slowdown found at least 85%. ${met ? 'Met' : 'Missed'}.`);
  process.exitCode = met ? 0 : 1;
} finally {
  await runner.close();
  rmSync(folder, { recursive: true, force: true });
}
