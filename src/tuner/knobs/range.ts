import { NUMBER, readNumber } from './number.js';

/** A number, or one of a choice's options as it is written into the file. */
export type Value = number | string;

export type Range =
  | { kind: 'integer' | 'float'; low: number; high: number; log: boolean }
  /** A choice among numbers, in rising order. */
  | { kind: 'levels'; options: number[] }
  | { kind: 'choice'; options: string[] };

export interface KnobFault {
  fault: string;
}

const QUOTED = String.raw`"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'`;
const OPTION = String.raw`${QUOTED}|(?:(?!\*/|\*\)|-->)[^\s|"',;()])+`;
const CHOICES = new RegExp(String.raw`^(?:${OPTION})(?:\s*\|\s*(?:${OPTION}))+`);
const BOUNDS = new RegExp(String.raw`^([-+]?${NUMBER})\s*\.\.(?!\.)\s*([-+]?${NUMBER})(\s+log\b)?`);
/** The end of the comment, or a remark set off by punctuation. A bare word is more likely a mistyped `log`. */
const REMARK = /^(?:\s*(?:$|[(,;#]|\/\/|\*[/)]|-->|-?\})|\s+[-–—%!]|\.(?:\s|$))/;
const EXPECTED = 'Write a range such as 8..512, 8..512 log, 0.0..1.0 or "fast"|"best"';

/** Reads what follows `tune:`. */
export function parseRange(source: string): Range | KnobFault {
  const text = source.trim();
  const bounds = text.match(BOUNDS);
  const match = bounds ?? text.match(CHOICES);
  if (!match) return { fault: `${JSON.stringify(text)} is not a range. ${EXPECTED}.` };
  const rest = text.slice(match[0].length);
  if (!REMARK.test(rest)) {
    return { fault: `${JSON.stringify(rest.trim())} follows the range. ${EXPECTED}, and put any remark in brackets.` };
  }
  return bounds ? parseBounds(bounds[1] ?? '', bounds[2] ?? '', bounds[3] !== undefined) : parseChoices(match[0]);
}

function parseBounds(from: string, to: string, log: boolean): Range | KnobFault {
  const [low, high] = [readNumber(from), readNumber(to)];
  if (!low || !high || !(low.value < high.value) || !Number.isFinite(high.value - low.value)) {
    return { fault: `the range ${from}..${to} does not rise. Write two finite bounds, the lower one first.` };
  }
  if (log && low.value <= 0) return { fault: `a log range cannot start at ${from}. Start above 0, or drop "log".` };
  const kind = low.float || high.float ? 'float' : 'integer';
  if (kind === 'integer' && ![low.value, high.value].every(Number.isSafeInteger)) {
    return { fault: `the range ${from}..${to} is too wide to count exactly. Keep its bounds below 2^53.` };
  }
  return { kind, low: low.value, high: high.value, log };
}

function parseChoices(text: string): Range | KnobFault {
  const words = text.match(new RegExp(OPTION, 'g')) ?? [];
  const numbers = words.flatMap((word) => {
    const number = readNumber(word);
    return number?.suffix === '' ? [number.value] : [];
  });
  const range: Range =
    numbers.length === words.length
      ? { kind: 'levels', options: [...new Set(numbers)].sort((a, b) => a - b) }
      : { kind: 'choice', options: [...new Set(words)] };
  return range.options.length > 1 ? range : { fault: `${text} offers one value. List at least two.` };
}

export function contains(range: Range, value: Value | undefined): value is Value {
  if ('options' in range) return range.options.some((option) => option === value);
  if (typeof value !== 'number' || value < range.low || value > range.high) return false;
  return range.kind === 'float' || Number.isInteger(value);
}

export function describeRange(range: Range): string {
  return 'options' in range ? range.options.join('|') : `${range.low}..${range.high}${range.log ? ' log' : ''}`;
}
