import { isUtf8 } from 'node:buffer';
import { isWholeOnly, readNumber, spellNumber } from './number.js';
import { contains, describeRange, type KnobFault, type Range, type Value } from './range.js';

/** A literal that may be tuned, and where it lies in its file's decoded text. */
export interface KnobSite {
  name: string;
  /** From 1. */
  line: number;
  start: number;
  literal: string;
  value: Value;
  range: Range;
}

export interface Knob extends KnobSite {
  /** Made of the file and the name, so it stays the same when an edit moves the line. */
  id: string;
  /** From the repository's top. */
  file: string;
}

/** With either encoding, decoding and encoding again gives the same bytes. */
function encodingOf(bytes: Buffer): BufferEncoding {
  return isUtf8(bytes) ? 'utf8' : 'latin1';
}

export function decodeFile(bytes: Buffer): string {
  return bytes.toString(encodingOf(bytes));
}

/** The file with each site's literal replaced, and every other byte as it was. */
export function rewrite(bytes: Buffer, edits: readonly { site: KnobSite; literal: string }[]): Buffer {
  let text = decodeFile(bytes);
  for (const { site, literal } of edits.toSorted((a, b) => b.site.start - a.site.start)) {
    // `a-1` must not become `a--1`.
    const safe = literal.startsWith('-') && text[site.start - 1] === '-' ? ` ${literal}` : literal;
    text = text.slice(0, site.start) + safe + text.slice(site.start + site.literal.length);
  }
  return Buffer.from(text, encodingOf(bytes));
}

/** The literal that gives the site this value. */
export function literalFor(site: KnobSite, value: Value): string {
  if (value === site.value) return site.literal;
  const example = readNumber(site.literal);
  if (typeof value === 'string' || !example) return String(value);
  return spellNumber(value, example, site.range.kind === 'float' || !Number.isInteger(value));
}

/** Checks that a range suits a literal, and writes a choice's options with that literal's quotes or letter case. */
export function matchRange(literal: string, written: Range): Pick<KnobSite, 'literal' | 'value' | 'range'> | KnobFault {
  const range: Range = written.kind === 'integer' && hasFraction(literal) ? { ...written, kind: 'float' } : written;
  const outside = { fault: `the value ${literal} is not in ${describeRange(range)}. Change the value or the range.` };
  if (range.kind === 'choice') {
    const options = spellOptions(literal, range.options);
    return options.includes(literal) ? { literal, value: literal, range: { kind: 'choice', options } } : outside;
  }
  const number = readNumber(literal);
  if (!number) return { fault: `the value ${literal} is not a number. Give a choice such as "a"|"b" instead.` };
  const fractions = range.kind === 'levels' ? !range.options.every(Number.isInteger) : range.kind === 'float';
  if (fractions && isWholeOnly(number)) {
    return { fault: `${literal} can only be whole, and the range has fractions. Write the range in whole numbers.` };
  }
  return contains(range, number.value) ? { literal, value: number.value, range } : outside;
}

/** `0.0` makes a float knob even of the range `0..1`. `1e6` does not, since it often stands for a count. */
function hasFraction(literal: string): boolean {
  const number = readNumber(literal);
  return number !== undefined && (!Number.isInteger(number.value) || /^[^e]*\.[^e]*$/i.test(number.digits));
}

export function unquoted(text: string): string {
  return quoteOf(text) ? text.slice(1, -1) : text;
}

function quoteOf(text: string): string {
  return text.match(/^(["'`]).*\1$/s)?.[1] ?? '';
}

export function isBoolean(text: string): boolean {
  return /^(?:true|false)$/i.test(text);
}

function spellOptions(literal: string, options: readonly string[]): string[] {
  const quote = quoteOf(literal);
  // In `null|"auto"`, the quotes tell the options' types apart.
  const mixed = options.some(quoteOf) && !options.every(quoteOf);
  const spelt = options.map((option) => {
    if (isBoolean(option) && isBoolean(literal)) return inCaseOf(literal, option);
    const text = unquoted(option);
    if (quote) return text.includes(quote) || (mixed && text === option) ? option : quote + text + quote;
    return mixed || !/^[\w.+/-]+$/.test(text) ? option : text;
  });
  return [...new Set(spelt)];
}

function inCaseOf(example: string, word: string): string {
  const capitals = example === example.toUpperCase() ? word.length : /^[A-Z]/.test(example) ? 1 : 0;
  return word.slice(0, capitals).toUpperCase() + word.slice(capitals).toLowerCase();
}
