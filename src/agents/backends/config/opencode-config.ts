// Pawl gives OpenCode an agent of its own, whose permissions would override the user's. This carries the user's over.
import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { type AgentRequest, hasShell } from '../../agent.js';
import type { Target } from '../backend.js';
import type { Workplace } from '../program.js';
import { linkEntries } from './linked-folder.js';
import { parseUserConfig, readUserConfig } from './user-config.js';

export const OPENCODE_AGENT = 'pawl';

/** A single action stands for the pattern `*`. */
const byPattern = <T>(entry: z.ZodType<T>): z.ZodType<Record<string, T>> =>
  z.preprocess((value) => (typeof value === 'string' ? { '*': value } : value), z.record(z.string(), entry));

const choices = { model: z.string().optional(), permission: byPattern(byPattern(z.string())).optional() };
const configSchema = z.looseObject({
  ...choices,
  /** `build` is the agent that OpenCode would use by itself. */
  agent: z.object({ build: z.object(choices).optional() }).optional(),
  provider: z
    .record(z.string(), z.looseObject({ options: z.looseObject({ baseURL: z.string().optional() }).optional() }))
    .optional(),
});

type Config = z.infer<typeof configSchema>;

function inlineConfig(): Config {
  return parseUserConfig(process.env.OPENCODE_CONFIG_CONTENT, 'OPENCODE_CONFIG_CONTENT', configSchema) ?? {};
}

function globalFolder(): string {
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'opencode');
}

/** The user's other folders of configuration, which outrank the project's. */
function furtherFolders(): string[] {
  return [join(homedir(), '.opencode'), process.env.OPENCODE_CONFIG_DIR || []].flat();
}

const INSTRUCTIONS = ['skill', 'skills', 'AGENTS.md'];

/** It also reads these of Claude Code's, whatever CLAUDE_CONFIG_DIR says. */
export function opencodeSkillPaths(): string[] {
  const folders = [globalFolder(), ...furtherFolders()];
  return [
    ...folders.flatMap((folder) => INSTRUCTIONS.map((name) => join(folder, name))),
    ...['.agents/skills', '.claude/skills', '.claude/CLAUDE.md'].map((path) => join(homedir(), path)),
  ];
}

/**
 * A folder for OPENCODE_CONFIG_DIR, if the user has an AGENTS.md. OpenCode then looks for that file there alone, and still
 * loads the global configuration. It would install packages into the folder if it found none there.
 */
export function folderWithoutInstructions(scratch: string): string | undefined {
  const chosen = process.env.OPENCODE_CONFIG_DIR;
  const folder = chosen || globalFolder();
  if (!existsSync(join(folder, 'AGENTS.md'))) return undefined;
  const copy = join(scratch, 'home');
  const packages = ['node_modules', 'package.json', 'package-lock.json'];
  linkEntries(folder, copy, (name) => (chosen ? !INSTRUCTIONS.includes(name) : packages.includes(name)));
  return copy;
}

/** The user's configuration with that of these project folders. Later ones outrank earlier ones. */
function readConfigs(project: readonly string[] = []): Config[] {
  const { OPENCODE_CONFIG } = process.env;
  const global = globalFolder();
  const filesIn = (folder: string): string[] => ['opencode.json', 'opencode.jsonc'].map((name) => join(folder, name));
  const paths = [join(global, 'config.json'), ...filesIn(global), ...(OPENCODE_CONFIG ? [OPENCODE_CONFIG] : [])];
  const files = [...paths, ...[...project, ...furtherFolders()].flatMap(filesIn)].map(
    (path) => readUserConfig(path, configSchema) ?? {},
  );
  return [...files, inlineConfig()];
}

function buildModel(configs: readonly Config[]): string | undefined {
  return configs.findLast(({ agent }) => agent?.build?.model)?.agent?.build?.model;
}

export function opencodeTarget(named: string | undefined): Target {
  const configs = readConfigs();
  const chosen = named ?? buildModel(configs) ?? configs.findLast(({ model }) => model)?.model;
  const [provider = '', ...model] = chosen?.split('/') ?? [];
  const url = configs.map((config) => config.provider?.[provider]?.options?.baseURL).findLast(Boolean);
  return { provider, model: model.join('/') || undefined, url };
}

/** The value of OPENCODE_CONFIG_CONTENT for one call. */
export function opencodeConfig(request: AgentRequest, { writable, readable, project }: Workplace): string {
  const configs = readConfigs(project.map(({ user }) => user));
  const layers = [...configs, ...configs.map(({ agent }) => agent?.build)].map((layer) => layer?.permission ?? {});
  const tools = ['read', 'grep', 'glob', 'list'];
  if (hasShell(request)) tools.push('edit', 'bash', 'todowrite');
  if (request.role === 'researcher') tools.push('webfetch', 'websearch');
  const usersRules = (name: string): Rule[] =>
    layers.flatMap((layer) =>
      Object.entries(layer).flatMap(([key, rules]) => (key === name || key === '*' ? Object.entries(rules) : [])),
    );
  const folders = [...readable, ...(hasShell(request) ? [...writable, tmpdir(), '/tmp'] : [])];
  const permission = {
    '*': 'deny',
    ...Object.fromEntries(tools.map((name) => [name, inOrder([['*', 'allow'], ...usersRules(name)])])),
    external_directory: inOrder([
      ...folders.map((folder): Rule => [`${folder}/*`, 'allow']),
      ...usersRules('external_directory').filter(([pattern, action]) => action === 'deny' && pattern !== '*'),
    ]),
  };
  return JSON.stringify({
    ...inlineConfig(),
    agent: { [OPENCODE_AGENT]: { mode: 'primary', permission, model: buildModel(readConfigs()) } },
    // A formatter would put changes into the diff that the model never made.
    formatter: false,
    snapshot: false,
    share: 'disabled',
    // By default a denied tool call ends the session, with no answer.
    experimental: { continue_loop_on_deny: true },
  });
}

type Rule = [pattern: string, action: string];

/**
 * The last rule that matches counts. Nobody is there to ask, and the user has agreed to the role's tools. Some tools take
 * no patterns, so a rule for `*` alone is given as its action.
 */
function inOrder(rules: readonly Rule[]): string | Record<string, string> {
  const latest = rules.filter(([pattern], at) => rules.findLastIndex(([other]) => other === pattern) === at);
  const actions = Object.fromEntries(
    latest.map(([pattern, action]) => [pattern, action === 'deny' ? 'deny' : 'allow']),
  );
  return (latest.length === 1 && actions['*']) || actions;
}
