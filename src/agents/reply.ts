import * as z from 'zod';
import { maskSecrets } from '../system/environment.js';
import { isRecord } from '../system/json.js';
import type { AgentFailure, AgentReply } from './agent.js';

/** A figure that is absent, negative or not a number is unknown. */
export const figure = z.number().nonnegative().optional().catch(undefined);

const usage = z.object({ input_tokens: figure, output_tokens: figure, cost_usd: figure }).optional().catch(undefined);

const error = z.object({
  kind: z.enum(['rate_limit', 'auth', 'missing', 'timeout', 'other']).catch('other'),
  message: z.string().catch('The agent reported an error and gave no message.'),
  retry_after_s: figure,
});

/** A reply as a program prints it, and as it is stored. */
export const replySchema: z.ZodType<AgentReply> = z.union([
  z.object({ error, usage }),
  z.object({
    error: z
      .string()
      .min(1)
      .transform((message): AgentFailure => ({ kind: 'other', message })),
    usage,
  }),
  z.object({ output: z.unknown().refine((output) => output !== undefined), usage }),
]);

/** The same JSON value, with every string in it masked. */
export function masked<T>(value: T, maskText = maskSecrets): T {
  const env = { ...process.env };
  const mask = (_: string, item: unknown): unknown => {
    if (typeof item === 'string') return maskText(item, env);
    if (!isRecord(item)) return item;
    return Object.fromEntries(Object.entries(item).map(([key, entry]) => [maskText(key, env), entry]));
  };
  return JSON.parse(JSON.stringify(value, mask));
}

/** The value of a JSON text, or undefined. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
