// A probe is a shell script, written by an auditor, that is meant to print different things for two versions.
import type { Repo } from '../../git/git.js';
import { shellQuote } from '../../system/text.js';
import type { Bench, Printed } from '../runner.js';
import type { FailedSample } from '../verdict/pairs.js';
import { describeFailure } from '../verdict/rejections.js';
import type { MeasureContext } from '../verdict/types.js';
import { nothingToCompare, runForOutputs } from './compare-outputs.js';
import { differenceBetween } from './difference.js';
import { harmlesslyEdited } from './harmless-edit.js';

export const PROBE_SECONDS = 60;
/** Linux allows a command line 128 KiB. */
const LONGEST_PROBE = 20_000;
/** Every run of a probe has this seed, so that a kept one goes on testing the input that showed the difference. */
export const PROBE_SEED = 1;
const REPEATS = 3;

/** Calls that read a clock, in the shell and in common languages. */
const CLOCK =
  /\bdate\b[^\n|;]*%[sN]|\$\{?(SECONDS|EPOCH(REALTIME|SECONDS))\b|(^|[;&|({]|\/bin\/)\s*time\s+[-\w./]|\b(Date\.now|performance\.now|new Date|cpuUsage|time\.time|time\.Now|Instant::now|nanoTime|currentTimeMillis|clock)\(\)|\b(hrtime|perf_counter|process_time|time\.monotonic|timeit|clock_gettime|gettimeofday|\w+_clock::now|os\.clock)/m;

/** The context in which the probe runs as the output command. */
export function probeContext(context: MeasureContext, script: string): MeasureContext {
  const same_output_command = /^#!.*\bbash\b/.test(script) ? `exec bash -c ${shellQuote(script)}` : script;

  return { ...context, bench: { ...context.bench, same_output_command, probe_timeout_s: PROBE_SECONDS } };
}

export function probeFault(script: string): string | undefined {
  if (script.trim() === '') return 'It is empty.';
  if (script.includes('\0')) return 'It holds a NUL character.';
  return script.length > LONGEST_PROBE ? `It is longer than ${LONGEST_PROBE} characters.` : undefined;
}

interface NewProbe {
  repo: Repo;
  script: string;
  before: string;
  after: string;
  /** Whether the benchmark's score varies between runs, as a timing does. */
  noisy: boolean;
}

/** `discarded` says why the probe proves nothing. `keep` is false if it could not be shown to be safe for later work. */
type ProbeResult = { discarded: string } | { difference: string; keep: boolean };

type ProbeRun = Printed | FailedSample;

type RunProbe = (...commits: [string, string]) => Promise<[ProbeRun, ProbeRun]>;

/** Decides whether a new probe shows a real difference in what two commits do. It is `unjudged` if the machine failed. */
export async function tryProbe(context: MeasureContext, probe: NewProbe): Promise<ProbeResult | { unjudged: string }> {
  const fault = probeFault(probe.script);
  if (fault) return { discarded: fault };
  let unjudged: string | undefined;
  const result = await judgeProbe(context, probe, async (...commits) => {
    const runs = await runForOutputs(probeContext(context, probe.script), commits, PROBE_SEED);
    for (const run of runs) if ('failure' in run && run.failure === 'infrastructure') unjudged ??= run.message;
    return runs as [ProbeRun, ProbeRun];
  });
  return unjudged === undefined ? result : { unjudged };
}

async function judgeProbe(context: MeasureContext, probe: NewProbe, run: RunProbe): Promise<ProbeResult> {
  const { repo, before, after } = probe;
  const differ = (one: ProbeRun, other: ProbeRun): string | undefined => {
    if ('failure' in other) return 'failure' in one && one.failure === other.failure ? undefined : other.message;
    return 'failure' in one ? one.message : differenceBetween(one, other, context.rules.output_tolerance);
  };

  const began = performance.now();
  const [old, now] = await run(before, after);
  const seconds = (performance.now() - began) / 1000;
  if ('failure' in old) return { discarded: `It did not run on the earlier version. ${describeFailure(old)}` };
  const difference = differ(old, now);
  if (!difference) return { discarded: `It showed no difference. ${nothingToCompare(old) ?? ''}`.trim() };
  if (dependsOnTiming(probe, context.bench, seconds)) return { discarded: 'It depends on timing.' };
  for (let repeat = 1; repeat < REPEATS; repeat++) {
    const [oldAgain, nowAgain] = await run(before, after);
    if (differ(old, oldAgain) || !differ(oldAgain, nowAgain))
      return { discarded: 'Its result did not repeat, so it depends on timing or chance.' };
  }
  // The change itself may have made the output vary. An edit can then show nothing on that side.
  const [first, second] = await run(after, after);
  const sides = [
    { commit: before, other: after },
    ...(differ(first, second) ? [] : [{ commit: after, other: before }]),
  ];
  let keep = true;
  for (const { commit, other } of sides) {
    const [plain, edited] = await run(commit, await harmlesslyEdited(repo, commit, other));
    if ('failure' in edited && !('failure' in plain)) keep = false;
    else if (differ(plain, edited))
      return { discarded: 'It reads the source and does not only run it: added comments and blank lines change it.' };
  }
  return { difference, keep };
}

/**
 * A script that prints "fast" or "slow" repeats perfectly, and would reject every later gain. So its text is checked too.
 * `seconds` is how long both versions took, which shows whether a `timeout` in it can have expired.
 */
function dependsOnTiming({ script, noisy }: NewProbe, bench: Bench, seconds: number): boolean {
  const code = script.replace(/^#.*/gm, '');
  const limits = [...code.matchAll(/\btimeout\s+(?:-\S+\s+(?:[A-Z]+\s+)?)*([\d.]+)s?\s/g)];
  // A command that pawl itself times prints no timing, and is often the very program to probe.
  const printsTiming = noisy && !['time', 'cpu'].includes(bench.benchmark_format);
  return (
    CLOCK.test(code) ||
    limits.some(([, limit]) => Number(limit) <= seconds) ||
    (printsTiming && code.includes(bench.benchmark_command))
  );
}
