// Real Redis and real workers: `npm run bench -- workers [speed | idle | slow [ROUNDS]]`. Needs redis-server.
import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { git } from '../src/git/git.js';
import { findRepo } from '../src/git/repo.js';
import type { MeasureEvent, Runner } from '../src/measure/runner.js';
import { openQueueRunner } from '../src/remote/coordinator/queue-runner.js';
import { RULES } from './verdict/machine.js';
import { benchOf, freePort, startRedis } from './workers/fleet.js';
import { prepareRounds, startFleet, withPart } from './workers/trial.js';

const [only, rounds = '500'] = process.argv.slice(2);
if (only && !['speed', 'idle', 'slow'].includes(only)) throw new Error(`Give speed, idle or slow, not ${only}.`);
const DATA_BYTES = 5 * 2 ** 20;

/**
 * A time of 200 with a standard deviation of 2, less the gains in parts/, times the worker's slowness. The noise
 * follows from the seed and the parts, so the two sides of a pair differ, and each set of workers gets the same noise.
 */
const SCORE = `awk '{ gain += $1; salt += $2 } END {
  srand((ENVIRON["PAWL_SEED"] + salt * 7919) % 2147483647)
  for (i = 0; i < 12; i++) noise += rand()
  print ENVIRON["SLOWNESS"] * (200 - gain + 2 * (noise - 6)) }' parts/*`;

const scratch = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
process.env.XDG_CACHE_HOME = join(scratch, 'cache');
process.env.PAWL_QUEUE_SECRET = randomBytes(32).toString('hex');
const top = join(scratch, 'repo');
mkdirSync(join(top, 'parts'), { recursive: true });
writeFileSync(join(top, 'parts/start'), '0 0\n');
writeFileSync(join(top, 'data'), randomBytes(DATA_BYTES));
for (const command of ['init -q', 'add -A', 'commit -qm Start']) await git(top, command.split(' '));
const { repo } = await findRepo(top);
const start = await git(top, ['rev-parse', 'HEAD']);
const port = await freePort();
const url = `redis://127.0.0.1:${port}`;

function report(what: string, figure: string, target: string, met: boolean): void {
  console.log(`${met ? 'ok    ' : 'MISSED'} ${what}: ${figure} (target: ${target})`);
  if (!met) process.exitCode = 1;
}

async function withFleet<T>(
  slowness: number[],
  work: (runner: Runner) => Promise<T>,
): Promise<T & { bytes: number[][] }> {
  const fleet = await startFleet(url, mkdtempSync(join(scratch, 'workers-')), slowness);
  const runner = await openQueueRunner({ repo, url });
  try {
    return { ...(await work(runner)), bytes: fleet.bytes };
  } finally {
    await runner.close();
    await fleet.stop();
  }
}

/** Eight entrants, one of which gains 5%. The guard and each run wait for two seconds. */
async function timeRound(runner: Runner): Promise<{ screening: number; round: number; winners: string }> {
  const began = new Map<string, number>();
  const onEvent = (event: MeasureEvent): void => {
    if (event.type === 'measuring' && !began.has(event.phase)) began.set(event.phase, performance.now());
  };
  const bench = benchOf(`sleep 2; ${SCORE}`, { guard_command: 'sleep 2' });
  const play = await prepareRounds(repo, { runner, bench, rules: RULES, seed: 1, onEvent }, start);
  const entrants = [1, 2, 3, 4, 5, 6, 7, 8].map((n) => withPart(repo, start, `e${n}`, `${n === 3 ? 10 : 0} ${n}`));
  const { winners } = await play(await Promise.all(entrants), 2);
  const since = (phase: string): number => (performance.now() - (began.get(phase) ?? Number.NaN)) / 1000;
  return {
    screening: since('screen') - since('confirm'),
    round: since('guard'),
    winners: winners.map(({ id }) => id).join(),
  };
}

async function speed(): Promise<void> {
  const one = await withFleet([1], timeRound);
  const four = await withFleet([1, 1, 1, 1], timeRound);
  for (const [phase, target] of [['screening', 3.2] as const, ['round', 2] as const]) {
    const ratio = one[phase] / four[phase];
    const figure = `${one[phase].toFixed(1)} s and ${four[phase].toFixed(1)} s, ${ratio.toFixed(2)} times`;
    report(`${phase}, 1 and 4 workers`, figure, `at least ${target}`, ratio >= target);
  }
  report('winners', `${one.winners} and ${four.winners}`, 'e3 for both', one.winners === 'e3' && four.winners === 'e3');
  const first = Math.min(...four.bytes.map(([size = 0]) => size));
  const later = Math.max(...four.bytes.flatMap((sizes) => sizes.slice(1)));
  const figure = `${first} bytes for a worker's first job, at most ${later} for a later one`;
  report('bundles', figure, 'later ones under 2000', first > DATA_BYTES && later < 2000);
}

/** Three useless candidates a round. Each round has new seeds, so the same three commits serve throughout. */
async function slow(): Promise<void> {
  const { merged, machines } = await withFleet([1, 1, 1, 2], async (runner) => {
    const play = await prepareRounds(repo, { runner, bench: benchOf(SCORE), rules: RULES, seed: 1 }, start);
    const useless = await Promise.all([1, 2, 3].map((n) => withPart(repo, start, `u${n}`, `0 ${n}`)));
    const tally = { merged: 0, machines: new Map<unknown, number>() };
    for (let round = 0; round < Number(rounds); round++) {
      const { winners, losers } = await play(useless, 2 + round);
      if (winners.length > 0) tally.merged++;
      if (round % 25 === 24) console.error(`${tally.merged} of ${round + 1} rounds so far`);
      for (const sample of [...winners, ...losers].flatMap(({ samples }) => samples)) {
        if (!sample.ok) throw new Error(sample.message);
        tally.machines.set(sample.machine, (tally.machines.get(sample.machine) ?? 0) + 1);
      }
    }
    return tally;
  });
  const share = merged / Number(rounds);
  const figure = `${merged} of ${rounds} rounds, ${(100 * share).toFixed(1)}%; runs by worker: ${[...machines.values()]}`;
  report('useless merges, one of 4 workers twice as slow', figure, 'at most 2%', share <= 0.02 && machines.size === 4);
}

/** Redis's own count of the commands in two minutes, with those inside scripts, after one job has been measured. */
async function idleRate(workers: number): Promise<number> {
  const seconds = 120;
  const redis = new Redis(url);
  const count = async (): Promise<number> => Number((await redis.info()).match(/total_commands_processed:(\d+)/)?.[1]);
  const { rate } = await withFleet(Array(workers).fill(1), async (runner) => {
    await runner.run({ bench: benchOf('echo 1'), runs: [{ commit: start, command: 'benchmark', seed: 1 }] });
    await sleep(3000);
    const before = await count();
    await sleep(seconds * 1000);
    return { rate: ((await count()) - before - 1) / seconds };
  });
  redis.disconnect();
  return rate;
}

async function idle(): Promise<void> {
  const [one, three] = [await idleRate(1), await idleRate(3)];
  const worker = (three - one) / 2;
  const figure = `${worker.toFixed(2)} for each worker, ${(one - worker).toFixed(2)} for the loop`;
  report('commands a second while idle', figure, 'under 0.5 for each worker', worker < 0.5);
}

const stopRedis = await startRedis(port);
try {
  for (const [name, part] of Object.entries({ speed, idle, slow })) if (!only || only === name) await part();
} finally {
  await stopRedis();
  rmSync(scratch, { recursive: true, force: true });
}
