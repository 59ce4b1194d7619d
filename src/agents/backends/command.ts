import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { tryParseJson } from '../../system/json.js';
import { findProgram, isExecutable, shell } from '../../system/process.js';
import { oneLine } from '../../system/text.js';
import { replySchema } from '../reply.js';
import type { Backend } from './backend.js';
import { crash, type Program } from './program.js';

const program: Program = {
  invoke({ role, prompt, schema, cwd, canEdit, canRun, context }, { detail: line = '' }) {
    const request = { protocol: 1, role, prompt, schema, cwd, can_edit: canEdit, can_run: canRun, context };
    return { argv: shell(line), stdin: `${JSON.stringify(request)}\n` };
  },

  read(output) {
    const text = output.stdout.trimEnd();
    const last = text.slice(text.lastIndexOf('\n') + 1).trim();
    const reply = replySchema.safeParse(tryParseJson(last)).data;
    if (reply && ('error' in reply || output.code === 0)) return reply;
    if (output.code !== 0 || last === '') return { error: crash(output), usage: reply?.usage, steps: reply?.steps };
    const message = `The last line on stdout must be {"output": …} or {"error": …}, and was: ${oneLine(last, 300)}`;
    return { error: { kind: 'other', message } };
  },
};

/** Any program: one JSON object on stdin, and the answer on the last line of stdout. */
export const command: Backend = {
  kind: 'command',
  form: 'command:CMD',
  caveats: () => ['The agent command runs with your rights and your keys. Nothing keeps it offline.'],
  reportsCost: 'sometimes',
  target: () => ({}),
  detailFault: (spec, line) =>
    line?.trim()
      ? undefined
      : `The agent ${JSON.stringify(spec)} names no command. Write it like "command:node agent.mjs".`,
  missing: (_spec, line, cwd) => commandMissing(line, cwd),
  program,
};

/** Words that start a command line and are not programs on PATH. */
const SHELL_WORDS =
  /^(\.|cd|exec|exit|export|eval|set|unset|if|for|while|until|case|read|trap|ulimit|umask|command|source|time|wait)$/;

/** Checks only a command line that starts with a plain word. The shell reports on the others when they run. */
function commandMissing(line: string, cwd: string): string | undefined {
  const word = /^\s*([\w./+-]+)(?:\s|$)/.exec(line)?.[1];
  if (word === undefined || SHELL_WORDS.test(word)) return undefined;
  if (word.includes('/') ? isExecutable(resolve(cwd, word)) : findProgram(word)) return scriptMissing(line, cwd);
  const fault = word.includes('/') ? `is not an executable file (seen from ${cwd})` : 'is not on PATH';
  return `The agent's command starts with \`${word}\`, which ${fault}. Install it or correct the command.`;
}

function scriptMissing(line: string, cwd: string): string | undefined {
  const script = /^\s*(?:\S*\/)?(?:node|python[\d.]*|(?:ba)?sh)\s+([\w./+][\w./+-]*)(?:\s|$)/.exec(line)?.[1];
  if (script === undefined || ['', '.js'].some((ending) => existsSync(resolve(cwd, script + ending)))) return undefined;
  return `The agent's command runs \`${script}\`, which does not exist (seen from ${cwd}). Correct the command.`;
}
