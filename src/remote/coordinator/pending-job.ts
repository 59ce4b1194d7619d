import type { Run, Sample } from '../../measure/runner.js';
import type { CommitBundle, Message } from '../messages.js';

/** A job whose worker vanishes this often is taken to be the cause, as one that exhausts the memory would be. */
const MOST_LOST_WORKERS = 5;

interface Holder {
  claim: string;
  worker: string;
  name: string;
  /** When it last reported, on this process's clock. */
  heard: number;
  /** What it asked for, once that is in Redis. */
  bundles?: CommitBundle[] | undefined;
  uploading?: boolean;
}

/** What a coordinator knows of a job that it waits for. */
export interface PendingJob {
  job: Message<'job'>;
  /** The one claim whose result counts: the latest. An earlier one stalled, and its timings may span the stall. */
  holder?: Holder | undefined;
  /** Every claim so far, so that none can come back. */
  claims: Set<string>;
  lostWorkers: number;
  /** What went wrong on each worker that could not run it, by the worker's id. */
  faults: Map<string, string>;
  settle(outcome: Sample[] | { error: unknown }): void;
}

/** Notes a worker's report. Returns the holder if the report is from it, which a new claim always is. */
export function recordReport(
  pending: PendingJob,
  report: Message<'report'>,
  warn: (message: string) => void,
): Holder | undefined {
  const { claim, worker, name } = report;
  if (!pending.claims.has(claim)) {
    // Anything but a claim from an unknown quarter is too late or too early to hold the job.
    if (report.type === 'claim') {
      if (pending.holder) {
        pending.lostWorkers++;
        warn(`Worker ${pending.holder.name} stopped answering, so ${name} runs its job again.`);
      }
      pending.holder = { claim, worker, name, heard: 0 };
    }
    pending.claims.add(claim);
  }
  if (pending.holder?.claim !== claim) return undefined;
  pending.holder.heard = performance.now();
  return pending.holder;
}

/** The samples of a job that is given up, if it is. */
export function givenUp({ job, lostWorkers }: PendingJob): Sample[] | undefined {
  if (lostWorkers < MOST_LOST_WORKERS) return undefined;
  const message = `A worker stopped answering ${lostWorkers} times during this job. Check the workers' memory and logs.`;
  return job.runs.map((run) => ({ ...run, ok: false, failure: 'infrastructure', message, output: '', seconds: 0 }));
}

/** Whether there is one sample for each run, in order. */
export function samplesMatchRuns(runs: readonly Run[], samples: readonly Sample[]): boolean {
  const key = (list: readonly Run[]): string => list.map(({ commit, command, seed }) => [commit, command, seed]).join();
  return key(runs) === key(samples);
}
