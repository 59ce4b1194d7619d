import { describeHistory } from '../../report/skill-history.js';
import { findSkills } from '../../skill/find.js';
import { readHistory } from '../../skill/history.js';
import { print, printJson } from '../output.js';
import { complain } from './exit-code.js';

interface HistoryFlags {
  stateRoot?: string;
  diff?: boolean;
  json?: boolean;
}

export function historyCommand(path: string, flags: HistoryFlags): void {
  const skills = findSkills([path]).flatMap((folder) => {
    try {
      return readHistory(folder, flags);
    } catch (error) {
      complain(error);
      return [];
    }
  });
  const changed = skills.filter(({ changes }) => changes.length > 0);
  if (flags.json) printJson({ format_version: 1, skills });
  else if (changed.length > 0) print(changed.map((history) => describeHistory(history, flags)).join('\n\n'));
  else if (skills[0]) print(`No change is recorded in ${skills[0].state_root}.`);
}
