import * as z from 'zod';
import { maskSecrets } from '../system/environment.js';
import { isRecord, tryParseJson } from '../system/json.js';
import { type AgentFailure, type AgentReply, type AgentRequest, FAILURE_KINDS } from './agent.js';
import { optionalSteps as steps } from './steps.js';

export const MAX_REPLY_BYTES = 32 * 2 ** 20;
export const REPLY_LIMIT = `A reply may have at most ${MAX_REPLY_BYTES / 2 ** 20} MiB.`;

/** A figure that is absent, negative or not a number is unknown. */
export const optionalAmount = z.number().nonnegative().optional().catch(undefined);

const figures = z.object({
  input_tokens: optionalAmount,
  cached_input_tokens: optionalAmount,
  cache_write_tokens: optionalAmount,
  output_tokens: optionalAmount,
  cost_usd: optionalAmount,
  requests: optionalAmount,
  model: z.string().max(200).optional().catch(undefined),
});

const usage = figures
  .extend({
    by_model: z.array(figures).min(1).optional().catch(undefined),
    incomplete: z.boolean().optional().catch(undefined),
  })
  .optional()
  .catch(undefined);

const error = z.object({
  kind: z.enum(FAILURE_KINDS).catch('other'),
  message: z.string().catch('The agent reported an error and gave no message.'),
  retry_after_s: optionalAmount,
});

/** A reply as a program prints it, and as it is stored. */
export const replySchema: z.ZodType<AgentReply> = z.union([
  z.object({ error, usage, steps }),
  z.object({
    error: z
      .string()
      .min(1)
      .transform((message): AgentFailure => ({ kind: 'other', message })),
    usage,
    steps,
  }),
  z.object({ output: z.unknown().refine((output) => output !== undefined), usage, steps }),
]);

/** The same JSON value, with every string in it masked. */
export function maskStrings<T>(value: T, maskText = maskSecrets): T {
  const env = { ...process.env };
  const mask = (_: string, item: unknown): unknown => {
    if (typeof item === 'string') return maskText(item, env);
    if (!isRecord(item)) return item;
    return Object.fromEntries(Object.entries(item).map(([key, entry]) => [maskText(key, env), entry]));
  };
  return JSON.parse(JSON.stringify(value, mask));
}

/** Bounds the search for an object in a text that is full of braces. */
const MAX_OBJECT_STARTS = 200;

/** The prompt for a back end that takes no schema. */
export function promptWithSchema({ prompt, schema }: AgentRequest): string {
  return `${prompt}\n\nYour last message must be one JSON value that fits this JSON Schema, and nothing else:\n\n${JSON.stringify(schema)}\n`;
}

/** The JSON in a model's last message: all of it, its last fenced block, or its outermost object. Else the text. */
export function extractJson(text: string): unknown {
  const whole = tryParseJson(text);
  if (whole !== undefined) return whole;
  const fences = [...text.matchAll(/^```(?:json)?[ \t]*\r?\n([\s\S]*?)^```/gim)].map(([, body = '']) => body);
  const fenced = fences.map(tryParseJson).findLast(isRecord);
  if (fenced) return fenced;
  const end = text.lastIndexOf('}') + 1;
  let start = text.indexOf('{');
  for (let tries = 0; start >= 0 && start < end && tries < MAX_OBJECT_STARTS; tries++) {
    // An inner object of a truncated reply must not be mistaken for the whole reply.
    const nested = /("\s*:|[[,])\s*$/.test(text.slice(Math.max(0, start - 100), start));
    const value = nested ? undefined : tryParseJson(text.slice(start, end));
    if (value !== undefined) return value;
    start = text.indexOf('{', start + 1);
  }
  return text;
}
