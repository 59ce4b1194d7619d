import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { draftPath, draftSuite, estimateDraftCalls } from '../../skill/evaluate/draft.js';
import { readSkillFile } from '../../skill/find.js';
import { openSkill } from '../../skill/open.js';
import { complaintsAbout, readSources } from '../../skill/steering/sources.js';
import { count, oneLine, shellQuote } from '../../system/text.js';
import { interruptible } from '../interrupt.js';
import { note, print } from '../output.js';
import { noteSpending, openPaid, type PaidFlags } from './paid.js';
import { trialProgress } from './trial-progress.js';

interface Flags extends PaidFlags {
  tasks: number;
  source?: string[];
  parallel: number;
  output?: string;
  stateRoot?: string;
}

const MOST_COMPLAINTS = 20;

export async function suite(path: string, flags: Flags): Promise<void> {
  const { tasks, parallel, output } = flags;
  const skill = openSkill(path, { stateRoot: flags.stateRoot });
  // Both refuse before anything is spent.
  readSkillFile(skill.file);
  draftPath(skill.folder, output);
  const sources = flags.source ?? [join(skill.root, 'feedback.jsonl')].filter(existsSync);
  const said = complaintsAbout(skill, readSources(sources)).map(({ text }) => oneLine(text, 300));
  const complaints = [...new Set(said)].slice(0, MOST_COMPLAINTS);
  const draft = await interruptible(async (signal) => {
    const estimate = { calls: estimateDraftCalls(tasks), feedback: complaints.length > 0 };
    const model = await openPaid(flags, { ...estimate, stateRoot: skill.root, signal });
    const onEvent = trialProgress(() => model.caller.spending());
    try {
      return await draftSuite({
        skill: skill.folder,
        stateRoot: skill.root,
        model,
        output,
        tasks,
        complaints,
        parallel,
        onEvent,
        signal,
      });
    } finally {
      noteSpending(model.caller.spending());
    }
  });
  for (const { id, reason } of draft.dropped) note(`Dropped ${oneLine(id, 60)}: ${reason}.`);
  note(
    `A model wrote ${count(draft.tasks, 'task')} and ${count(draft.triggers, 'trigger')}. Read them, then run them:`,
  );
  const named = output === undefined ? '' : ` --task-suite ${shellQuote(output)}`;
  note(
    `  pawl skill evaluate --standalone --skill-path ${shellQuote(path)}${named} --agent ${shellQuote(flags.agent)}`,
  );
  print(draft.path);
}
