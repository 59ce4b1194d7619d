import { mkdirSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { listFolder } from '../../../system/files.js';

/** Makes `copy` a folder of links to those entries of `folder` that a program may see. */
export function linkEntries(folder: string, copy: string, isShown: (name: string) => boolean): void {
  mkdirSync(copy, { recursive: true });
  for (const name of listFolder(folder).filter(isShown)) symlinkSync(resolve(folder, name), join(copy, name));
}
