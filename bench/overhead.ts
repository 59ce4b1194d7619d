// pawl's own time and memory, on a large repository and in a long run: `overhead [large | long [ROUNDS]]`.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { median } from '../src/stats/summary.js';
import { git, makeTopic, scratch, startPawl } from './overhead/scratch-repo.js';

function report(name: string, value: number, target: number, detail: string): void {
  console.log(`${name}: ${value.toFixed(2)} (target: at most ${target}). ${detail}`);
  if (!(value <= target)) process.exitCode = 1;
}

function milliseconds(work: () => unknown): number {
  const began = performance.now();
  work();
  return performance.now() - began;
}

/** The time from each round's start to the next one's, which includes drawing the chart, and the peak memory. */
async function play(top: string, rounds: number): Promise<{ times: number[]; megabytes: number }> {
  const child = startPawl(top, ['run', '--json', '--rounds', String(rounds + 1)]);
  const closed = once(child, 'close');
  child.stderr.pipe(process.stderr);
  const starts: number[] = [];
  let megabytes = 0;
  for await (const line of createInterface(child.stdout)) {
    const event = JSON.parse(line);
    if (event.type === 'round_finished' && !event.record.winner) throw new Error(`Nothing was merged: ${line}`);
    if (event.type !== 'round_started') continue;
    starts.push(performance.now());
    megabytes = Number(readFileSync(`/proc/${child.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)?.[1]) / 1024;
  }
  if ((await closed)[0] !== 0 || starts.length <= rounds) throw new Error('The run ended early.');
  return { times: starts.slice(1).map((start, at) => start - (starts[at] ?? 0)), megabytes };
}

async function large(sandbox: 'required' | 'off'): Promise<void> {
  const files = Array.from({ length: 20_000 }, (_, at) => [`folder-${at % 200}/${at}.txt`, `${at}\n`]);
  const installed = files.map(([path, text]) => [`node_modules/${path}`, text]);
  const all = Object.fromEntries([...files, ...installed, ['.gitignore', 'node_modules\n']]);
  const { top } = makeTopic({ check_benchmark: false, sandbox }, all);
  const paths = [1, 2, 3].map((number) => join(scratch, `plain-${number}`));
  const addAndRemove = (): void => {
    for (const path of paths) git(top, 'worktree', 'add', '-q', '--detach', path);
    for (const path of paths) git(top, 'worktree', 'remove', '--force', path);
  };
  const before = [1, 2].map(() => milliseconds(addAndRemove));
  const { times } = await play(top, 8);
  const plain = median([...before, ...[1, 2].map(() => milliseconds(addAndRemove))]);
  // The first rounds create the pool's worktrees.
  const round = median(times.slice(2));
  const detail = `${round.toFixed(0)} ms against ${plain.toFixed(0)} ms; the first round took ${times[0]?.toFixed(0)} ms.`;
  report(
    `A round on 20,000 files, sandbox ${sandbox} / adding and removing three worktrees`,
    round / plain,
    0.75,
    detail,
  );
}

async function long(rounds: number): Promise<void> {
  const { top } = makeTopic({ max_iterations: rounds + 100 });

  const { times, megabytes } = await play(top, rounds + 10);
  const around = (round: number): number => median(times.slice(round - 6, round + 5));
  const detail = `${around(rounds).toFixed(0)} ms against ${around(10).toFixed(0)} ms, medians of 11 rounds.`;
  report(`Round ${rounds} / round 10`, around(rounds) / around(10), 1.5, detail);
  report('Peak memory in MB', megabytes, 300, '');
}

const [part, rounds = '1000'] = process.argv.slice(2);
if (part !== 'long') for (const sandbox of ['required', 'off'] as const) await large(sandbox);
if (part !== 'large') await long(Number(rounds));
