// Objects that are kept outside the user's repository, so that nothing is added to it.
import { join } from 'node:path';
import type { Env } from '../system/process.js';

const folders = new Set<string>();

/** While `work` runs, all of pawl's git calls and the worktrees that it resets also read the objects in `folder`. */
export async function withTemporaryObjects<T>(folder: string, work: () => Promise<T>): Promise<T> {
  folders.add(folder);
  try {
    return await work();
  } finally {
    folders.delete(folder);
  }
}

export function temporaryObjectFolders(): string[] {
  return [...folders];
}

/** The variable with which git reads more folders of objects. The quotes allow a colon in a path. */
export function readingObjectsFrom(paths: readonly string[]): Env {
  const quoted = paths.map((path) => `"${path.replace(/[\\"]/g, '\\$&')}"`);
  return paths.length > 0 ? { GIT_ALTERNATE_OBJECT_DIRECTORIES: quoted.join(':') } : {};
}

/** The variables with which git writes new objects to `folder`, and still reads those of the repository. */
export function writingObjectsTo(folder: string, { commonDir }: { commonDir: string }): Env {
  return { GIT_OBJECT_DIRECTORY: folder, ...readingObjectsFrom([join(commonDir, 'objects')]) };
}
