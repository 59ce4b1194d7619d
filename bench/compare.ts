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

const STEPS = 500;
const times = Number(process.argv[2] ?? 100);
const bench: Bench = { ...BENCH, benchmark_command: 'bash work.sh', sandbox: 'auto' };

/** Commits a program that counts `laps` times, and prints the microseconds of its fastest lap, as Python's timeit would. */
async function commitProgram(folder: string, title: string, steps: number, laps: number): Promise<string> {
  const now = `\${EPOCHREALTIME//[.,]/}`;
  const lap = `start=${now}; for ((i = 0; i < ${steps}; i++)); do :; done; took=$((${now} - start))`;
  const loop = `for ((n = 0; n < ${laps}; n++)); do ${lap}; best=$((n == 0 || took < best ? took : best)); done`;
  writeFileSync(join(folder, 'work.sh'), `# ${title}\n${loop}\necho $best\n`);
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
const runner = await openScratchRunner((await findRepo(folder)).repo, null);

async function trial(title: string, steps: number, laps: number): Promise<{ better: number; worse: number }> {
  const first = await commitProgram(folder, 'First', steps, laps);
  const twin = await commitProgram(folder, 'Twin', steps, laps);
  const slower = await commitProgram(folder, 'Slower', steps + steps / 10, laps);
  const { better = 0 } = await tally(runner, `${title}: same behaviour`, first, twin, times);
  const { worse = 0 } = await tally(runner, `${title}: 10% more work`, first, slower, Math.ceil(times / 5));
  return { better, worse };
}

try {
  const calm = await trial('Fastest of 60 laps', STEPS, 60);
  // On a shared machine one lap can vary by more than the slowdown, so only its false gains have a target.
  const rough = await trial('One long lap', 10 * STEPS, 1);
  const met = Math.max(calm.better, rough.better) <= 0.03 && calm.worse >= 0.85;
  console.log(`Target: better at most 3% of the time, and the slowdown found at least 85%. ${met ? 'Met' : 'Missed'}.`);
  process.exitCode = met ? 0 : 1;
} finally {
  await runner.close();
  rmSync(folder, { recursive: true, force: true });
}
