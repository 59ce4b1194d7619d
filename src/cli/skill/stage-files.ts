import { statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { makeStateRoot } from '../../skill/state-root.js';
import { UsageError } from '../../system/errors.js';
import { ifPresent, isInside, writeJson } from '../../system/files.js';
import { note, print } from '../terminal/output.js';

export interface StageFlags {
  stateRoot?: string;
  output?: string;
  strict?: boolean;
}

/** Refuses a wrong `--output` before any work is done. */
export function checkOutput(output: string | undefined, kind: 'file' | 'folder'): void {
  if (output === undefined) return;
  if (basename(output).toLowerCase() === 'skill.md') {
    throw new UsageError(`--output ${output} would replace a skill. Give another name.`);
  }
  const isFolder = ifPresent(() => statSync(output))?.isDirectory();
  if (isFolder === (kind === 'file')) {
    throw new UsageError(`--output ${output} is a ${isFolder ? 'folder' : 'file'}. Here it must name a ${kind}.`);
  }
}

/** Writes a stage's file, and prints its path alone on stdout. */
export function writeStageFile(path: string, root: string, value: object): void {
  if (isInside(root, resolve(path))) makeStateRoot(root);
  writeJson(resolve(path), value);
  print(resolve(path));
}

export function warn(message: string): void {
  note(`warning: ${message}`);
}
