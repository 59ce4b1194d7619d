// Runs the output command, or a probe, on two commits, and finds where they differ.
import { deriveSeed } from '../../stats/random.js';
import { indent } from '../../system/text.js';
import type { Printed, Sample } from '../runner.js';
import { type FailedSample, runJob } from '../verdict/pairs.js';
import { describeFailure } from '../verdict/rejections.js';
import type { MeasureContext } from '../verdict/types.js';
import { differenceBetween } from './difference.js';

/** How many seeds the output command gets for each candidate. */
export const OUTPUT_SEEDS = 5;

export type OutputComparison =
  | { result: 'same' }
  | { result: 'changed'; seed: number; difference: string }
  /** The later commit could not be set up, or broke a seal. */
  | { result: 'failed'; sample: FailedSample }
  /** The earlier commit gives nothing that can be compared with. `fault` says why. */
  | { result: 'unusable'; fault: string };

export function outputSeeds({ seed }: MeasureContext, count = OUTPUT_SEEDS): number[] {
  return Array.from({ length: count }, (_, index) => deriveSeed(seed, 'outputs', index));
}

/** Runs `bench.same_output_command` once on each of these commits, in one job. */
export async function runForOutputs(
  context: MeasureContext,
  commits: readonly string[],
  seed: number,
): Promise<(Printed | FailedSample)[]> {
  const runs = commits.map((commit) => ({ commit, command: 'same_output' as const, seed }));
  const first = await runJob(context, runs);
  const machineFailed = first.some((sample) => !sample.ok && sample.failure === 'infrastructure');
  return (machineFailed ? await runJob(context, runs) : first).map(printedBy);
}

function printedBy(sample: Sample): Printed | FailedSample {
  if (!sample.ok) return sample;
  const message = 'The runner does not return what a command printed.';
  return sample.printed ?? { ...sample, ok: false, failure: 'infrastructure', message, output: '' };
}

/** Why a run cannot be compared with. Two versions that fail in the same way would otherwise seem to agree. */
export function nothingToCompare(run: Printed): string | undefined {
  if (run.code === 0 || run.stdout !== '') return undefined;
  return `It printed nothing, and exited with code ${run.code}.${run.stderr ? ` Its stderr ended:\n${indent(run.stderr)}` : ''}`;
}

/** Compares other commits with one reference, by `bench.same_output_command`. It runs each commit once for a seed. */
export class OutputComparer {
  private readonly ofReference = new Map<number, Printed | FailedSample>();
  private readonly results = new Map<string, OutputComparison>();

  constructor(
    private readonly context: MeasureContext,
    private readonly reference: string,
    private readonly seeds: readonly number[],
  ) {}

  hasCompared(commit: string): boolean {
    return this.results.has(commit);
  }

  async compare(commit: string): Promise<OutputComparison> {
    const result = this.results.get(commit) ?? (await this.compareOnAllSeeds(commit));
    this.results.set(commit, result);
    return result;
  }

  private async compareOnAllSeeds(commit: string): Promise<OutputComparison> {
    const faults: string[] = [];
    for (const seed of this.seeds) {
      const [before, after] = await this.runBoth(commit, seed);
      if (!before || !after) throw new Error('The runner returned too few samples.');
      if ('failure' in before) return { result: 'unusable', fault: describeFailure(before) };
      if ('failure' in after && !['timeout', 'oom'].includes(after.failure)) return { result: 'failed', sample: after };
      const difference =
        'failure' in after ? after.message : differenceBetween(before, after, this.context.rules.output_tolerance);
      if (difference) return (await this.instability(before, seed)) ?? { result: 'changed', seed, difference };
      faults.push(...[nothingToCompare(before) ?? []].flat());
    }
    const [fault] = faults;
    return fault && faults.length === this.seeds.length ? { result: 'unusable', fault } : { result: 'same' };
  }

  /** Machines may differ in what they print, so on workers the reference runs beside each commit. */
  private async runBoth(commit: string, seed: number): Promise<(Printed | FailedSample)[]> {
    const known = this.context.runner.distributed ? undefined : this.ofReference.get(seed);
    if (known) return [known, ...(await runForOutputs(this.context, [commit], seed))];
    const both = await runForOutputs(this.context, [this.reference, commit], seed);
    if (both[0]) this.ofReference.set(seed, both[0]);
    return both;
  }

  /** A difference is held against a commit only if the reference agrees with itself. */
  private async instability(before: Printed, seed: number): Promise<OutputComparison | undefined> {
    const { context, reference } = this;
    const runs = await runForOutputs(context, context.runner.distributed ? [reference, reference] : [reference], seed);
    const [one = before, other = before] = runs;
    if ('failure' in one) return { result: 'unusable', fault: describeFailure(one) };
    if ('failure' in other) return { result: 'unusable', fault: describeFailure(other) };
    const difference = differenceBetween(other, one, context.rules.output_tolerance);
    return difference === undefined ? undefined : { result: 'unusable', fault: unstable(seed, difference) };
  }
}

export function unstable(seed: number, difference: string): string {
  return `Two runs of the same code with PAWL_SEED=${seed} differ:\n${indent(difference)}`;
}
