import { readFileSync, truncateSync } from 'node:fs';
import type { z } from 'zod';
import { PawlError } from './errors.js';
import { appendDurably, ifPresent } from './files.js';
import { checkFormatVersion, tryParseJson } from './json.js';

interface JsonlOptions<T> {
  schema: z.ZodType<T>;
  /** The newest `format_version` that a line may carry. */
  version: number;
  /** Only the file's one writer passes this. An incomplete last line is then removed, and reported here. */
  onTorn?: (warning: string) => void;
}

export function appendJsonl(path: string, entry: object): void {
  appendDurably(path, `${JSON.stringify(entry)}\n`);
}

/** Reads a JSON Lines file. A kill can damage only the last line, so damage elsewhere is an error. */
export function readJsonl<T>(path: string, { schema, version, onTorn }: JsonlOptions<T>): T[] {
  const bytes = ifPresent(() => readFileSync(path));
  if (bytes === undefined) return [];
  const completeBytes = bytes.lastIndexOf('\n') + 1;
  const entries = bytes
    .toString('utf8', 0, completeBytes)
    .split('\n')
    .flatMap((line, index) => {
      if (line.trim() === '') return [];
      const value = tryParseJson(line);
      checkFormatVersion(path, value, version);
      const result = schema.safeParse(value);
      if (result.success) return [result.data];
      throw new PawlError(`${path} is damaged on line ${index + 1}. Restore the file, or mend or delete that line.`);
    });
  if (completeBytes < bytes.length && onTorn) {
    truncateSync(path, completeBytes);
    onTorn(`The last line of ${path} was cut short by an interruption, and has been dropped.`);
  }
  return entries;
}
