// The output command and the kept probes, as one check that a commit passes or fails.
import { indent } from '../../system/text.js';
import { reportProgress } from '../verdict/pairs.js';
import { describeFailure, rejectionForFailedRun } from '../verdict/rejections.js';
import type { MeasureContext, Rejection } from '../verdict/types.js';
import { OutputComparer, type OutputComparison, outputSeeds } from './compare-outputs.js';
import { PROBE_SEED, probeContext } from './probes.js';

export interface Probe {
  /** Its file's name. */
  name: string;
  script: string;
}

/** The commits that the output command and the probes compare with. */
interface OutputReferences {
  command: string;
  probes: string;
}

/** How many seeds of the output command, and how many probes, a commit has matched on. */
export interface OutputsMatched {
  seeds: number;
  probes: number;
}

export class OutputChecks {
  private readonly command: OutputComparer | undefined;
  private readonly probes = new Map<string, OutputComparer>();

  constructor(
    private readonly context: MeasureContext,
    private readonly references: OutputReferences,
    probes: readonly Probe[],
  ) {
    if (context.bench.same_output_command !== null)
      this.command = new OutputComparer(context, references.command, outputSeeds(context));
    for (const probe of probes) this.add(probe);
  }

  add({ name, script }: Probe): void {
    this.probes.set(name, new OutputComparer(probeContext(this.context, script), this.references.probes, [PROBE_SEED]));
  }

  /** What a commit that passes has matched on. */
  get matched(): OutputsMatched {
    return { seeds: this.command ? outputSeeds(this.context).length : 0, probes: this.probes.size };
  }

  /** The first check that the commit fails. Results are remembered, so asking again runs only new probes. */
  async rejectionOf(commit: string): Promise<Rejection | undefined> {
    for await (const rejection of this.rejectionsOf(commit)) return rejection;
    return undefined;
  }

  async *rejectionsOf(commit: string): AsyncGenerator<Rejection> {
    const checks = [...(this.command ? [[undefined, this.command] as const] : []), ...this.probes];
    for (const [done, [probe, comparer]] of checks.entries()) {
      if (!comparer.hasCompared(commit)) reportProgress(this.context, { phase: 'outputs', done, of: checks.length });
      const comparison = await comparer.compare(commit);
      // A probe that has stopped working must not block all later work.
      if (probe !== undefined && comparison.result === 'unusable') this.skip(probe, comparison.fault);
      else if (comparison.result !== 'same') yield rejectionFor(comparison, probe);
    }
  }

  private skip(probe: string, fault: string): void {
    if (!this.probes.delete(probe)) return;
    const message = `The probe ${probe} is skipped, since it does not work on the code that is compared with. Mend or delete it. ${fault}`;
    this.context.onEvent?.({ type: 'warning', message });
  }
}

function rejectionFor(comparison: Exclude<OutputComparison, { result: 'same' }>, probe: string | undefined): Rejection {
  const check = probe === undefined ? 'the output command' : `the probe ${probe}`;
  switch (comparison.result) {
    case 'changed': {
      const seed = probe === undefined ? `, with PAWL_SEED=${comparison.seed}` : '';
      return {
        category: 'output_changed',
        why: `It changes what ${check} prints${seed}:\n${indent(comparison.difference)}`,
      };
    }
    case 'failed':
      return {
        category: rejectionForFailedRun({ failed: comparison.sample, side: 'after' }).category,
        why: `It could not run ${check}. ${describeFailure(comparison.sample)}`,
      };
    case 'unusable':
      return {
        category: 'infrastructure',
        why: `It could not be judged, because ${check} does not work on the original. ${comparison.fault}`,
      };
  }
}
