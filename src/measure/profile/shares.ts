// Turns stacks into each function's share of the time.
import type { Collected } from './recordings.js';

export interface HotFunction {
  name: string;
  file: string;
  line: number;
  /** Its own time, with that of the libraries and built-ins that it calls, from 0 to 1 of all the program's samples. */
  share: number;
  /** The same, with the project's functions that it calls. */
  total_share?: number;
}

/**
 * The functions in the `own` files, the hottest first. Each sample is charged to the innermost of them on its stack.
 * The program is the processes that ran any of them, which leaves out npm, make and compilers.
 */
export function sharesOf({ frames, recordings }: Collected, own: ReadonlySet<string>): HotFunction[] {
  const times = frames.map((frame) => (own.has(frame.file) ? { frame, self: 0, total: 0 } : undefined));
  const processes = new Map<string, { hook: number; perf: number }>();
  for (const { pid, profiler, stacks } of recordings) {
    if (!stacks.some((stack) => stack.frames.some((index) => times[index]))) continue;
    const sampled = processes.get(pid) ?? { hook: 0, perf: 0 };
    processes.set(pid, sampled);
    for (const stack of stacks) {
      sampled[profiler] += stack.ms;
      for (const [depth, time] of stack.frames.flatMap((index) => times[index] ?? []).entries()) {
        time.total += stack.ms;
        if (depth === 0) time.self += stack.ms;
      }
    }
  }
  // Both profilers see an interpreter that runs the project's native code, and its time must count once.
  const whole = [...processes.values()].reduce((sum, { hook, perf }) => sum + Math.max(hook, perf), 0);
  const shareOf = (ms: number): number => Math.round((1000 * ms) / whole) / 1000;
  return times
    .flatMap((time) =>
      time?.self ? { ...time.frame, share: shareOf(time.self), total_share: shareOf(time.total) } : [],
    )
    .sort((a, b) => b.share - a.share);
}
