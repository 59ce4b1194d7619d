import { statSync } from 'node:fs';
import type { z } from 'zod';
import { UsageError } from '../system/errors.js';
import { ifPresent, readText } from '../system/files.js';
import { checkFormatVersion, describeIssues, isRecord, parseUserJson, tryParseJson } from '../system/json.js';
import { FORMAT_VERSION } from './state-root.js';

/** The text of a file named on the command line. `what` describes it in errors, such as `a trace`. */
export function readInputText(path: string, what: string): string {
  const text = ifPresent(() => statSync(path))?.isDirectory() ? undefined : readText(path);
  if (text === undefined) throw new UsageError(`There is no file ${path}. Give the path of ${what}.`);
  return text;
}

/** A JSON file named on the command line, which a person or another tool may have written. */
export function readInput<T>(path: string, what: string, schema: z.ZodType<T>): T {
  const text = readInputText(path, what);
  if (text.trim() === '') throw new UsageError(`${path} is empty. Give the path of ${what}.`);
  const value = parseUserJson(text, path);
  checkFormatVersion(path, value, FORMAT_VERSION);
  return validInput(path, what, schema, value);
}

export function validInput<T>(where: string, what: string, schema: z.ZodType<T>, value: unknown): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new UsageError(`${where} is not ${what}:\n${describeIssues(result.error.issues)}`);
}

/** An object with its keys in lower case and its nulls dropped, so that `"Reason": null` reads as no `reason`. */
export function normaliseFields(value: unknown): unknown {
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(fields.map(([name, field]) => [name.trim().toLowerCase(), field]));
}

/** Reads a file that holds one JSON value, an array of them, or one on each line. `where` locates each in errors. */
export function readRecords(path: string, what: string): { where: string; value: unknown }[] {
  const text = readInputText(path, what);
  const lines = text.split(/\r\n?|\n/).flatMap((line, index) => {
    // Joining two files that each begin with a BOM leaves one in the middle, which `trim` removes.
    const bare = line.trim().replace(/,$/, '');
    return bare === '' || bare.startsWith('//') ? [] : { bare, where: `${path}, line ${index + 1},` };
  });
  const perLine = lines.length === 0 || (lines.length > 1 && /^\{.*\}$/s.test(lines[0]?.bare ?? ''));
  if (perLine) return lines.map(({ bare, where }) => ({ where, value: parseRecord(bare, where) }));
  const value = parseUserJson(text, path);
  checkFormatVersion(path, value, FORMAT_VERSION);
  if (!Array.isArray(value)) return [{ where: path, value }];
  return value.map((record: unknown, index) => ({ where: `${path}, item ${index + 1},`, value: record }));
}

function parseRecord(line: string, where: string): unknown {
  const value = tryParseJson(line.replace(/,\s*\}$/, '}'));
  if (value === undefined) throw new UsageError(`${where} is not valid JSON. Fix or delete that line.`);
  return value;
}
