// Claude Code's restricted mode reads no settings file. This collects what must hold all the same.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../../../system/process.js';
import type { ProjectFolder } from '../program.js';
import { readUserConfig } from './user-config.js';

const text = z.string().optional();

/** Where calls go, and who pays. Hooks and allow rules are left out. */
const settingsSchema = z.object({
  env: z.record(z.string(), z.coerce.string()).optional(),
  model: text,
  fallbackModel: z.unknown().optional(),
  modelOverrides: z.unknown().optional(),
  effortLevel: text,
  apiKeyHelper: text,
  awsAuthRefresh: text,
  awsCredentialExport: text,
  gcpAuthRefresh: text,
  permissions: z.object({ deny: z.array(z.string()).optional() }).optional(),
});

type Settings = z.infer<typeof settingsSchema>;

function claudeHome(): string {
  return process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude');
}

export function claudeSkillPaths(): string[] {
  return ['skills', 'plugins', 'agents', 'commands', 'rules', 'CLAUDE.md'].map((name) => join(claudeHome(), name));
}

/** The user's settings, and then those of each project folder, as one file for `--settings`. */
export function claudeSettings(project: readonly ProjectFolder[]): Settings & { env: Env } {
  const home = claudeHome();
  const layers = [readLayer(join(home, 'settings.json'), home), ...project.flatMap(projectLayers)];
  const deny = layers.flatMap(({ permissions }) => permissions?.deny ?? []);
  return {
    ...Object.assign({}, ...layers),
    env: Object.assign({}, ...layers.map(({ env }) => env)),
    permissions: { deny: [...new Set(deny.flatMap((rule) => [rule, inWorktree(rule, project[0])]))] },
  };
}

/** A committed file came with the repository, so it may not redirect the user's key or run a command with it. */
function projectLayers({ user, own }: ProjectFolder): Settings[] {
  return ['.claude/settings.json', '.claude/settings.local.json'].map((name) => {
    const layer = readLayer(join(user, name), user);
    const { model, permissions } = layer;
    return existsSync(join(own, name)) ? { ...(model && { model }), permissions } : layer;
  });
}

/** In a rule, a path with one leading slash starts at `anchor`, and one with two at the root. */
function readLayer(path: string, anchor: string): Settings {
  const settings = readUserConfig(path, settingsSchema) ?? {};
  const absolute = (rule: string): string =>
    rule.replace(/^(Read|Edit|Write)\((~?)\/(?!\/)/, (_, tool, home) => `${tool}(/${home ? homedir() : anchor}/`);
  return { ...settings, permissions: { deny: settings.permissions?.deny?.map(absolute) } };
}

/** A rule about a file of the user's checkout also covers that file in the worktree. */
function inWorktree(rule: string, top: ProjectFolder | undefined): string {
  return top ? rule.replace(`(/${top.user}/`, () => `(/${top.own}/`) : rule;
}
