import { maskSecrets } from '../../system/environment.js';
import { printable } from '../../system/text.js';

const REDRAW_MS = 100;
const TICK_MS = 1000;

type Colour = 'bold' | 'dim' | 'red' | 'green' | 'yellow';
/** Pieces of text, each plain or in a colour. The text is cleaned when it is drawn, so it may come from an agent. */
export type Line = readonly (string | readonly [Colour, string])[];

const CODES: Record<Colour, number> = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

let live: { lines: () => readonly Line[]; height: number; timer: NodeJS.Timeout; due: number } | undefined;

/** Whether stderr is a terminal that can redraw lines. */
export function canRedraw(): boolean {
  return Boolean(process.stderr.isTTY) && process.env.TERM !== 'dumb';
}

/** Keeps `lines()` at the bottom of the terminal, below all other output, until `hideLive`. */
export function showLive(lines: () => readonly Line[]): void {
  if (!live) {
    const timer = setInterval(() => live && Date.now() >= live.due && draw(), REDRAW_MS).unref();
    live = { lines, height: 0, timer, due: 0 };
  }
  live.lines = lines;
  live.due = 0;
}

export function hideLive(): void {
  clearLive();
  clearInterval(live?.timer);
  live = undefined;
}

/** Makes room for other output. The lines come back at the next redraw. */
export function clearLive(): void {
  if (!live?.height) return;
  process.stderr.write(`\x1b[${live.height}F\x1b[J`);
  live.height = 0;
  live.due = 0;
}

function draw(): void {
  if (!live) return;
  const lines = live.lines().slice(0, Math.max(1, (process.stderr.rows || 24) - 1));
  const text = lines.map((line) => `${fit(line, (process.stderr.columns || 80) - 1)}\n`).join('');
  // Line wrapping is turned off for this write, so that a line of wide characters still takes one row.
  process.stderr.write(`${live.height > 0 ? `\x1b[${live.height}F` : ''}\x1b[J\x1b[?7l${text}\x1b[?7h`);
  live.height = lines.length;
  live.due = Date.now() + TICK_MS;
}

function fit(line: Line, columns: number): string {
  let left = columns;
  const pieces = line.map((piece) => {
    const [colour, raw] = typeof piece === 'string' ? [undefined, piece] : piece;
    const whole = maskSecrets(printable(raw)).replace(/[\n\t]/g, ' ');
    const text = whole.length <= left ? whole : left > 0 ? `${whole.slice(0, left - 1)}…` : '';
    left -= text.length;
    return colour && text && !process.env.NO_COLOR ? `\x1b[${CODES[colour]}m${text}\x1b[0m` : text;
  });
  return pieces.join('');
}

export function bar(done: number, of: number, width = 16): string {
  const full = Math.round((width * Math.min(done, of)) / Math.max(of, 1));
  return '█'.repeat(full) + '░'.repeat(width - full);
}
