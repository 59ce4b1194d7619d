import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ancestors } from '../../../system/files.js';
import { isProjectInstructions } from '../../find.js';
import { pluginRootOf } from '../../plugin.js';

/** What a host takes a Markdown file for. A `prompt` is AGENTS.md, CLAUDE.md, or any other plain instructions. */
export type FileKind = 'skill' | 'subagent' | 'command' | 'prompt';

/** The folder and those above it, up to the top of its git repository if it is in one. */
export function foldersUpToRepository(folder: string): string[] {
  const folders = ancestors(folder);
  const top = folders.findIndex((path) => existsSync(join(path, '.git')));
  return top < 0 ? folders : folders.slice(0, top + 1);
}

/** The kind of a file that is not a SKILL.md. Any project may have an `agents` folder, so that name is not enough. */
export function kindOfFile(file: string, hasFrontmatter: boolean): FileKind {
  if (isProjectInstructions(file) || basename(file) === 'README.md') return 'prompt';
  const part = foldersUpToRepository(dirname(file)).find((path) => /^(?:agents|commands)$/.test(basename(path)));
  if (!part) return 'prompt';
  const owner = dirname(part);
  const isLoaded = basename(owner) === '.claude' || pluginRootOf(part) === owner;
  // Other hosts keep theirs in hidden folders too, such as .github/agents, and ask for other keys.
  const looksSo = hasFrontmatter && part === dirname(file) && !basename(owner).startsWith('.');
  if (!isLoaded && !looksSo) return 'prompt';
  return basename(part) === 'agents' ? 'subagent' : 'command';
}
