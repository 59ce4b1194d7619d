import { join } from 'node:path';
import { describeRanking } from '../../report/skill-stages.js';
import { type ScoredCandidate, stageFile } from '../../skill/candidate.js';
import { readCandidates } from '../../skill/candidate-file.js';
import { openSkill } from '../../skill/open.js';
import { receiptFolder } from '../../skill/receipt.js';
import { REVIEWERS, withPanel } from '../../skill/stages/panel.js';
import { type Scored, score } from '../../skill/stages/score.js';
import { PawlError } from '../../system/errors.js';
import { interruptible } from '../interrupt.js';
import { note } from '../output.js';
import { noteSpending, openPaid, type PaidFlags } from './paid.js';
import { checkOutput, deliver, type StageFlags } from './stage.js';

interface ScoreFlags extends StageFlags, PaidFlags {
  input: string;
  panel?: boolean;
}

export async function scoreCommand(flags: ScoreFlags): Promise<void> {
  checkOutput(flags.output, 'file');
  const batch = readCandidates(flags.input);
  const skill = openSkill(batch.folder, flags);
  const scored = await score(skill, batch.candidates);
  const candidates = flags.panel ? await review(scored, skill.root, flags) : scored.map(({ candidate }) => candidate);
  note(describeRanking(candidates));
  const path = flags.output ?? join(receiptFolder(skill, batch.run_id), 'ranking.json');
  deliver(path, skill.root, stageFile('ranked', { ...batch, candidates }));
  const reviews = candidates.flatMap(({ panel }) => panel?.reviews ?? []);
  if (reviews[0] && reviews.every((one) => one.score === null)) {
    throw new PawlError(`No reviewer answered, so nothing is accepted. ${reviews[0].reason}`);
  }
  if (flags.strict && candidates.every((one) => one.recommendation !== 'accept_for_execution')) process.exitCode = 1;
}

function review(scored: Scored[], stateRoot: string, flags: ScoreFlags): Promise<ScoredCandidate[]> {
  return interruptible(async (signal) => {
    const open = scored.filter(({ candidate }) => candidate.recommendation !== 'reject');
    const calls = open.length * Object.keys(REVIEWERS).length;
    const model = await openPaid(flags, { calls, feedback: false, stateRoot, signal });
    const candidates: ScoredCandidate[] = [];
    for (const one of scored) candidates.push(await withPanel(model, one));
    noteSpending(model.caller.spending());
    return candidates;
  });
}
