// What pawl needs to know of the user's Codex configuration. Codex reads the rest by itself.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { listFolder, readText } from '../../../system/files.js';
import type { Env } from '../../../system/process.js';
import type { Target } from '../backend.js';
import { readUserConfig } from './user-config.js';

const text = z.string().optional();
const configSchema = z.object({
  model: text,
  model_provider: text,
  openai_base_url: text,
  model_providers: z.record(z.string(), z.object({ base_url: text })).optional(),
  sandbox_workspace_write: z.object({ network_access: z.boolean().optional() }).optional(),
});

/** The providers that Codex has built in for a server on this machine. */
const LOCAL_PROVIDERS = ['ollama', 'lmstudio'];

function codexHome(): string {
  return process.env.CODEX_HOME || join(homedir(), '.codex');
}

export function codexSkillPaths(): string[] {
  const own = ['skills', 'plugins', 'AGENTS.md', 'AGENTS.override.md'].map((name) => join(codexHome(), name));
  return [...own, join(homedir(), '.agents', 'skills')];
}

function readConfig(): z.infer<typeof configSchema> {
  return readUserConfig(join(codexHome(), 'config.toml'), configSchema, (toml) => parse(toml)) ?? {};
}

export function codexTarget(named: string | undefined): Target {
  const { model, model_provider: provider = 'openai', model_providers, openai_base_url } = readConfig();
  const builtIn = LOCAL_PROVIDERS.includes(provider) ? 'http://localhost' : openai_base_url;
  return { model: named ?? model, provider, url: model_providers?.[provider]?.base_url ?? builtIn };
}

/** With no network, Codex's sandbox also refuses loopback, and the pipes that Node gives a child process. */
export function opensNetwork(): boolean {
  return readConfig().sandbox_workspace_write?.network_access !== false;
}

/** Whether the user has a rule that forbids a command. */
export function forbidsCommands(): boolean {
  const folder = join(codexHome(), 'rules');
  const files = listFolder(folder).filter((name) => name.endsWith('.rules'));
  return files.some((name) => /^[^#\n]*["']forbidden["']/m.test(readText(join(folder, name)) ?? ''));
}

/** Leaves out the user's skills, and keeps pawl's variables whatever the user's policy lets a command inherit. */
export function skillRoleFlags(prompt: string, env: Env): string[] {
  // `$name` in a prompt loads that skill, even if none is listed.
  const named = [...new Set(prompt.match(/(?<=\$)[\w:-]{1,128}/g))];
  const settings = [
    'skills.include_instructions=false',
    `skills.config=[${named.map((name) => `{name="${name}",enabled=false}`).join(',')}]`,
    'features.plugins=false',
    'features.memories=false',
    ...Object.entries(env).flatMap(([name, value]) =>
      value === undefined ? [] : `shell_environment_policy.set.${name}=${JSON.stringify(value)}`,
    ),
  ];
  return settings.flatMap((setting) => ['-c', setting]);
}
