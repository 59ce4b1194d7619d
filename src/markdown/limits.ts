import { UsageError } from '../system/errors.js';

/** Far above any real document, and low enough that a document within them is quick to read. */
export const LIMITS = {
  bytes: 5 * 1024 * 1024,
  lines: 1_000_000,
  /** Lists and quotes inside one another, or YAML collections. */
  nesting: 100,
  /** Lines read while looking for the ends of block quotes. */
  quoteSteps: 3_000_000,
  yamlCharacters: 200_000,
  yamlAliases: 100,
} as const;

/** A document that is beyond one of `LIMITS`. */
export class LimitError extends UsageError {
  constructor(
    message: string,
    readonly line = 1,
  ) {
    super(message);
  }
}

/** A number with thousands separators, such as `1,024`. */
export function withCommas(amount: number): string {
  return amount.toLocaleString('en-US');
}

/** What is wrong with a file of this many bytes, if anything. */
export function sizeFault(bytes: number): string | undefined {
  if (bytes <= LIMITS.bytes) return undefined;
  return `${withCommas(bytes)} bytes, and the limit is 5 MB (${withCommas(LIMITS.bytes)} bytes)`;
}
