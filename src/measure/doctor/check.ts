import type { Run, Sample } from '../runner.js';
import { runJob } from '../verdict/pairs.js';
import type { MeasureContext } from '../verdict/types.js';

/** The result of one doctor check. `failed` means that verdicts on this benchmark would be wrong or impossible. */
export interface Check {
  name: string;
  status: 'ok' | 'warning' | 'failed' | 'skipped';
  message: string;
}

export type CheckResult = Omit<Check, 'name'>;

export async function runOnce(
  context: MeasureContext,
  commit: string,
  command: Run['command'],
  seed = 1,
): Promise<Sample> {
  const [sample] = await runJob(context, [{ commit, command, seed }]);
  if (sample === undefined) throw new Error('The runner returned no sample.');
  return sample;
}
