import * as z from 'zod';

const amount = z.number().nonnegative();

/** What the ledger says before a try starts. */
export const launchSchema = z.object({
  /** Counts the ledger's launches from 1. */
  number: z.int().positive(),
  id: z.string(),
  role: z.string(),
  agent: z.string(),
  /** 2 for the retry. */
  attempt: z.int().positive(),
  started_at: z.string(),
  /** The dearest call so far; null while no cost is known. */
  reserved_usd: amount.nullable(),
});

/** What the ledger says after it. */
export const resultSchema = z.object({
  number: z.int().positive(),
  outcome: z.enum(['answered', 'invalid', 'other', 'timeout', 'killed', 'rate_limit', 'auth', 'missing']),
  seconds: amount.nullable(),
  /** As reported or priced; null when unknown. */
  cost_usd: amount.nullable(),
  input_tokens: amount.optional(),
  output_tokens: amount.optional(),
});

export type Launch = z.infer<typeof launchSchema>;
export type Result = z.infer<typeof resultSchema>;

/** One try. `unfinished`: it is running, or pawl was killed and has not started since. */
export interface CallRecord extends Launch, Omit<Result, 'outcome'> {
  outcome: Result['outcome'] | 'unfinished';
}
