import { join } from 'node:path';
import { describeRanking } from '../../report/skill/stages.js';
import { type ScoredCandidate, stageFile } from '../../skill/candidate.js';
import { readCandidates } from '../../skill/edit/candidate-file.js';
import { receiptFolder } from '../../skill/edit/receipt.js';
import { currentText, openWholeSkill, type Skill } from '../../skill/skill.js';
import { REVIEWERS, withPanel } from '../../skill/stages/panel.js';
import { type ScoredEdit, score } from '../../skill/stages/score.js';
import { PawlError } from '../../system/errors.js';
import { note } from '../terminal/output.js';
import { type AgentFlags, approveSpending } from './agent-flags.js';
import { withAgentRun } from './agent-run.js';
import { checkOutput, type StageFlags, warn, writeStageFile } from './stage-files.js';

interface ScoreFlags extends StageFlags, AgentFlags {
  input: string;
  panel?: boolean;
}

export async function scoreCommand(flags: ScoreFlags): Promise<void> {
  checkOutput(flags.output, 'file');
  const batch = readCandidates(flags.input);
  const skill = await openWholeSkill(batch.path, { ...flags, onWarning: warn });
  const scored = score(skill, batch.candidates);
  const candidates = flags.panel ? await review(scored, skill, flags) : scored.map(({ candidate }) => candidate);
  note(describeRanking(candidates));
  const path = flags.output ?? join(receiptFolder(skill, batch.run_id), 'ranking.json');
  writeStageFile(path, skill.root, stageFile('ranked', { ...batch, candidates }));
  const reviews = candidates.flatMap(({ panel }) => panel?.reviews ?? []);
  if (reviews[0] && reviews.every((one) => one.score === null)) {
    throw new PawlError(`No reviewer answered, so nothing is accepted. ${reviews[0].reason}`);
  }
  if (flags.strict && candidates.every((one) => one.recommendation !== 'accept_for_execution')) process.exitCode = 1;
}

async function review(scored: ScoredEdit[], skill: Skill, flags: ScoreFlags): Promise<ScoredCandidate[]> {
  const open = scored.filter(({ candidate }) => candidate.recommendation !== 'reject');
  await approveSpending(flags, { calls: open.length * Object.keys(REVIEWERS).length, feedback: false });
  return withAgentRun(
    flags,
    { stateRoot: skill.root, inputs: ['score', open.map(({ preview }) => preview.diff)] },
    async (session) => {
      const candidates: ScoredCandidate[] = [];
      for (const one of scored) candidates.push(await withPanel(session, currentText(skill), one));
      return candidates;
    },
  );
}
