import type { Run, Sample } from '../../measure/runner.js';
import type { CommitBundle, Message } from '../messages.js';

/** A job that loses this many workers is assumed to be the cause, for example by using up their memory. */
const MAX_LOST_WORKERS = 5;

interface Holder {
  claim: string;
  worker: string;
  name: string;
  /** When it last reported, on this process's clock. */
  reportedAt: number;
  /** The bundles that the worker asked for, once they are in Redis. */
  bundles?: CommitBundle[] | undefined;
  uploading?: boolean;
}

/** What a coordinator knows of a job that it waits for. */
export interface PendingJob {
  job: Message<'job'>;
  /** The latest claim. Only its result counts: an earlier worker stalled, which may have affected its timings. */
  holder?: Holder | undefined;
  /** Every claim so far, so that an earlier one cannot become the holder again. */
  claims: Set<string>;
  lostWorkers: number;
  /** What went wrong on each worker that could not run it, by the worker's id. */
  faults: Map<string, string>;
  settle(outcome: Sample[] | { error: unknown }): void;
}

/** Records a worker's report. Returns the holder if the report is from it. A new claim always becomes the holder. */
export function recordReport(
  pending: PendingJob,
  report: Message<'report'>,
  warn: (message: string) => void,
): Holder | undefined {
  const { claim, worker, name } = report;
  if (!pending.claims.has(claim)) {
    // Any other report with an unknown claim id came too late or too early, and does not get the job.
    if (report.type === 'claim') {
      if (pending.holder) {
        pending.lostWorkers++;
        warn(`Worker ${pending.holder.name} stopped answering, so ${name} runs its job again.`);
      }
      pending.holder = { claim, worker, name, reportedAt: 0 };
    }
    pending.claims.add(claim);
  }
  if (pending.holder?.claim !== claim) return undefined;
  pending.holder.reportedAt = performance.now();
  return pending.holder;
}

/** Failed samples for a job that has lost too many workers; otherwise undefined. */
export function samplesIfGivenUp({ job, lostWorkers }: PendingJob): Sample[] | undefined {
  if (lostWorkers < MAX_LOST_WORKERS) return undefined;
  const message = `A worker stopped answering ${lostWorkers} times during this job. Check the workers' memory and logs.`;
  return job.runs.map((run) => ({ ...run, ok: false, failure: 'infrastructure', message, output: '', seconds: 0 }));
}

/** Whether there is one sample for each run, in order. */
export function samplesMatchRuns(runs: readonly Run[], samples: readonly Sample[]): boolean {
  const key = (list: readonly Run[]): string => list.map(({ commit, command, seed }) => [commit, command, seed]).join();
  return key(runs) === key(samples);
}
