import { join } from 'node:path';
import { describeProposal } from '../../report/skill-stages.js';
import { stageFile } from '../../skill/candidate.js';
import { DEFAULTS } from '../../skill/defaults.js';
import { findSkills } from '../../skill/find.js';
import type { Model } from '../../skill/model.js';
import { openSkill, type Skill } from '../../skill/open.js';
import { receiptFolder } from '../../skill/receipt.js';
import { propose } from '../../skill/stages/propose.js';
import { newId, skillKey } from '../../skill/state-root.js';
import { type Complaint, complaintsAbout, readSources, totalWeight } from '../../skill/steering/sources.js';
import type { Trace } from '../../skill/steering/trace.js';
import { readTraces } from '../../skill/steering/trace-file.js';
import { PawlError } from '../../system/errors.js';
import { interruptible } from '../interrupt.js';
import { note } from '../output.js';
import { complain, raiseExitCode } from './exit-code.js';
import { noteSpending, openPaid, type PaidFlags } from './paid.js';
import { checkOutput, deliver, type StageFlags } from './stage.js';

interface ProposeFlags extends StageFlags, PaidFlags {
  target: string;
  trace?: string[];
  source?: string[];
  maxCandidates?: number;
  runId?: string;
}

interface Target {
  skill: Skill;
  traces: Trace[];
  complaints: Complaint[];
}

export async function proposeCommand(flags: ProposeFlags): Promise<void> {
  const found = findSkills([flags.target]);
  const named = openSkill(flags.target, flags).folder;
  // A skill may hold others. Asking for one file means asking about that skill alone.
  const single = found.includes(named) && (found.length === 1 || /\.json$/i.test(flags.output ?? ''));
  checkOutput(flags.output, single ? 'file' : 'folder');
  const targets = readTargets(single ? [named] : found, flags);
  const runId = flags.runId ?? newId();
  await interruptible(async (signal) => {
    const estimate = { calls: targets.length, feedback: targets.some(({ complaints }) => complaints.length > 0) };
    const stateRoot = targets[0]?.skill.root;
    const model =
      flags.agent !== 'none' && stateRoot ? await openPaid(flags, { ...estimate, stateRoot, signal }) : undefined;
    for (const target of targets) {
      signal.throwIfAborted();
      const { root, folder } = target.skill;
      const inFolder = flags.output && join(flags.output, `${skillKey(root, folder)}.json`);
      const path = (single ? flags.output : inFolder) ?? join(receiptFolder(target.skill, runId), 'candidates.json');
      await proposeFor(target, { flags, model, runId, path }).catch(complain);
    }
    if (model) noteSpending(model.caller.spending());
    else note('With no --agent, only repairs are proposed.');
  });
}

/** Reads every input before anything is paid for. The most corrected skills come first. */
function readTargets(folders: string[], flags: ProposeFlags): Target[] {
  const { trace = [], source = [] } = flags;
  for (const path of trace) readTraces(path, []);
  const complaints = readSources(source);
  const targets = folders.flatMap((folder) => {
    try {
      const skill = openSkill(folder, flags);
      const traces = trace.flatMap((path) => readTraces(path, skill.entries));
      return { skill, traces, complaints: complaintsAbout(skill, complaints) };
    } catch (error) {
      complain(error);
      return [];
    }
  });
  return targets.sort((a, b) => totalWeight(b.complaints) - totalWeight(a.complaints));
}

async function proposeFor(
  { skill, traces, complaints }: Target,
  { flags, model, runId, path }: { flags: ProposeFlags; model: Model | undefined; runId: string; path: string },
): Promise<void> {
  const { maxCandidates = DEFAULTS.maxCandidates } = flags;
  const callId = `${skillKey(skill.root, skill.folder)}/propose`;
  const proposal = await propose(skill, { traces, complaints, maxCandidates, model, callId });
  if (!proposal.ok) throw new PawlError(`The proposer gave no answer for ${skill.folder}. ${proposal.message}`);
  const { candidates, left_out } = proposal;
  note(describeProposal(skill.folder, proposal));
  deliver(path, skill.root, {
    ...stageFile('proposed', { run_id: runId, folder: skill.folder, candidates }),
    left_out,
  });
  if (flags.strict && candidates.length === 0) raiseExitCode(1);
}
