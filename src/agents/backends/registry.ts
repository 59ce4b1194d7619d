import { resolve } from 'node:path';
import { anthropic } from './anthropic.js';
import type { Backend, Target } from './backend.js';
import { claude } from './claude.js';
import { codex } from './codex.js';
import { command } from './command.js';
import { gemini } from './gemini.js';
import { openai, openaiCompatible } from './openai.js';
import { opencode } from './opencode.js';

/** Every back end. With no `--agent`, `init` takes the first that is installed. */
export const BACKENDS: readonly Backend[] = [
  claude,
  codex,
  gemini,
  opencode,
  anthropic,
  openai,
  openaiCompatible,
  command,
];

/** How each agent is written, as a list for a sentence. `builtIn` are the command's agents that need no model. */
export function agentForms(...builtIn: string[]): string {
  const forms = [...builtIn, ...BACKENDS.map(({ form }) => form)];
  return `${forms.slice(0, -1).join(', ')} or ${forms.at(-1)}`;
}

/** Splits `KIND[:DETAIL]`. The detail is a model or a command line, and may hold colons. */
export function parseSpec(spec: string): { backend: Backend | undefined; detail: string | undefined } {
  const colon = spec.indexOf(':');
  const [kind, detail] = colon < 0 ? [spec] : [spec.slice(0, colon), spec.slice(colon + 1)];
  return { backend: BACKENDS.find((backend) => backend.kind === kind), detail };
}

/** What is wrong with the way an agent is written, if anything. */
export function agentSpecFault(spec: string): string | undefined {
  if (spec === 'tuner' || spec === 'none') return undefined;
  const { backend, detail } = parseSpec(spec);
  if (backend) return backend.detailFault(spec, detail);
  return `There is no agent ${JSON.stringify(spec)}. Use ${agentForms('tuner', 'none')}.`;
}

/** The program or key that an agent lacks, with the remedy. It makes no call, so a login may still fail. */
export function agentMissing(spec: string, cwd: string): string | undefined {
  const { backend, detail = '' } = parseSpec(spec);
  return backend?.missing(spec, detail, cwd);
}

/** The agent programs on PATH. An API is never proposed, since only the user can name its model. */
export function detectAgents(): string[] {
  return BACKENDS.filter((backend) => backend.isInstalled?.()).map(({ kind }) => kind);
}

/** Where any back end finds the user's skills and global instruction files. The paths need not exist. */
export function installedSkillPaths(): string[] {
  return [...new Set(BACKENDS.flatMap((backend) => backend.skillPaths?.() ?? []).map((path) => resolve(path)))];
}

export function agentTarget(spec: string): Target {
  const { backend, detail } = parseSpec(spec);
  return backend?.target(detail) ?? { model: detail ?? spec };
}
