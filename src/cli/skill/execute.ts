import { join } from 'node:path';
import { describeExecution, undoCommand } from '../../report/skill/stages.js';
import { pickCandidate, readRanking } from '../../skill/edit/candidate-file.js';
import type { PlannedExecution } from '../../skill/edit/receipt.js';
import { openSkill } from '../../skill/skill.js';
import { execute } from '../../skill/stages/execute.js';
import { safeName } from '../../skill/state-root.js';
import { UsageError } from '../../system/errors.js';
import { note } from '../terminal/output.js';
import { raiseExitCode } from './exit-code.js';
import { checkOutput, type StageFlags, warn, writeStageFile } from './stage-files.js';

interface ExecuteFlags extends StageFlags {
  input: string;
  candidateId?: string[];
  all?: boolean;
  dryRun?: boolean;
  force?: boolean;
}

export async function executeCommand(flags: ExecuteFlags): Promise<void> {
  const { output, force } = flags;
  const ids = [...new Set(flags.candidateId)];
  if (!flags.all && ids.length === 0) throw new UsageError('Say what to apply: --candidate-id C001, or --all.');
  const several = flags.all || ids.length > 1;
  checkOutput(output, several ? 'folder' : 'file');
  const ranking = readRanking(flags.input);
  const candidates = flags.all
    ? ranking.candidates.filter(({ recommendation }) => force || recommendation === 'accept_for_execution')
    : ids.map((id) => pickCandidate(ranking, id));
  if (candidates.length === 0) {
    note('The ranking accepts no candidate, so nothing was applied.');
    return raiseExitCode(flags.strict ? 1 : 0);
  }
  const skill = openSkill(ranking.path, { ...flags, onWarning: warn });
  const onResult = ({ receipt, path }: PlannedExecution): void => {
    note(describeExecution(receipt));
    if (receipt.status === 'success') note(`To undo: ${undoCommand(path)}`);
    const given = output && several ? join(output, `${safeName(receipt.candidate_id)}.json`) : output;
    writeStageFile(given ?? path, skill.root, receipt);
    if (receipt.status === 'failure' || (flags.strict && receipt.status === 'no_change')) raiseExitCode(1);
  };
  await execute(skill, candidates, { runId: ranking.run_id, force, onResult });
}
