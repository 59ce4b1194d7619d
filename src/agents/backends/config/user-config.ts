import type * as z from 'zod';
import { messageOf, UsageError } from '../../../system/errors.js';
import { readText } from '../../../system/files.js';
import { describeIssues, parseUserJson } from '../../../system/json.js';

/**
 * The part of an agent program's own settings that pawl needs, or undefined if the file is absent or blank. A file that
 * cannot be read is an error, since its deny rules would otherwise be dropped unnoticed.
 */
export function readUserConfig<T>(path: string, schema: z.ZodType<T>, parse = parseUserJson): T | undefined {
  return parseUserConfig(readText(path), path, schema, parse);
}

/** The same for settings that are not in a file. `source` names them in an error. */
export function parseUserConfig<T>(
  text: string | undefined,
  source: string,
  schema: z.ZodType<T>,
  parse = parseUserJson,
): T | undefined {
  if (!text?.trim()) return undefined;
  let value: unknown;
  try {
    value = parse(text, source);
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`${source} cannot be read. Correct it: ${messageOf(error)}`);
  }
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new UsageError(
    `${source} has settings that pawl cannot pass on. Correct them:\n${describeIssues(result.error.issues)}`,
  );
}
