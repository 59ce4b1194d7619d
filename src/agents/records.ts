import { aString, aWholeNumber, field, oneOf, optional, orNull, shape } from '../system/shape.js';

const OUTCOMES = ['answered', 'invalid', 'other', 'timeout', 'killed', 'rate_limit', 'auth', 'missing'] as const;

/** What the ledger says before a try starts. */
export interface Launch {
  /** Counts the ledger's launches from 1. */
  number: number;
  id: string;
  role: string;
  agent: string;
  /** 2 for the retry. */
  attempt: number;
  started_at: string;
  /** The dearest call so far; null while no cost is known. */
  reserved_usd: number | null;
}

/** What the ledger says after it. */
export interface Result {
  number: number;
  outcome: (typeof OUTCOMES)[number];
  seconds: number | null;
  /** As reported or priced; null when unknown. */
  cost_usd: number | null;
  input_tokens?: number | undefined;
  output_tokens?: number | undefined;
}

/** One try. `unfinished`: it is running, or pawl was killed and has not started since. */
export interface CallRecord extends Launch, Omit<Result, 'outcome'> {
  outcome: Result['outcome'] | 'unfinished';
}

const amount = field<number>('a number from 0', (value) => Number.isFinite(value) && Number(value) >= 0);

export const launchShape = shape<Launch>({
  number: aWholeNumber(1),
  id: aString,
  role: aString,
  agent: aString,
  attempt: aWholeNumber(1),
  started_at: aString,
  reserved_usd: orNull(amount),
});

export const resultShape = shape<Result>({
  number: aWholeNumber(1),
  outcome: oneOf(OUTCOMES),
  seconds: orNull(amount),
  cost_usd: orNull(amount),
  input_tokens: optional(amount),
  output_tokens: optional(amount),
});
