import { note, print } from '../output.js';
import { wrap } from '../wrap.js';

/** A command must stay one line to be copied, and a line of a diff to be exact. */
const VERBATIM = /^ *[+-]|\bpawl skill /;

export function fitProse(text: string, stream: Parameters<typeof wrap>[1]): string {
  return wrap(text, stream, VERBATIM);
}

export function printProse(text: string): void {
  print(fitProse(text, process.stdout));
}

export function noteProse(text: string): void {
  note(fitProse(text, process.stderr));
}
