import type * as z from 'zod';
import { UsageError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { type Fields, isEmpty } from './fields.js';

/** Fields that describe a suite or an entry to people, and ask for nothing. */
const NOTE =
  /^([_$].*|.*(notes?|comments?|version|description)|id|name|eval_name|title|about|summary|purpose|author|license|created|updated|tags?|labels?|category|area|group|kind|type|difficulty|priority|language|lang|source|why|reason|rationale|trap|route|metadata)$/i;
const MOST_NAMED = 3;

export const ONLY_A_TRIGGER = 'it should not load the skill, so it is only a trigger, and its answer is not judged.';

/** Collects what is wrong with a suite's file, and what pawl does not use of it. */
export class Remarks {
  readonly faults: string[] = [];
  private readonly subjects = new Map<string, Set<string>>();

  constructor(readonly path: string) {}

  /** `subject` is as `nameEntry` gives it. One warning stands for all the entries that it applies to. */
  warn(subject: string | undefined, message: string): void {
    const subjects = this.subjects.get(message) ?? new Set();
    this.subjects.set(message, subject === undefined ? subjects : subjects.add(subject));
  }

  /** Warns of each of these fields that is not empty, and not just a note. */
  unused(subject: string | undefined, fields: Fields): void {
    for (const [key, value] of Object.entries(fields))
      if (!NOTE.test(key) && !isEmpty(value)) this.warn(subject, `the field ${oneLine(key, 60)} is not used.`);
  }

  /** The parsed value, or undefined once its faults are noted. */
  parse<T>(subject: string, schema: z.ZodType<T>, value: unknown): T | undefined {
    const result = schema.safeParse(value);
    for (const { path, message } of result.error?.issues ?? [])
      this.faults.push(`${subject}${path.length > 0 ? ', ' : ''}${path.join('.')}: ${message}`);
    return result.data;
  }

  warnings(): string[] {
    return [...this.subjects].map(([message, subjects]) => {
      const more = subjects.size > MOST_NAMED ? ` and ${subjects.size - MOST_NAMED} more` : '';
      const named = [...subjects].slice(0, MOST_NAMED).join(', ');
      return `${this.path}${named && `, ${named}${more}`}: ${message}`;
    });
  }
}

/** `task "dates"`, or `task number 3` for one with no id. */
export function nameEntry(kind: 'task' | 'trigger', id: string | undefined, index = 0): string {
  return `${kind} ${id === undefined ? `number ${index + 1}` : `"${oneLine(id, 60)}"`}`;
}

export function throwIfFaults(path: string, faults: readonly string[]): void {
  if (faults.length === 0) return;
  throw new UsageError(
    `${path} is not a valid task suite:\n  ${faults.join('\n  ')}\nCorrect it and run the command again.`,
  );
}
