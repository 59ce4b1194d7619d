import { type RollbackOptions, rollback } from '../../skill/stages/rollback.js';
import { note, printJson } from '../terminal/output.js';
import { warn } from './stage-files.js';

export async function rollbackCommand(flags: RollbackOptions): Promise<void> {
  const result = await rollback({ ...flags, onWarning: warn });
  printJson(result);
  note(result.status === 'failure' ? `pawl: ${result.reason}` : result.reason);
  if (result.status === 'failure') process.exitCode = 1;
}
