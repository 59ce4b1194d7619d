import { print } from '../output.js';
import { wrap } from '../wrap.js';

/** Fits a topic's summary to the terminal. Its path and its next command stay whole, to be copied. */
export function printSummary(text: string): void {
  print(text.replace(/^(?!State |Next ).+/gm, (line) => wrap(line, process.stdout)));
}
