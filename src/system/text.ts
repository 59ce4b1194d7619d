import { createHash } from 'node:crypto';
import { stripVTControlCharacters } from 'node:util';

/** SHA-256 in hex. */
export function sha256(data: string | Uint8Array): string {
  return createHash('sha256').update(data).digest('hex');
}

/** Text from an agent or a command, without anything that a terminal would act on. Tabs and line feeds stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text)
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '');
}

/** At most `limit` characters from the start, with an ellipsis where it was cut. */
export function clip(text: string, limit: number): string {
  return text.length <= limit ? text : `${text.slice(0, limit - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}

/** Printable text on one line. */
export function oneLine(text: string, limit = 200): string {
  return clip(printable(text).replace(/\s+/g, ' ').trim(), limit);
}

/** The end of a command's output, for quoting in a message. */
export function tail(text: string, lines = 12, limit = 1500): string {
  return printable(text.slice(-limit)).trimEnd().split('\n').slice(-lines).join('\n');
}

export function indent(text: string, prefix = '  '): string {
  return text.replace(/^(?=.)/gm, prefix);
}

/** One shell word that means exactly `text`. */
export function shellQuote(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** `1 round`, `2 rounds`. */
export function pluralize(amount: number, noun: string, plural = `${noun}s`): string {
  return `${amount} ${amount === 1 ? noun : plural}`;
}

/** A score for a sentence: `digits` significant digits, but its integer part is never shortened. */
export function formatNumber(value: number, digits = 6): string {
  return String(Math.abs(value) >= 10 ** digits ? Math.round(value) : Number(value.toPrecision(digits)));
}

/** `0.4 s`, `12 min`, `3.5 h`. */
export function duration(seconds: number): string {
  if (seconds < 90) return `${formatNumber(seconds, seconds < 1 ? 1 : 2)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${formatNumber(seconds / 3600, 2)} h`;
}

/** The source of a regular expression that matches exactly `text`. */
export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}
