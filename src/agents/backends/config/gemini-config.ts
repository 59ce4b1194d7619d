// Gemini CLI has no flag for a read-only role, nor for leaving out the user's skills. These files do both.
import { existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { PawlError } from '../../../system/errors.js';
import { writeAtomic } from '../../../system/files.js';
import { cacheFolder } from '../../../system/folders.js';
import { sha256 } from '../../../system/text.js';
import { linkEntries } from './linked-folder.js';
import { readUserConfig } from './user-config.js';

const READ_TOOLS = ['read_file', 'read_many_files', 'list_directory', 'glob', 'grep_search'];
const CHANGING_TOOLS = [
  'write_file',
  'replace',
  'run_shell_command',
  'enter_plan_mode',
  'exit_plan_mode',
  'save_memory',
  'mcp_*',
];
/** The entries of `.gemini` that hold instructions for the model. */
const INSTRUCTIONS = ['skills', 'extensions', 'agents', 'commands', 'GEMINI.md'];
/** Its transcripts, and its memory of each project. */
const RECORDS = ['tmp', 'history', 'projects.json'];

const settingsSchema = z.looseObject({
  security: z
    .looseObject({
      environmentVariableRedaction: z.looseObject({ allowed: z.array(z.string()).optional() }).optional(),
    })
    .optional(),
});

function geminiHome(): string {
  return process.env.GEMINI_CLI_HOME || homedir();
}

export function geminiSkillPaths(): string[] {
  return [...INSTRUCTIONS.map((name) => join(geminiHome(), '.gemini', name)), join(geminiHome(), '.agents', 'skills')];
}

/**
 * Fills `home`, for GEMINI_CLI_HOME, with the user's settings, keys and policies, and none of their instructions. The
 * `variables` must reach its shell, from which it removes all that it does not know under GitHub Actions.
 */
export function writeHomeWithoutSkills(home: string, variables: readonly string[]): void {
  const [users, own] = [join(geminiHome(), '.gemini'), join(home, '.gemini')];
  const leftOut = [...INSTRUCTIONS, ...RECORDS, 'settings.json'];
  linkEntries(geminiHome(), home, (name) => name === '.env');
  // A setting can give the instruction file another name.
  linkEntries(users, own, (name) => !leftOut.includes(name) && !/\.md$/i.test(name));
  const { security, ...settings } = readUserConfig(join(users, 'settings.json'), settingsSchema) ?? {};
  const redaction = security?.environmentVariableRedaction;
  const environmentVariableRedaction = { ...redaction, allowed: [...(redaction?.allowed ?? []), ...variables] };
  const changed = { skills: { enabled: false }, security: { ...security, environmentVariableRedaction } };
  writeFileSync(join(own, 'settings.json'), JSON.stringify({ ...settings, ...changed }));
}

/**
 * Gemini has no read-only mode. The user's policies may deny a reading tool, and cannot allow one that changes things.
 * Their folder is named too, since `--policy` replaces it.
 */
export function readOnlyPolicies(): string[] {
  const rule = (tools: unknown, decision: string, priority: number): string =>
    `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`;
  const policy = rule('*', 'deny', 0) + rule(READ_TOOLS, 'allow', 1) + rule(CHANGING_TOOLS, 'deny', 999);
  const own = join(cacheFolder(), 'gemini', `${sha256(policy).slice(0, 16)}.toml`);
  const users = join(geminiHome(), '.gemini', 'policies');
  const paths = [own, ...(existsSync(users) ? [users] : [])];
  // Gemini would split the path at the comma, find no policy, and run without one.
  const split = paths.find((path) => path.includes(','));
  if (split) {
    const variable = split === own ? 'XDG_CACHE_HOME' : 'GEMINI_CLI_HOME';
    throw new PawlError(`Gemini cannot load ${split}, as it holds a comma. Set ${variable} to a folder without one.`);
  }
  writeAtomic(own, policy);
  return paths;
}
