// What happened in a trial, for its grader and for the proposer.
import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { ToolStep } from '../../agents/agent.js';
import { maskSecrets } from '../../system/environment.js';
import { clip, oneLine, pluralize } from '../../system/text.js';
import type { Snapshot } from './task-folder.js';

/** The most characters for the tool calls, and for the files. */
const ROOM = { steps: 3000, files: 1200 };
const SHOWN_OF_FILE = 400;

/** Empty if the back end names no tool calls and no file changed. */
export function accountOf(
  steps: readonly ToolStep[] | undefined,
  folder: string,
  before: Snapshot,
  after: Snapshot,
): string {
  const files = [...new Set([...after.keys(), ...before.keys()])]
    .filter((name) => before.get(name) !== after.get(name))
    .map((name) => (after.has(name) ? describeFile(folder, name, before.has(name)) : `- deleted ${oneLine(name)}`));
  const calls = steps?.map(describeStep);
  return maskSecrets(
    [
      ...(calls ? [calls.length > 0 ? `Tool calls:\n${firstAndLast(calls, ROOM.steps)}` : 'It called no tool.'] : []),
      ...(files.length > 0 ? [`Files:\n${firstAndLast(files, ROOM.files)}`] : []),
    ].join('\n'),
  );
}

/** The output of a call that failed says most, so more of it is kept. */
function describeStep({ tool, input, output = '', failed }: ToolStep): string {
  const end = oneLine(output, Number.POSITIVE_INFINITY).slice(failed ? -400 : -160);
  return `- ${oneLine(tool, 40)}: ${oneLine(input, 300)}${failed ? ' [failed]' : ''}${end && `\n  -> ${end}`}`;
}

function describeFile(folder: string, name: string, existed: boolean): string {
  const path = join(folder, name);
  const head = `- ${existed ? 'changed' : 'created'} ${oneLine(name)} (${pluralize(statSync(path).size, 'byte')})`;
  if (existed) return head;
  const start = Buffer.alloc(SHOWN_OF_FILE);
  const descriptor = openSync(path, 'r');
  const text = start.toString('utf8', 0, readSync(descriptor, start));
  closeSync(descriptor);
  return text.includes('\0') ? head : `${head}, which starts ${JSON.stringify(text)}`;
}

/** As many lines as fit, from both ends. */
function firstAndLast(lines: readonly string[], room: number): string {
  const [first, rest, last]: [string[], string[], string[]] = [[], lines.map((line) => clip(line, room / 2)), []];
  for (let used = 0; rest.length > 0; ) {
    const fromStart = first.length <= last.length;
    used += (rest.at(fromStart ? 0 : -1) ?? '').length + 1;
    if (used > room) break;
    if (fromStart) first.push(...rest.splice(0, 1));
    else last.unshift(...rest.splice(-1));
  }
  return [...first, ...(rest.length > 0 ? [`- (${rest.length} more)`] : []), ...last].join('\n');
}
