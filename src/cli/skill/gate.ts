import { describeRuling, reviewCommandLine } from '../../report/skill-stages.js';
import { readRanking } from '../../skill/candidate-file.js';
import type { Layer } from '../../skill/defaults.js';
import { readEvaluation } from '../../skill/evaluate/evaluation.js';
import { openSkill } from '../../skill/open.js';
import { readReceipt } from '../../skill/receipt-file.js';
import { gate } from '../../skill/stages/gate.js';
import { note } from '../output.js';
import { checkOutput, deliver, type StageFlags, warn } from './stage.js';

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
  const skill = openSkill(ranking.folder, { stateRoot: flags.stateRoot ?? applied.root, onWarning: warn });
  const { receipt, path } = await gate(skill, { ranking, applied, evaluation, layers, allowUnproven });
  note(describeRuling(receipt));
  if (receipt.review_id) note(`To decide: ${reviewCommandLine(skill.root, `--show ${receipt.review_id}`)}`);
  deliver(flags.output ?? path, skill.root, receipt);
  if (flags.strict && receipt.decision !== 'keep') process.exitCode = 1;
}
