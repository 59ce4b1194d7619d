import { join } from 'node:path';
import { describeProposal } from '../../report/skill/stages.js';
import type { AgentSession } from '../../skill/agent-session.js';
import { stageFile } from '../../skill/candidate.js';
import { receiptFolder } from '../../skill/edit/receipt.js';
import { findSkills, readSkillFile } from '../../skill/find.js';
import { openSkill, openWholeSkill, type Skill } from '../../skill/skill.js';
import { propose } from '../../skill/stages/propose.js';
import { newId, skillKey } from '../../skill/state-root.js';
import { type Complaint, complaintsAbout, readSources, totalWeight } from '../../skill/steering/sources.js';
import type { Trace } from '../../skill/steering/trace.js';
import { readTraces } from '../../skill/steering/trace-file.js';
import { PawlError } from '../../system/errors.js';
import { interruptible } from '../terminal/interrupt.js';
import { note } from '../terminal/output.js';
import { type AgentFlags, approveSpending } from './agent-flags.js';
import { withAgentRun } from './agent-run.js';
import { raiseExitCode, reportAndContinue } from './exit-code.js';
import { checkOutput, type StageFlags, warn, writeStageFile } from './stage-files.js';

interface ProposeFlags extends StageFlags, AgentFlags {
  target: string;
  trace?: string[];
  source?: string[];
  maxCandidates: number;
  runId?: string;
}

interface Target {
  skill: Skill;
  text: string;
  traces: Trace[];
  complaints: Complaint[];
}

export async function proposeCommand(flags: ProposeFlags): Promise<void> {
  const found = findSkills([flags.target]);
  const named = (await openWholeSkill(flags.target, { ...flags, onWarning: warn })).path;
  // A skill's folder may hold other skills. If the output is one file, only the named skill is meant.
  const single = found.includes(named) && (found.length === 1 || /\.json$/i.test(flags.output ?? ''));
  checkOutput(flags.output, single ? 'file' : 'folder');
  const targets = readTargets(single ? [named] : found, flags);
  const runId = flags.runId ?? newId();
  const proposeAll = async (session: AgentSession | undefined, signal: AbortSignal): Promise<void> => {
    for (const target of targets) {
      signal.throwIfAborted();
      const { root, path: named } = target.skill;
      const inFolder = flags.output && join(flags.output, `${skillKey(root, named)}.json`);
      const path = (single ? flags.output : inFolder) ?? join(receiptFolder(target.skill, runId), 'candidates.json');
      await proposeFor(target, flags, { session, runId, path }).catch(reportAndContinue);
    }
  };
  const stateRoot = targets[0]?.skill.root;
  if (flags.agent === 'none' || !stateRoot) {
    await interruptible((signal) => proposeAll(undefined, signal));
    return note('With no --agent, only repairs are proposed.');
  }
  const feedback = targets.some(({ complaints }) => complaints.length > 0);
  await approveSpending(flags, { calls: targets.length, feedback });
  const given = targets.map(({ skill, ...rest }) => [skill.path, rest]);
  await withAgentRun(flags, { stateRoot, inputs: ['propose', flags.maxCandidates, given] }, proposeAll);
}

/** Reads every input before anything is paid for. The most corrected skills come first. */
function readTargets(folders: string[], flags: ProposeFlags): Target[] {
  const { trace = [], source = [] } = flags;
  for (const path of trace) readTraces(path, []);
  const complaints = readSources(source);
  const targets = folders.flatMap((folder) => {
    try {
      const skill = openSkill(folder, flags);
      const traces = trace.flatMap((path) => readTraces(path, skill.records));
      return { skill, text: readSkillFile(skill.file), traces, complaints: complaintsAbout(skill, complaints) };
    } catch (error) {
      reportAndContinue(error);
      return [];
    }
  });
  return targets.sort((a, b) => totalWeight(b.complaints) - totalWeight(a.complaints));
}

async function proposeFor(
  { skill, traces, complaints }: Target,
  { maxCandidates, strict }: ProposeFlags,
  { session, runId, path }: { session: AgentSession | undefined; runId: string; path: string },
): Promise<void> {
  const callId = `${skillKey(skill.root, skill.path)}/propose`;
  const proposal = await propose(skill, { traces, complaints, maxCandidates, session, callId });
  if (!proposal.ok) throw new PawlError(`The proposer gave no answer for ${skill.path}. ${proposal.message}`);
  const { candidates, left_out } = proposal;
  note(describeProposal(skill.path, proposal));
  const file = stageFile('proposed', { run_id: runId, path: skill.path, candidates });
  writeStageFile(path, skill.root, { ...file, left_out });
  if (strict && candidates.length === 0) raiseExitCode(1);
}
