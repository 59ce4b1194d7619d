import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { withoutSubjects, wordsOf } from './command-words.js';

/** A command as far as it can be read without running it. */
export interface CommandText {
  /** The command, the package scripts that it calls, and the small files that they name. */
  text: string;
  /** The absolute paths of the files that it names, other than sources that it only lints or compiles. */
  files: string[];
}

const LARGEST_SCRIPT = 200_000;

/** The file's text, '' if it is too large to be a script, or undefined if there is no such file. */
function scriptAt(path: string): string | undefined {
  try {
    const stats = statSync(path);
    if (!stats.isFile()) return undefined;
    return stats.size > LARGEST_SCRIPT ? '' : readFileSync(path, 'utf8');
  } catch {
    // Most words of a command are not paths.
    return undefined;
  }
}

function packageScripts(folder: string): Map<string, unknown> {
  try {
    return new Map(Object.entries(JSON.parse(scriptAt(resolve(folder, 'package.json')) ?? '').scripts));
  } catch {
    return new Map();
  }
}

export function readCommand(command: string, folder: string): CommandText {
  const scripts = packageScripts(folder);
  // A set's loop also visits what is added meanwhile, once.
  const lines = new Set([command]);
  for (const line of lines) {
    if (!/\b(npm|pnpm|yarn|bun)\b|--run\b/.test(line)) continue;
    for (const name of wordsOf(line).flatMap((word) => [`pre${word}`, word])) {
      const script = scripts.get(name);
      if (typeof script === 'string') lines.add(script);
    }
  }
  const words = [...lines]
    .map(withoutSubjects)
    .flatMap(wordsOf)
    .map((word) => (word === 'make' ? 'Makefile' : word));
  const files = [...new Set(words.map((word) => resolve(folder, word)))].filter((path) => scriptAt(path) !== undefined);
  return { text: [...lines, ...files.map(scriptAt)].join('\n'), files };
}
