import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { PawlError } from '../../system/errors.js';
import { writeAtomic } from '../../system/files.js';
import { cacheFolder } from '../../system/folders.js';
import { tryParseJson } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { hasShell } from '../agent.js';
import { extractJson, optionalAmount, promptWithSchema } from '../reply.js';
import { sumKnown, totalUsage } from '../usage.js';
import { type Backend, installedProgram } from './backend.js';
import { providerFailure } from './failures.js';
import { crash, modelFlag, type Program } from './program.js';

const LOGIN = 'Set GEMINI_API_KEY, or set up Vertex AI. Gemini CLI no longer takes a personal Google log-in.';
const NOT_LOGGED_IN = 41;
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

const tokensSchema = z.object({
  prompt: optionalAmount,
  cached: optionalAmount,
  candidates: optionalAmount,
  thoughts: optionalAmount,
});
const modelSchema = z.object({ tokens: tokensSchema, api: z.object({ totalRequests: optionalAmount }).optional() });
const resultSchema = z.object({
  response: z.string().optional(),
  stats: z
    .object({ models: z.record(z.string(), modelSchema) })
    .optional()
    .catch(undefined),
  error: z.object({ message: z.string(), code: optionalAmount }).optional(),
});

/**
 * Gemini has no read-only mode. The user's policies may deny a reading tool, and cannot allow one that changes things.
 * Their folder is named too, since `--policy` replaces it.
 */
function readOnlyPolicies(): string[] {
  const rule = (tools: unknown, decision: string, priority: number): string =>
    `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`;
  const policy = rule('*', 'deny', 0) + rule(READ_TOOLS, 'allow', 1) + rule(CHANGING_TOOLS, 'deny', 999);
  const own = join(cacheFolder(), 'gemini', `${sha256(policy).slice(0, 16)}.toml`);
  const users = join(process.env.GEMINI_CLI_HOME || homedir(), '.gemini', 'policies');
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

/** The indented JSON object that ends a stream. */
function lastObject(text: string): z.infer<typeof resultSchema> | undefined {
  const json = text.slice(text.lastIndexOf('\n{') + 1, text.lastIndexOf('\n}') + 2);
  return resultSchema.safeParse(tryParseJson(json)).data;
}

const program: Program = {
  invoke(request, { detail: model, readable }) {
    const rights = hasShell(request)
      ? ['yolo']
      : ['default', ...readOnlyPolicies().flatMap((path) => ['--policy', path])];
    const flags = ['--skip-trust', '--output-format', 'json', '--approval-mode', ...rights];
    const folders = readable.flatMap((folder) => ['--include-directories', folder]);
    const argv = ['gemini', ...flags, ...folders, ...modelFlag(model)];
    const prompt = promptWithSchema(request);
    return { argv, stdin: prompt.startsWith('/') ? `The task:\n${prompt}` : prompt };
  },

  read(output) {
    const result = lastObject(output.stdout) ?? lastObject(output.stderr);
    const by_model = Object.entries(result?.stats?.models ?? {}).map(([model, { tokens, api }]) => ({
      model,
      input_tokens: tokens.prompt,
      cached_input_tokens: tokens.cached,
      output_tokens: sumKnown([tokens.candidates, tokens.thoughts]),
      requests: api?.totalRequests,
    }));
    const usage = { ...totalUsage(by_model), by_model };
    if (result?.error) {
      const known = output.stderr.includes('ModelNotFoundError') ? 404 : result.error.code;
      const status = output.code === NOT_LOGGED_IN ? 401 : known;
      const body = output.stderr.includes('RetryableQuotaError') ? 'RESOURCE_EXHAUSTED' : undefined;
      return { error: providerFailure(result.error.message, { status, body }, LOGIN), usage };
    }
    if (result?.response === undefined) return { error: crash(output), usage };
    return { output: extractJson(result.response), usage };
  },
};

export const gemini: Backend = {
  ...installedProgram('gemini', '@google/gemini-cli', 'set GEMINI_API_KEY'),
  target: (model) => ({ model, provider: 'google', url: process.env.GOOGLE_GEMINI_BASE_URL }),
  program,
};
