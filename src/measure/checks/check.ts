import { runJob } from '../pairs.js';
import type { Run, Sample } from '../runner.js';
import type { Referee } from '../verdict.js';

/** One of doctor's findings. A `failed` one means that verdicts on this benchmark would be wrong or impossible. */
export interface Check {
  name: string;
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
}

export type Finding = Omit<Check, 'name'>;

export async function runOnce(referee: Referee, commit: string, command: Run['command'], seed = 1): Promise<Sample> {
  const [sample] = await runJob(referee, [{ commit, command, seed }]);
  if (sample === undefined) throw new Error('The runner returned no sample.');
  return sample;
}
