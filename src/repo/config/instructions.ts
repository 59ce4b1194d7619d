// The repository's instructions for agents. They come from the user's checkout, where no attempt can have changed them.

import { statSync } from 'node:fs';
import { join, posix, relative } from 'node:path';
import { pathMatcher } from '../../git/patterns.js';
import { fromSubfolder } from '../../measure/sandbox/shared-paths.js';
import { messageOrRethrow } from '../../system/errors.js';
import { ifPresent, isInside, readText, realPath } from '../../system/files.js';
import type { Topic } from '../state/topic.js';
import type { Settings } from './settings.js';

const NAMES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];

export interface Instructions {
  /** From the folder in which agents work. */
  path: string;
  text: string;
}

/** Those of the top folder first, and those of `subfolder` last. A link to another one counts once. */
export function readInstructions(
  { repo }: Topic,
  { subfolder, hidden_files }: Settings,
  warn: (message: string) => void,
): Instructions[] {
  const parts = subfolder.split('/').filter(Boolean);
  const folders = ['', ...parts.map((_, at) => parts.slice(0, at + 1).join('/'))];
  const isHidden = pathMatcher(hidden_files, subfolder);
  const found: Instructions[] = [];
  for (const path of folders.flatMap((folder) => NAMES.map((name) => posix.join(folder, name)))) {
    try {
      const file = realPath(join(repo.top, path));
      const isReadable = isInside(repo.top, file) && !isHidden(relative(repo.top, file));
      const text = isReadable && ifPresent(() => statSync(file))?.isFile() && readText(file);
      const clean = text ? text.replaceAll('\r\n', '\n').trim() : '';
      if (clean && !found.some((other) => other.text === clean))
        found.push({ path: fromSubfolder(subfolder, path), text: clean });
    } catch (error) {
      warn(`Agents are not given ${path}. ${messageOrRethrow(error)}`);
    }
  }
  return found;
}
