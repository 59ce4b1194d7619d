import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

/** A new folder holding `files`. It is removed with the test file's temporary folder. */
export const tempFolder = (files = {}) => writeFiles(mkdtempSync(join(tmpdir(), 't-')), files);

export const read = (...parts) => readFileSync(join(...parts), 'utf8');

export const readJson = (...parts) => JSON.parse(read(...parts));
