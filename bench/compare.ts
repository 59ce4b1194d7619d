// `pawl compare` with its defaults, on real timings: `npm run bench -- compare [idle|loaded] [TIMES]`.
// Needs Linux, Perl, bubblewrap, a C compiler and Python. `loaded` keeps every core busy with another process.
import { execFile, spawn } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { git } from '../src/git/git.js';
import type { Comparison } from '../src/measure/verdict/compare.js';
import { median } from '../src/stats/summary.js';
import { mapParallel } from '../src/system/parallel.js';
import { withTempFolder } from '../src/system/temp-folder.js';
import { PROGRAMS, type Program, type Version } from './compare/programs.js';

const isLoaded = process.argv[2] === 'loaded';
const times = Number(process.argv[3] ?? 8);

type Result = Comparison & { seconds: number };

function compareOften(program: Program, versions: Version[], count: number): Promise<Result[]> {
  return withTempFolder('pawl-bench-', async (folder) => {
    await git(folder, ['init']);
    for (const [index, version] of versions.entries()) {
      writeFileSync(join(folder, program.file), program.source(version));
      writeFileSync(join(folder, 'version'), String(index));
      await git(folder, ['add', '.']);
      await git(folder, ['commit', '-m', 'A version']);
    }
    const args = [
      resolve('dist/pawl.cjs'),
      'compare',
      'HEAD~1',
      'HEAD',
      ...program.flags,
      '--set',
      'sandbox=required',
      '--json',
    ];
    // A cache folder of its own keeps this pawl from waiting for the others.
    const env = { ...process.env, XDG_CACHE_HOME: `${folder}-cache` };
    const results: Result[] = [];
    while (results.length < count) {
      const began = performance.now();
      const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: folder, env });
      results.push({ ...JSON.parse(stdout), seconds: (performance.now() - began) / 1000 });
    }
    rmSync(env.XDG_CACHE_HOME, { recursive: true, force: true });
    return results;
  });
}

const countOf = (results: Result[], holds: (result: Result) => unknown): number => results.filter(holds).length;
const isBetter = ({ verdict }: Result): boolean => verdict === 'better';
const covers =
  (truth: number) =>
  ({ ratio_interval: ends }: Result): boolean =>
    ends !== null && ends[0] <= truth && truth <= ends[1];

async function row(
  title: string,
  program: Program,
  versions: Version[],
  count: number,
  truth?: number,
): Promise<Result[]> {
  const results = await compareOften(program, versions, count);
  const cells = [
    title,
    `${countOf(results, isBetter)} of ${count}`,
    countOf(results, ({ verdict }) => verdict === 'worse'),
    countOf(results, ({ pairing }) => pairing === 'together'),
    median(results.map(({ ratio }) => ratio ?? Number.NaN)).toFixed(3),
    truth === undefined ? '-' : countOf(results, covers(truth)),
    median(results.map(({ pairs }) => pairs)),
    median(results.map(({ seconds }) => seconds)).toFixed(0),
  ];
  console.log(`| ${cells.join(' | ')} |`);
  return results;
}

const load = Array.from({ length: isLoaded ? availableParallelism() : 0 }, () =>
  spawn(process.execPath, ['-e', 'while (process.ppid === Number(process.argv[1]));', String(process.pid)]),
);
try {
  console.log(
    '| Change | Better | Worse | Together | Ratio | Interval holds it | Pairs | Seconds |\n|---|---|---|---|---|---|---|---|',
  );
  const [gains, twins, traps]: [Result[], Result[], Result[]] = [[], [], []];
  const programs = Object.entries(PROGRAMS);
  for (const [name, program] of programs) {
    gains.push(...(await row(`${name}, 3% less work`, program, [{ work: 1 }, { work: 0.97 }], times, 0.97)));
  }
  const trap =
    (title: string, program: Program, ...versions: Version[]) =>
    async () =>
      traps.push(...(await row(title, program, versions, Math.ceil(times / 4))));
  const withoutGain = [
    ...programs.map(
      ([name, program]) =>
        async () =>
          twins.push(...(await row(`${name}, the same`, program, [{ work: 1 }, { work: 1 }], 2 * times + 1, 1))),
    ),
    ...programs.map(([name, program]) =>
      trap(`${name}, 10% less work and a sleep`, program, { work: 1 }, { work: 0.9, sleep: 0.2 }),
    ),
    trap('C, less work on one thread of two', PROGRAMS.C, { work: 1, beside: 1 }, { work: 1.5 }),
    trap('C, less work without its helper thread', PROGRAMS.C, { work: 1, beside: 0.25 }, { work: 1.15 }),
  ];
  // Under load, these run three at a time. That is quicker, and no easier for the verdict.
  await mapParallel(withoutGain, isLoaded ? programs.length : 1, (play) => play());

  const targets = {
    'the gain is proven 85% of the time': countOf(gains, isBetter) >= 0.85 * gains.length,
    'in a median of under a minute': median(gains.map(({ seconds }) => seconds)) < 60,
    'the same is better at most 3% of the time': countOf(twins, isBetter) <= 0.03 * twins.length,
    'a sleep or fewer threads is never better': countOf(traps, isBetter) === 0,
    'the interval holds 90% of the time':
      countOf(gains, covers(0.97)) + countOf(twins, covers(1)) >= 0.9 * (gains.length + twins.length),
  };
  for (const [target, isMet] of Object.entries(targets)) console.log(`${isMet ? 'Met' : 'Missed'}: ${target}.`);
  process.exitCode = Object.values(targets).every(Boolean) ? 0 : 1;
} finally {
  for (const child of load) child.kill();
}
