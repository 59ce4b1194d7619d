import { describeGateResult, reviewCommandLine } from '../../report/skill/stages.js';
import type { Layer } from '../../skill/defaults.js';
import { readRanking } from '../../skill/edit/candidate-file.js';
import { readReceipt } from '../../skill/edit/receipt-file.js';
import { openSkill } from '../../skill/skill.js';
import { gate } from '../../skill/stages/gate.js';
import { readEvaluation } from '../../skill/store/evaluation-file.js';
import { note } from '../terminal/output.js';
import { checkOutput, type StageFlags, warn, writeStageFile } from './stage-files.js';

interface GateFlags extends StageFlags {
  ranking: string;
  execution: string;
  evaluation?: string;
  layers?: Layer[];
  allowUnproven?: boolean;
}

export async function gateCommand(flags: GateFlags): Promise<void> {
  const { layers, allowUnproven } = flags;
  checkOutput(flags.output, 'file');
  const ranking = readRanking(flags.ranking);
  const applied = readReceipt(flags.execution);
  const evaluation = flags.evaluation === undefined ? undefined : readEvaluation(flags.evaluation).evaluation;
  const skill = openSkill(ranking.path, { stateRoot: flags.stateRoot ?? applied.root, onWarning: warn });
  const { receipt, path } = await gate(skill, { ranking, applied, evaluation, layers, allowUnproven });
  note(describeGateResult(receipt));
  if (receipt.review_id) note(`To decide: ${reviewCommandLine(skill.root, `--show ${receipt.review_id}`)}`);
  writeStageFile(flags.output ?? path, skill.root, receipt);
  if (flags.strict && receipt.decision !== 'keep') process.exitCode = 1;
}
