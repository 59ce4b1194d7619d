// Checks flat records without zod, which takes about as long to load as `pawl status` takes to run.
import { isRecord, type Schema } from './json.js';

/** One field of a record. */
interface Field<T> {
  /** Continues "expected …". */
  expected: string;
  accepts(value: unknown): value is T;
}

export function field<T>(expected: string, accepts: (value: unknown) => boolean): Field<T> {
  return { expected, accepts: (value): value is T => accepts(value) };
}

export const aBoolean = field<boolean>('true or false', (value) => typeof value === 'boolean');
export const aString = field<string>('a string', (value) => typeof value === 'string');
export const aNumber = field<number>('a number', Number.isFinite);

export function aWholeNumber(least: number): Field<number> {
  return field(`a whole number from ${least}`, (value) => Number.isSafeInteger(value) && Number(value) >= least);
}

export function oneOf<T extends string>(names: readonly T[]): Field<T> {
  return field(`one of ${names.join(', ')}`, (value) => names.some((name) => name === value));
}

export function orNull<T>({ expected, accepts }: Field<T>): Field<T | null> {
  return field(`${expected}, or null`, (value) => value === null || accepts(value));
}

export function optional<T>({ expected, accepts }: Field<T>): Field<T | undefined> {
  return field(expected, (value) => value === undefined || accepts(value));
}

interface ShapeOptions<T> {
  /** What stands in for an absent field. */
  defaults?: T;
  /** Without it, fields that the shape does not name are dropped. */
  keepOthers?: boolean;
}

export function shape<T>(
  fields: { [Name in keyof T]-?: Field<T[Name]> },
  { defaults, keepOthers }: ShapeOptions<T> = {},
): Schema<T> {
  const entries = Object.entries<Field<unknown>>(fields);
  return {
    safeParse(value) {
      if (!isRecord(value)) return { success: false, error: { issues: [{ path: [], message: 'expected an object' }] } };
      const data: Record<string, unknown> = {};
      const issues = [];
      for (const [name, { expected, accepts }] of entries) {
        const given = value[name] === undefined ? defaults?.[name as keyof T] : value[name];
        if (!accepts(given)) issues.push({ path: [name], message: `expected ${expected}` });
        else if (given !== undefined) data[name] = given;
      }
      if (issues.length > 0) return { success: false, error: { issues } };
      return { success: true, data: (keepOthers ? { ...data, ...value } : data) as T };
    },
  };
}
