import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ancestorsOf } from './spelling.js';

/** What a host takes a Markdown file for. A `prompt` is AGENTS.md, CLAUDE.md, or any other plain instructions. */
export type FileKind = 'skill' | 'subagent' | 'command' | 'prompt';

/** The folder and those above it, up to the top of its git repository if it is in one. */
export function foldersUpToRepository(folder: string): string[] {
  const folders = ancestorsOf(folder);
  const top = folders.findIndex((path) => existsSync(join(path, '.git')));
  return top < 0 ? folders : folders.slice(0, top + 1);
}

/** The top folder of the plugin that `folder` is in, if any. */
export function pluginRootOf(folder: string): string | undefined {
  let aboveParts: string | undefined;
  for (const path of foldersUpToRepository(folder)) {
    // These hold a project's own skills, even if the project is a plugin.
    if (/^\.(?:claude|agents|codex)$/.test(basename(path)) && aboveParts === path) return undefined;
    if (hasManifest(path, 'plugin.json')) return path;
    // A plugin that a marketplace lists needs no manifest of its own.
    if (hasManifest(path, 'marketplace.json')) return aboveParts ?? path;
    if (/^(?:skills|agents|commands)$/.test(basename(path))) aboveParts ??= dirname(path);
  }
  return undefined;
}

function hasManifest(folder: string, name: string): boolean {
  return ['.claude-plugin', '.codex-plugin'].some((hidden) => existsSync(join(folder, hidden, name)));
}

/** Whether a host loads the file as the instructions of the project that it is in. */
export function isProjectInstructions(file: string): boolean {
  return /^(?:AGENTS|CLAUDE|GEMINI)(?:\.\w+)?\.md$/.test(basename(file));
}

/** The kind of a file that is not a SKILL.md. Any project may have an `agents` folder, so that name is not enough. */
export function kindOfFile(file: string, hasFrontmatter: boolean): FileKind {
  if (isProjectInstructions(file) || basename(file) === 'README.md') return 'prompt';
  const part = foldersUpToRepository(dirname(file)).find((path) => /^(?:agents|commands)$/.test(basename(path)));
  if (!part) return 'prompt';
  const owner = dirname(part);
  const isLoaded = basename(owner) === '.claude' || hasManifest(owner, 'plugin.json');
  // Other hosts keep theirs in hidden folders too, such as .github/agents, and ask for other keys.
  const looksSo = hasFrontmatter && part === dirname(file) && !basename(owner).startsWith('.');
  if (!isLoaded && !looksSo) return 'prompt';
  return basename(part) === 'agents' ? 'subagent' : 'command';
}
