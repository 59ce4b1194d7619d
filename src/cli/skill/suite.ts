import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ProviderUnavailable } from '../../agents/calls/unavailable.js';
import { draftPath, draftSuite, estimateDraftCalls } from '../../skill/evaluate/draft-suite.js';
import { readSkillFile } from '../../skill/find.js';
import { withResumableRun } from '../../skill/improve/resume.js';
import { openSkill } from '../../skill/skill.js';
import { complaintsAbout, readSources } from '../../skill/steering/sources.js';
import { PawlError } from '../../system/errors.js';
import { oneLine, pluralize, shellQuote } from '../../system/text.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print } from '../terminal/output.js';
import { trialProgress } from '../terminal/trial-progress.js';
import { type AgentFlags, approveSpending, noteCallEvent, noteSpending, openApprovedAgent } from './agent-flags.js';

interface SuiteFlags extends AgentFlags {
  tasks: number;
  source?: string[];
  parallel: number;
  output?: string;
  stateRoot?: string;
}

const MOST_COMPLAINTS = 20;

export async function suite(path: string, flags: SuiteFlags): Promise<void> {
  const { tasks, parallel, output } = flags;
  const skill = openSkill(path, { stateRoot: flags.stateRoot });
  // Both calls throw on bad input, before anything is spent.
  const text = readSkillFile(skill.file);
  draftPath(skill.folder, output);
  const sources = flags.source ?? [join(skill.root, 'feedback.jsonl')].filter(existsSync);
  const said = complaintsAbout(skill, readSources(sources)).map(({ text }) => oneLine(text, 300));
  const complaints = [...new Set(said)].slice(0, MOST_COMPLAINTS);
  await approveSpending(flags, { calls: estimateDraftCalls(tasks), feedback: complaints.length > 0 });
  const options = { skill: skill.folder, stateRoot: skill.root, output, tasks, complaints, parallel };
  const identity = ['suite', flags.agent, text, options];
  const draft = await interruptible((signal) =>
    withResumableRun(skill.root, identity, { signal, onEvent: noteCallEvent }, async (runId) => {
      const session = await openApprovedAgent(flags, { stateRoot: skill.root, signal }, runId);
      const onEvent = trialProgress(() => session.client.spending());
      try {
        return await draftSuite({ ...options, session, onEvent, signal });
      } catch (error) {
        // Any other failure ends the run, so that the next one asks for a new draft.
        if (error instanceof PawlError && !(error instanceof ProviderUnavailable)) return error;
        throw error;
      } finally {
        noteSpending(session.client.spending());
      }
    }),
  );
  if (draft instanceof PawlError) throw draft;
  for (const { id, reason } of draft.dropped) note(`Dropped ${oneLine(id, 60)}: ${reason}.`);
  const written = `${pluralize(draft.tasks, 'task')} and ${pluralize(draft.triggers, 'trigger')}`;
  note(`A model wrote ${written}. Read them, then run them:`);
  const named = output === undefined ? '' : ` --task-suite ${shellQuote(output)}`;
  note(
    `  pawl skill evaluate --standalone --skill-path ${shellQuote(path)}${named} --agent ${shellQuote(flags.agent)}`,
  );
  print(draft.path);
}
