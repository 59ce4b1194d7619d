import * as z from 'zod';
import { isRecord } from '../../system/json.js';
import { oneLine } from '../../system/text.js';

export type Fields = Record<string, unknown>;

/** An error message that says what was found and what was expected. */
export function wanted(what: string): { error: (issue: { input?: unknown }) => string } {
  return {
    error: ({ input }) =>
      input === undefined || input === null || input === ''
        ? `missing; give ${what}`
        : `found ${oneLine(JSON.stringify(input), 60)}; give ${what}`,
  };
}

/** A map that refuses unknown keys, since a misspelt `holdout` would otherwise show a task to the proposer. */
export function fields<Shape extends z.ZodRawShape>(shape: Shape, what: string): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? `unknown field ${issue.keys.join(', ')}; the fields are ${Object.keys(shape).join(', ')}`
        : wanted(what).error(issue),
  });
}

/** YAML is read with every scalar as text, so that `expected: [007, 1.50, no]` keeps those exact strings. */
export const text = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  z.string(wanted('some text')).refine((value) => value.trim() !== '', wanted('some text')),
);

export const flag = z.preprocess(
  (value) => {
    if (/^(true|yes|on|1)$/i.test(String(value))) return true;
    return /^(false|no|off|0)$/i.test(String(value)) ? false : value;
  },
  z.boolean(wanted('true or false')),
);

export function numberIn(least: number, most: number, what: string): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^\s*[\d.]+\s*$/.test(value) ? Number(value) : value),
    z.number(wanted(what)).min(least, wanted(what)).max(most, wanted(what)),
  );
}

export function listOf<T>(item: z.ZodType<T>, what: string): z.ZodType<T[]> {
  return z.preprocess(
    (value) => (typeof value === 'string' || typeof value === 'number' ? [value] : value),
    z.array(item, wanted(what)).min(1, wanted(what)),
  );
}

/** YAML's `null` and `~` arrive as text, like every other scalar. */
export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || value === '' || value === 'null' || value === '~';
}

/** A field that was left blank is a field that was not given. */
export function withoutBlanks(entry: Fields): Fields {
  return Object.fromEntries(Object.entries(entry).filter(([, value]) => !isBlank(value)));
}

/** Whether a value says nothing: it is blank, or an empty list or map. */
export function isEmpty(value: unknown): boolean {
  return isBlank(value) || ((Array.isArray(value) || isRecord(value)) && Object.keys(value).length === 0);
}

/** The first of these keys that holds some text. */
export function keyWithText(entry: Fields, keys: readonly string[]): string | undefined {
  return keys.find((key) => !isBlank(entry[key]) && text.safeParse(entry[key]).success);
}

export function textAt(entry: Fields, keys: readonly string[]): string | undefined {
  const key = keyWithText(entry, keys);
  return key === undefined ? undefined : String(entry[key]);
}

export function asList(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return isBlank(value) ? [] : [value];
}

export function without(entry: Fields, keys: readonly (string | undefined)[]): Fields {
  return Object.fromEntries(Object.entries(entry).filter(([key]) => !keys.includes(key)));
}
