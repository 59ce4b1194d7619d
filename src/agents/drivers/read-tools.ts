import { readdirSync, readFileSync, statSync } from 'node:fs';
import { relative } from 'node:path';
import { type ToolSet, tool } from 'ai';
import * as z from 'zod';
import { decodeForEditing } from '../../system/decode.js';
import { untrustedEnv } from '../../system/environment.js';
import { isInside } from '../../system/files.js';
import { runProcess } from '../../system/process.js';
import { clip, tail } from '../../system/text.js';
import { type Isolation, openToReadTools } from './isolation.js';
import { confine, isGitName } from './tool-paths.js';

/** The most characters that one tool call puts into the conversation. */
export const MAX_TOOL_OUTPUT = 40_000;
const MAX_FILE_BYTES = 20 * 2 ** 20;
const SEARCH_TIMEOUT_MS = 30_000;

export const pathField = z.string().describe('Relative to the working folder');

/** The exact text of a regular file. */
export function readTextFile(path: string): string {
  const stats = statSync(path);
  if (!stats.isFile()) throw new Error('That is not a file.');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`That file has ${stats.size} bytes, which is too many to open.`);
  const text = decodeForEditing(readFileSync(path));
  if (text === undefined) throw new Error('That file is not UTF-8 text.');
  return text;
}

function page(text: string, first: number): string {
  const lines = text.split('\n');
  const shown: string[] = [];
  let size = 0;
  for (const line of lines.slice(first - 1)) {
    size += line.length + 1;
    if (size > MAX_TOOL_OUTPUT && shown.length > 0) break;
    shown.push(clip(line, MAX_TOOL_OUTPUT));
  }
  const next = first + shown.length;
  return shown.join('\n') + (next > lines.length ? '' : `\n[${lines.length} lines. Go on with first_line ${next}.]`);
}

/** In a process of its own, so that a slow pattern cannot hang pawl. `grep -r` follows no links. `path` is a real path. */
async function search(root: string, pattern: string, path: string, signal?: AbortSignal): Promise<string> {
  const target = isInside(root, path) ? `./${relative(root, path)}` : path;
  const skipped = ['--exclude=.git', '--exclude-dir=.git', '--exclude-dir=node_modules', '--devices=skip'];
  const { ending, code, stdout, stderr, truncated } = await runProcess({
    argv: ['grep', '-rnHIE', ...skipped, '-e', pattern, '--', target],
    cwd: root,
    env: untrustedEnv(),
    timeoutMs: SEARCH_TIMEOUT_MS,
    trusted: true,
    signal,
  });
  if (code === 1) return 'No matches.';
  if (stdout.length === 0) throw new Error(`The search failed (${ending}). ${tail(stderr.toString())}`);
  const found = stdout
    .toString()
    .replace(/^\.\/+/gm, '')
    .replace(/^(.{300}).+$/gm, '$1…');
  const tooMany = truncated || found.length > MAX_TOOL_OUTPUT;
  return clip(found, MAX_TOOL_OUTPUT) + (tooMany ? '\n[Too many matches. Narrow it.]' : '');
}

/** The tools of every role. `root` is a real path. */
export function readTools(root: string, isolation?: Isolation): ToolSet {
  const others = openToReadTools(isolation);
  const find = (path: string): string => confine(root, path, others);
  const place =
    others.length === 0
      ? pathField
      : pathField.describe(`Relative to the working folder, or a full path under ${others.join(' or ')}`);
  return {
    list: tool({
      description: 'Lists one folder. The names of folders end in a slash.',
      inputSchema: z.object({ path: place.default('.') }),
      execute: ({ path }) => {
        const entries = readdirSync(find(path), { withFileTypes: true });
        const names = entries
          .filter(({ name }) => !isGitName(name))
          .map((entry) => entry.name + (entry.isDirectory() ? '/' : ''));
        return clip(names.sort().join('\n'), MAX_TOOL_OUTPUT) || 'The folder is empty.';
      },
    }),
    read: tool({
      description: 'Reads a text file. A long one comes in parts.',
      inputSchema: z.object({ path: place, first_line: z.int().min(1).default(1) }),
      execute: ({ path, first_line }) => page(readTextFile(find(path)), first_line) || '[Nothing there.]',
    }),
    search: tool({
      description: 'Finds the lines that match a POSIX extended regular expression, in a file or under a folder.',
      inputSchema: z.object({ pattern: z.string(), path: place.default('.') }),
      execute: ({ pattern, path }, { abortSignal }) => search(root, pattern, find(path), abortSignal),
    }),
  };
}
