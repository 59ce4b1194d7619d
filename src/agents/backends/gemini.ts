import { join } from 'node:path';
import * as z from 'zod';
import { tail } from '../../system/text.js';
import { type AgentFailure, hasShell, isSkillRole, type ToolStep, type Usage } from '../agent.js';
import { extractJson, optionalAmount, promptWithSchema } from '../reply.js';
import { describeInput } from '../steps.js';
import { totalUsage } from '../usage.js';
import { type Backend, installedProgram } from './backend.js';
import { geminiSkillPaths, readOnlyPolicies, writeHomeWithoutSkills } from './config/gemini-config.js';
import { providerFailure } from './failures.js';
import { crash, linesOf, modelFlag, type Program, type ProgramOutput } from './program.js';

const LOGIN = 'Set GEMINI_API_KEY, or set up Vertex AI. Gemini CLI no longer takes a personal Google log-in.';
const NOT_LOGGED_IN = 41;

const tokensSchema = z.object({
  total_tokens: optionalAmount,
  input_tokens: optionalAmount,
  cached: optionalAmount,
  output_tokens: optionalAmount,
});
const errorSchema = z.object({ message: z.string() }).optional();
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), role: z.literal('assistant'), content: z.string() }),
  z.object({ type: z.literal('tool_use'), tool_id: z.string(), tool_name: z.string(), parameters: z.unknown() }),
  z.object({
    type: z.literal('tool_result'),
    tool_id: z.string(),
    status: z.string(),
    output: z.string().optional().catch(undefined),
    error: errorSchema,
  }),
  z.object({ type: z.literal('error'), message: z.string() }),
  z.object({
    type: z.literal('result'),
    status: z.string(),
    error: errorSchema,
    stats: z
      .object({ models: z.record(z.string(), tokensSchema) })
      .optional()
      .catch(undefined),
  }),
]);

type Event = z.infer<typeof eventSchema>;

/**
 * The stream has a model's thoughts only in its total. It has no count of requests, so each batch of tool results counts
 * as one more, and the models share them as they share the input.
 */
function usageOf(models: Record<string, z.infer<typeof tokensSchema>>, events: readonly Event[]): Usage {
  const batches = events.filter(({ type }, at) => type === 'tool_result' && events[at - 1]?.type !== type).length;
  const used = Object.entries(models).filter(([, { input_tokens, output_tokens }]) => input_tokens || output_tokens);
  const allInput = used.reduce((sum, [, { input_tokens = 0 }]) => sum + input_tokens, 0);
  const by_model = used.map(([model, { total_tokens = 0, input_tokens = 0, cached, output_tokens = 0 }]) => ({
    model,
    input_tokens,
    cached_input_tokens: cached,
    output_tokens: Math.max(output_tokens, total_tokens - input_tokens),
    requests: Math.round(((batches + 1) * input_tokens) / allInput) || 1,
  }));
  return { ...totalUsage(by_model), by_model };
}

/** It wraps the provider's words, and adds advice of its own. The exit code is the HTTP status modulo 256. */
function failureOf(said: string, { code, stderr }: ProgramOutput): AgentFailure {
  const message = /^\[API Error: (.*)\]/s.exec(said)?.[1] ?? said;
  const known = Number(/"code":\s*([45]\d\d)\b/.exec(message)?.[1]) || (code + 256 >= 400 ? code + 256 : undefined);
  const status = stderr.includes('ModelNotFoundError') ? 404 : known;
  const body = stderr.includes('RetryableQuotaError') ? 'RESOURCE_EXHAUSTED' : undefined;
  return providerFailure(message, { status, body }, LOGIN);
}

/** It passes on neither the text that a tool read, nor the exit code of a command that printed something. */
function stepsOf(stdout: string): ToolStep[] {
  const steps = new Map<string, ToolStep>();
  for (const event of linesOf(stdout, eventSchema)) {
    if (event.type === 'tool_use') {
      steps.set(event.tool_id, { tool: event.tool_name, input: describeInput(event.parameters) });
    } else if (event.type === 'tool_result') {
      const output = event.error?.message ?? event.output;
      const failed = event.status === 'error' || /^Command (exited with code|terminated by signal)/.test(output ?? '');
      Object.assign(steps.get(event.tool_id) ?? {}, { output, failed });
    }
  }
  return [...steps.values()];
}

const program: Program = {
  invoke(request, { detail: model, readable, scratch, env }) {
    const rights = hasShell(request)
      ? ['yolo']
      : ['default', ...readOnlyPolicies().flatMap((path) => ['--policy', path])];
    const flags = ['--skip-trust', '--output-format', 'stream-json', '--approval-mode', ...rights];
    const folders = readable.flatMap((folder) => ['--include-directories', folder]);
    const argv = ['gemini', ...flags, ...folders, ...modelFlag(model)];
    const prompt = promptWithSchema(request);
    const stdin = prompt.startsWith('/') ? `The task:\n${prompt}` : prompt;
    if (!isSkillRole(request)) return { argv, stdin };
    const home = join(scratch, 'home');
    writeHomeWithoutSkills(home, Object.keys(env));
    return { argv, stdin, home, env: { GEMINI_CLI_HOME: home } };
  },

  read(output) {
    const events = linesOf(output.stdout, eventSchema);
    const result = events.findLast((event) => event.type === 'result');
    const usage = usageOf(result?.stats?.models ?? {}, events);
    if (output.code === NOT_LOGGED_IN)
      return { error: providerFailure(result?.error?.message ?? tail(output.stderr), { status: 401 }, LOGIN), usage };
    if (!result) return { error: crash(output), usage };
    if (result.status !== 'success') {
      const error = result.error ?? events.findLast((event) => event.type === 'error');
      return { error: error ? failureOf(error.message, output) : crash(output), usage };
    }
    const lastMessage = events.slice(events.findLastIndex(({ type }) => type === 'tool_result') + 1);
    const text = lastMessage.map((event) => (event.type === 'message' ? event.content : '')).join('');
    return { output: extractJson(text), usage };
  },

  steps: stepsOf,
};

export const gemini: Backend = {
  ...installedProgram('gemini', '@google/gemini-cli', 'set GEMINI_API_KEY'),
  target: (model) => ({ model, provider: 'google', url: process.env.GOOGLE_GEMINI_BASE_URL }),
  skillPaths: geminiSkillPaths,
  program,
};
