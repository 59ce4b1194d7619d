// `pawl compare`'s verdict on real timings: `npm run bench -- compare [TIMES]`. Needs bash 5.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { git } from '../src/git/git.js';
import { findRepo } from '../src/git/repo.js';
import { openTemporaryRunner } from '../src/measure/local/temporary-runner.js';
import type { Bench, Runner } from '../src/measure/runner.js';
import { type Comparison, compareCommits } from '../src/measure/verdict/compare.js';
import { mean, median, standardDeviation } from '../src/stats/summary.js';
import { BENCH, RULES } from './verdict/machine.js';

const times = Number(process.argv[2] ?? 100);
const bench: Bench = { ...BENCH, benchmark_command: 'bash work.sh', sandbox: 'auto' };

const NOW = `\${EPOCHREALTIME//[.,]/}`;
const timed = (steps: number, total: string): string =>
  `start=${NOW}; for ((i = 0; i < ${steps}; i++)); do :; done; ${total}=$((${total} + ${NOW} - start))`;

/** Programs that count, with `work` 1 or 1.1, and print how long that took. */
const PROGRAMS = {
  plain: (work: number): string => `${timed(Math.round(5000 * work), 'took')}; echo $took`,
  /** A shared machine's speed changes all the time. Alternating with a fixed loop cancels that. */
  calibrated: (work: number): string =>
    `for ((n = 0; n < 25; n++)); do ${timed(Math.round(200 * work), 'took')}; ${timed(200, 'fixed')}; done; echo $((10000 * took / fixed))`,
};

async function commitProgram(folder: string, title: string, program: string): Promise<string> {
  writeFileSync(join(folder, 'work.sh'), `# ${title}\n${program}\n`);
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
  rules = RULES,
): Promise<Record<string, number>> {
  const results: Comparison[] = [];
  for (let seed = 0; seed < count; seed++) results.push(await compareCommits({ runner, bench, rules, seed }, a, b));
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
const runner = await openTemporaryRunner((await findRepo(folder)).repo, null);

async function trial(name: keyof typeof PROGRAMS): Promise<{ better: number; worse: number }> {
  const first = await commitProgram(folder, 'First', PROGRAMS[name](1));
  const twin = await commitProgram(folder, 'Twin', PROGRAMS[name](1));
  const slower = await commitProgram(folder, 'Slower', PROGRAMS[name](1.1));
  const few = Math.ceil(times / 5);
  const { better = 0 } = await tally(runner, `${name}, same behaviour`, first, twin, times);
  const { worse = 0 } = await tally(runner, `${name}, 10% more work`, first, slower, few);
  if (worse < 0.85) await tally(runner, '  with max_pairs 100', first, slower, few, { ...RULES, max_pairs: 100 });
  return { better, worse };
}

try {
  // Plain timings can vary by more than the slowdown, so only their false gains have a target.
  const [plain, calibrated] = [await trial('plain'), await trial('calibrated')];
  const met = Math.max(plain.better, calibrated.better) <= 0.03 && calibrated.worse >= 0.85;
  console.log(`Target: better at most 3% of the time, and the slowdown found at least 85%. ${met ? 'Met' : 'Missed'}.`);
  process.exitCode = met ? 0 : 1;
} finally {
  await runner.close();
  rmSync(folder, { recursive: true, force: true });
}
