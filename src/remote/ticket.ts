import type { Run, Sample } from '../measure/runner.js';
import type { Bundle, Message } from './messages.js';

/** A job whose worker vanishes this often is taken to be the cause, as one that exhausts the memory would be. */
const MOST_LOSSES = 5;

interface Holder {
  claim: string;
  worker: string;
  name: string;
  /** When it last reported, on this process's clock. */
  heard: number;
  /** What it asked for, once that is in Redis. */
  bundles?: Bundle[] | undefined;
  shipping?: boolean;
}

/** What a coordinator knows of a job that it waits for. */
export interface Ticket {
  job: Message<'job'>;
  /** The one claim whose result counts: the latest. An earlier one stalled, and its timings may span the stall. */
  holder?: Holder | undefined;
  /** Every claim so far, so that none can come back. */
  claims: Set<string>;
  losses: number;
  /** What went wrong on each worker that could not run it, by the worker's id. */
  faults: Map<string, string>;
  settle(outcome: Sample[] | { error: unknown }): void;
}

/** Notes a worker's report. Returns the holder if the report is from it, which a new claim always is. */
export function hear(ticket: Ticket, report: Message<'report'>, warn: (message: string) => void): Holder | undefined {
  const { claim, worker, name } = report;
  if (!ticket.claims.has(claim)) {
    // Anything but a claim from an unknown quarter is too late or too early to hold the job.
    if (report.type === 'claim') {
      if (ticket.holder) {
        ticket.losses++;
        warn(`Worker ${ticket.holder.name} stopped answering, so ${name} runs its job again.`);
      }
      ticket.holder = { claim, worker, name, heard: 0 };
    }
    ticket.claims.add(claim);
  }
  if (ticket.holder?.claim !== claim) return undefined;
  ticket.holder.heard = performance.now();
  return ticket.holder;
}

/** The samples of a job that is given up, if it is. */
export function givenUp({ job, losses }: Ticket): Sample[] | undefined {
  if (losses < MOST_LOSSES) return undefined;
  const message = `A worker stopped answering ${losses} times during this job. Check the workers' memory and logs.`;
  return job.runs.map((run) => ({ ...run, ok: false, failure: 'infrastructure', message, output: '', seconds: 0 }));
}

/** Whether there is one sample for each run, in order. */
export function answers(runs: readonly Run[], samples: readonly Sample[]): boolean {
  const key = (list: readonly Run[]): string => list.map(({ commit, command, seed }) => [commit, command, seed]).join();
  return key(runs) === key(samples);
}
