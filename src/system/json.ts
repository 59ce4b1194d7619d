import { isDeepStrictEqual } from 'node:util';
import { applyEdits, modify, type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import type { z } from 'zod';
import { PawlError, UsageError } from './errors.js';
import { FileTooLarge, readText } from './files.js';

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** One indented line per fault, each naming its field. */
export function describeIssues(issues: readonly z.core.$ZodIssue[]): string {
  return issues.map(({ path, message }) => `  ${path.map(String).join('.') || 'the top level'}: ${message}`).join('\n');
}

/** Parses JSON as people write it: comments and trailing commas are allowed. A fault names its line. */
export function parseUserJson(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });
  const [first] = errors;
  if (first === undefined) return value;
  const line = text.slice(0, first.offset).split(/\r\n?|\n/).length;
  const fault = printParseErrorCode(first.error).replace(/\B[A-Z]/g, ' $&');
  const found = JSON.stringify(text.slice(first.offset, first.offset + Math.min(first.length, 30)));
  throw new UsageError(
    `${path} is not valid JSON: ${fault.toLowerCase()} on line ${line}, at ${found}. Correct that line.`,
  );
}

/** Makes the text of a JSON object hold `value`. Only the keys that differ are edited, so its comments stay. */
export function editUserJson(text: string, value: Record<string, unknown>): string {
  const old: Record<string, unknown> = parse(text);
  // A new key goes first, because one that went last would take over a comment at the end of the line before it.
  const options = { formattingOptions: { insertSpaces: true, tabSize: 2 }, getInsertionIndex: () => 0 };
  return Object.keys({ ...value, ...old })
    .filter((key) => !isDeepStrictEqual(old[key], value[key]))
    .reduceRight((edited, key) => applyEdits(edited, modify(edited, [key], value[key], options)), text);
}

/** Refuses a stored file that a later pawl wrote. A file with no version is from OMC or written by hand. */
export function checkFormatVersion(path: string, value: unknown, supported: number): void {
  const version = isRecord(value) ? value.format_version : undefined;
  if (typeof version === 'number' && version > supported) {
    throw new PawlError(`${path} has format version ${version}, and this pawl reads up to ${supported}. Upgrade pawl.`);
  }
}

/** Reads a file that pawl stored; undefined if it is absent. A damaged file throws, and never counts as absent. */
export function readStored<T>(
  path: string,
  schema: z.ZodType<T>,
  version: number,
  remedy = 'Restore it or fix it by hand.',
): T | undefined {
  let value: unknown;
  try {
    const text = readText(path);
    if (text === undefined) return undefined;
    value = JSON.parse(text);
  } catch (error) {
    if (error instanceof FileTooLarge || !(error instanceof SyntaxError || error instanceof UsageError)) throw error;
    throw new PawlError(`${path} is damaged: it is not valid JSON. ${remedy}`, { cause: error });
  }
  checkFormatVersion(path, value, version);
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new PawlError(`${path} is damaged:\n${describeIssues(result.error.issues)}\n${remedy}`);
}

/** The value of a JSON text, or undefined if it is not JSON. White space and a BOM around it are ignored. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}
