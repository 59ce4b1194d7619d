import { accessSync, constants, existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findProgram } from '../system/process.js';

/** The agent programs, each with the npm package that holds it. */
const PACKAGES = new Map([
  ['claude', '@anthropic-ai/claude-code'],
  ['codex', '@openai/codex'],
  ['gemini', '@google/gemini-cli'],
  ['opencode', 'opencode-ai'],
]);

/** The APIs, each with the variable that it cannot do without. */
const VARIABLES = new Map([
  ['anthropic', 'ANTHROPIC_API_KEY'],
  ['openai', 'OPENAI_API_KEY'],
  ['openai-compatible', 'OPENAI_BASE_URL'],
]);

const FORMS =
  'tuner, none, claude[:MODEL], codex[:MODEL], gemini[:MODEL], opencode[:PROVIDER/MODEL], anthropic:MODEL, openai:MODEL, openai-compatible:MODEL or command:CMD';

/** Words that start a command line and are not programs on PATH. */
const SHELL_WORDS =
  /^(\.|cd|exec|exit|export|eval|set|unset|if|for|while|until|case|read|trap|ulimit|umask|command|source|time|wait)$/;

/** Splits `KIND[:DETAIL]`. The detail is a model or a command line, and may hold colons. */
export function parseSpec(spec: string): { kind: string; detail: string | undefined } {
  const colon = spec.indexOf(':');
  return colon < 0 ? { kind: spec, detail: undefined } : { kind: spec.slice(0, colon), detail: spec.slice(colon + 1) };
}

/** What is wrong with the way an agent is written, if anything. */
export function agentSpecFault(spec: string): string | undefined {
  const { kind, detail } = parseSpec(spec);
  const given = JSON.stringify(spec);
  if (spec === 'tuner' || spec === 'none' || PACKAGES.has(spec)) return undefined;
  if (kind === 'command') {
    return detail?.trim() ? undefined : `The agent ${given} names no command. Write it like "command:node agent.mjs".`;
  }
  if (!PACKAGES.has(kind) && !VARIABLES.has(kind)) return `There is no agent ${given}. Use ${FORMS}.`;
  if (!detail) return `The agent ${given} names no model. Write it as ${kind}:MODEL.`;
  if (/^-|[\s\p{Cc}]/u.test(detail)) {
    return `The model in the agent ${given} starts with a dash or holds white space. Write it as ${kind}:MODEL.`;
  }
  if (kind === 'opencode' && !detail.includes('/')) {
    return `The agent ${given} names no provider. Write it as opencode:PROVIDER/MODEL; \`opencode models\` lists them.`;
  }
  return undefined;
}

/** The program or key that an agent lacks, with the remedy. Makes no call, so a login may still fail. */
export function agentMissing(spec: string, cwd: string): string | undefined {
  const { kind, detail = '' } = parseSpec(spec);
  if (kind === 'command') return commandMissing(detail, cwd);
  const packageName = PACKAGES.get(kind);
  if (packageName && !findProgram(kind)) {
    return `The agent ${spec} needs the program \`${kind}\`, which is not on PATH. Install it (\`npm install -g ${packageName}\`) and log in, or choose another agent.`;
  }
  const variable = VARIABLES.get(kind);
  if (!variable || process.env[variable]) return undefined;
  if (kind === 'anthropic' && process.env.ANTHROPIC_AUTH_TOKEN) return undefined;
  const value = kind === 'openai-compatible' ? "your server's address, such as http://localhost:11434/v1" : 'your key';
  return `The agent ${spec} needs the environment variable ${variable}, which is not set. Set it to ${value}, or choose another agent.`;
}

/** Judges only a command line that starts with a plain word. The shell reports on the others when they run. */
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

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** The agent programs on PATH. An API is never proposed, since only the user can name its model. */
export function detectAgents(): string[] {
  return [...PACKAGES.keys()].filter((name) => findProgram(name));
}

/** What pawl cannot enforce for this agent, for the user to read before consenting. */
export function agentCaveat(spec: string): string | undefined {
  const { kind } = parseSpec(spec);
  if (kind === 'command') {
    return 'The agent command runs with your rights and your keys, outside any sandbox. Nothing keeps it in its folder or offline.';
  }
  if (kind === 'codex') {
    return "Codex's commands run in Codex's own sandbox, which lets them read your files. It reports no cost, so the spending cap needs `prices`.";
  }
  if (VARIABLES.has(kind)) {
    return "The model's shell commands are confined only as far as the benchmark's are. The API reports no cost, so the spending cap needs `prices`.";
  }
  if (!PACKAGES.has(kind)) return undefined;
  const cost = kind === 'gemini' ? ' It reports no cost, so the spending cap needs `prices`.' : '';
  return `When it edits, ${kind} runs shell commands with your rights, outside pawl's sandbox. It is told to install nothing and stay offline, but that is not enforced.${cost}`;
}
