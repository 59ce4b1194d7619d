import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { draftPath, draftSuite, estimateDraftCalls } from '../../skill/evaluate/draft-suite.js';
import { readSkillFile } from '../../skill/find.js';
import { openSkill } from '../../skill/skill.js';
import { complaintsAbout, readSources } from '../../skill/steering/sources.js';
import { oneLine, pluralize, shellQuote } from '../../system/text.js';
import { note, print } from '../terminal/output.js';
import { trialProgress } from '../terminal/trial-progress.js';
import { type AgentFlags, approveSpending } from './agent-flags.js';
import { withAgentRun } from './agent-run.js';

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
  draftPath(skill.path, output);
  const sources = flags.source ?? [join(skill.root, 'feedback.jsonl')].filter(existsSync);
  const said = complaintsAbout(skill, readSources(sources)).map(({ text }) => oneLine(text, 300));
  const complaints = [...new Set(said)].slice(0, MOST_COMPLAINTS);
  await approveSpending(flags, { calls: estimateDraftCalls(tasks), feedback: complaints.length > 0 });
  const options = { skill: skill.path, stateRoot: skill.root, output, tasks, complaints, parallel };
  const draft = await withAgentRun(
    flags,
    { stateRoot: skill.root, inputs: ['suite', text, options] },
    (session, signal) =>
      draftSuite({ ...options, session, onEvent: trialProgress(() => session.client.spending()), signal }),
  );
  for (const { id, reason } of draft.dropped) note(`Dropped ${oneLine(id, 60)}: ${reason}.`);
  const written = `${pluralize(draft.tasks, 'task')} and ${pluralize(draft.triggers, 'trigger')}`;
  note(`A model wrote ${written}. Read them, then run them:`);
  const named = output === undefined ? '' : ` --task-suite ${shellQuote(output)}`;
  note(
    `  pawl skill evaluate --standalone --skill-path ${shellQuote(path)}${named} --agent ${shellQuote(flags.agent)}`,
  );
  print(draft.path);
}
