import { print } from '../output.js';
import { wrap } from '../wrap.js';

/** Fits a topic's summary to the terminal. Its path and its next command stay whole, to be copied. */
export function printSummary(text: string): void {
  print(wrap(text, process.stdout, /^(State|Next) /));
}
