// What pawl needs to know of the user's Codex configuration. Codex reads the rest by itself.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse } from 'smol-toml';
import * as z from 'zod';
import { listFolder, readText } from '../../../system/files.js';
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
