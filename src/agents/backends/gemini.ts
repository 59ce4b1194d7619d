import { join } from 'node:path';
import * as z from 'zod';
import { PawlError } from '../../system/errors.js';
import { writeAtomic } from '../../system/files.js';
import { cacheFolder } from '../../system/folders.js';
import { tryParseJson } from '../../system/json.js';
import { sha256 } from '../../system/text.js';
import { hasShell } from '../agent.js';
import { sumKnown } from '../prices.js';
import { extractJson, optionalAmount, promptWithSchema } from '../reply.js';
import { type Backend, installedProgram } from './backend.js';
import { providerFailure } from './failures.js';
import { crash, modelFlag, type Program } from './program.js';

const LOGIN = 'Run `gemini` and log in, or set GEMINI_API_KEY.';
const NOT_LOGGED_IN = 41;
const READ_TOOLS = ['read_file', 'read_many_files', 'list_directory', 'glob', 'grep_search'];

const tokensSchema = z.object({ prompt: optionalAmount, candidates: optionalAmount, thoughts: optionalAmount });
const resultSchema = z.object({
  response: z.string().optional(),
  stats: z
    .object({ models: z.record(z.string(), z.object({ tokens: tokensSchema })) })
    .optional()
    .catch(undefined),
  error: z.object({ message: z.string(), code: optionalAmount }).optional(),
});

/** Gemini has no read-only mode. Denying all other tools also covers those of extensions and later releases. */
function policyAllowing(names: string[]): string {
  const rule = (tools: unknown, decision: string, priority: number): string =>
    `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = ${priority}\n`;
  const policy = rule('*', 'deny', 998) + rule(names, 'allow', 999);
  const path = join(cacheFolder(), 'gemini', `${sha256(policy).slice(0, 16)}.toml`);
  // Gemini would split the path at the comma, find no policy, and run without one.
  if (path.includes(',')) {
    throw new PawlError(`Gemini cannot load ${path}, as it holds a comma. Set XDG_CACHE_HOME to a folder without one.`);
  }
  writeAtomic(path, policy);
  return path;
}

/** The indented JSON object that ends a stream. */
function lastObject(text: string): z.infer<typeof resultSchema> | undefined {
  const json = text.slice(text.lastIndexOf('\n{') + 1, text.lastIndexOf('\n}') + 2);
  return resultSchema.safeParse(tryParseJson(json)).data;
}

const program: Program = {
  invoke(request, model) {
    const rights = hasShell(request) ? ['yolo'] : ['default', '--policy', policyAllowing(READ_TOOLS)];
    const flags = ['--skip-trust', '--output-format', 'json', '--approval-mode', ...rights];
    const argv = ['gemini', ...flags, ...modelFlag(model)];
    const prompt = promptWithSchema(request);
    return { argv, stdin: prompt.startsWith('/') ? `The task:\n${prompt}` : prompt };
  },

  read(output) {
    const result = lastObject(output.stdout) ?? lastObject(output.stderr);
    const tokens = Object.values(result?.stats?.models ?? {}).map((model) => model.tokens);
    const usage = {
      input_tokens: sumKnown(tokens.map(({ prompt }) => prompt)),
      output_tokens: sumKnown(tokens.flatMap(({ candidates, thoughts }) => [candidates, thoughts])),
    };
    if (result?.error) {
      const known = output.stderr.includes('ModelNotFoundError') ? 404 : result.error.code;
      const status = output.code === NOT_LOGGED_IN ? 401 : known;
      return { error: providerFailure(result.error.message, status, LOGIN), usage };
    }
    if (result?.response === undefined) return { error: crash(output), usage };
    return { output: extractJson(result.response), usage };
  },
};

const description = installedProgram('gemini', '@google/gemini-cli');

export const gemini: Backend = {
  ...description,
  caveat: `${description.caveat} It reports no cost, so the spending cap needs \`prices\`.`,
  program,
};
