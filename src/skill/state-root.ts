import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import * as z from 'zod';
import { asPawlError, PawlError } from '../system/errors.js';
import { ancestors, isInside, makeIgnoredFolder, realPath, writeJson } from '../system/files.js';
import { readStored } from '../system/json.js';
import { sha256 } from '../system/text.js';

/** Other tools have a `.state` folder too. This file marks one as pawl's. */
export const STATE_MARKER = 'pawl-state.json';

export const FORMAT_VERSION = 1;

export function isStateRoot(folder: string): boolean {
  return existsSync(join(folder, STATE_MARKER));
}

/** The state root for the skill in `folder`, which may not exist yet. `given` is `--state-root`. Writes nothing. */
export function findStateRoot(folder: string, given?: string): string {
  const root = given === undefined ? defaultRoot(resolve(folder)) : givenRoot(resolve(folder), resolve(given));
  const remedy = `Replace its content with {"format_version": ${FORMAT_VERSION}}.`;
  readStored(join(root, STATE_MARKER), z.object({ format_version: z.number() }), FORMAT_VERSION, remedy);
  return root;
}

/** A folder that contains the skill, as in `--state-root .`, is the user's, so the state goes into its `.state`. */
function givenRoot(skill: string, given: string): string {
  const nested = join(given, '.state');
  return !isStateRoot(given) && (isInside(given, skill) || isStateRoot(nested)) ? nested : given;
}

function defaultRoot(skill: string): string {
  const nearest = ancestors(skill).find((folder) => isStateRoot(join(folder, '.state')));
  const here = process.cwd();
  const home = nearest ?? (isInside(here, skill) ? here : dirname(skill));
  // A host loads every Markdown file below these folders, and would take pawl's prompts for commands.
  return join(nearest ?? home.replace(/(\/\.[\w-]+)\/(agents|commands|prompts|rules)(\/.*)?$/, '$1'), '.state');
}

/** Creates the state root unless it is there. Call it before the first write under it. */
export function makeStateRoot(root: string): string {
  if (isStateRoot(root)) return root;
  try {
    makeIgnoredFolder(root);
    writeJson(join(root, STATE_MARKER), { format_version: FORMAT_VERSION });
  } catch (error) {
    const known = asPawlError(error);
    if (!known) throw error;
    const remedy = "Or keep pawl's records elsewhere, with --state-root FOLDER.";
    throw new PawlError(`${known.message}\n${remedy}`, { cause: known.cause });
  }
  return root;
}

/** The state root that `path` lies in, if any. */
export function enclosingStateRoot(path: string): string | undefined {
  return ancestors(resolve(path)).find(isStateRoot);
}

/** Names a skill within a state root. The key is the same through any symlink, and after both are moved together. */
export function skillKey(root: string, folder: string): string {
  const skill = realPath(folder);
  const path = relative(realPath(root), skill);
  const name = path === '..' ? 'skill' : basename(skill).replace(/[^\p{L}\p{N}_-]+/gu, '-');
  return `${[...name].slice(0, 40).join('')}-${sha256(path).slice(0, 8)}`;
}

/** A new name that sorts by time, for a run or a backup. */
export function newId(): string {
  return `${new Date().toISOString().replace(/[-:.]/g, '')}-${randomBytes(3).toString('hex')}`;
}

/** Where a run's files go. The id may come from a user's file, so it is made safe as a name. */
export function runFolder(root: string, runId: string): string {
  return join(root, 'runs', safeName(runId));
}

export function safeName(id: string): string {
  return /^\w[\w.-]{0,99}$/.test(id) ? id : `${id.replace(/\W+/g, '_').slice(0, 40)}-${sha256(id).slice(0, 8)}`;
}
