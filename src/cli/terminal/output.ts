import { maskSecrets } from '../../system/environment.js';
import { printable } from '../../system/text.js';
import { clearLive } from './live.js';

/** A command must stay on one line so that it can be copied. A line of a diff must stay exact. */
const VERBATIM = /^ *[+-]|\bpawl skill /;

/** Text between spaces. A command in backticks is one word, so that it can be copied. */
const WORD = /(?<=^| )(?:`[^`]*`|[^ ])*/g;

/** A result, on stdout. Control characters are dropped, since the text may quote an agent. */
export function print(text: string): void {
  clearLive();
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  clearLive();
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

export function printJsonLine(value: unknown): void {
  clearLive();
  process.stdout.write(`${maskSecrets(JSON.stringify(value))}\n`);
}

/** Progress, a warning or an error, on stderr. */
export function note(text: string): void {
  clearLive();
  process.stderr.write(`${maskSecrets(printable(text))}\n`);
}

/** Keeps paid work running when the reader of the output goes away, as with `| head` or a closed terminal. */
export function surviveClosedPipes(): void {
  process.stderr.on('error', () => {});
  let reported = false;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (reported || error.code === 'EPIPE' || error.code === 'EIO') return;
    reported = true;
    note(`pawl: cannot write to standard output: ${error.message}`);
    process.exitCode = 1;
  });
}

/**
 * Breaks lines at spaces to fit a terminal, and indents the continuation to the line's last column. It does not break
 * output to a pipe, a single long word such as a path, or a line that `verbatim` matches.
 */
export function wrap(
  text: string,
  { isTTY, columns }: Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>,
  verbatim?: RegExp,
): string {
  if (!isTTY || !columns) return text;
  return text.replace(/.+/g, (line) => {
    if (verbatim?.test(line)) return line;
    const lead = line.slice(0, columns / 2).match(/^.* {2}/)?.[0] ?? '';
    const rows: string[] = [];
    for (const word of line.slice(lead.length).match(WORD) ?? []) {
      const last = rows.at(-1);
      if (last !== undefined && lead.length + last.length + 1 + word.length < columns)
        rows[rows.length - 1] = `${last} ${word}`;
      else rows.push(word);
    }
    return lead + rows.join(`\n${' '.repeat(lead.length)}`);
  });
}

export function fitProse(text: string, stream: Parameters<typeof wrap>[1]): string {
  return wrap(text, stream, VERBATIM);
}

export function printProse(text: string): void {
  print(fitProse(text, process.stdout));
}

export function noteProse(text: string): void {
  note(fitProse(text, process.stderr));
}

/** Fits a topic's summary to the terminal. Its path and its next command stay whole, so that they can be copied. */
export function printSummary(text: string): void {
  print(wrap(text, process.stdout, /^(State|Next) /));
}
