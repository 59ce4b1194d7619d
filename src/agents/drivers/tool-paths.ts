import { lstatSync, realpathSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { ifPresent, isInside, realPath } from '../../system/files.js';

/** Ignores case, as some file systems do. */
export function isGitName(name: string): boolean {
  return name.toLowerCase() === '.git';
}

/**
 * The real path that a tool may use for `path`, which need not exist yet. `root` is a real path. If the path leads out
 * of `root` and the `others`, or into `.git`, throws an error whose message is for the model.
 */
export function confine(root: string, path: string, others: readonly string[] = []): string {
  const refuse = (why: string): Error => new Error(`Refused: ${JSON.stringify(path)} ${why}.`);
  const folders = [root, ...others, ...others.map(realPath)];
  const within = (one: string): string | undefined => {
    const folder = folders.find((each) => isInside(each, one));
    return folder && relative(folder, one);
  };
  const named = isAbsolute(path) ? path : join(root, path);
  if (within(named) === undefined)
    throw refuse(
      isAbsolute(path) ? 'is outside the working folder. Use a relative path' : 'leads out of the working folder',
    );
  const real = realPathOf(named);
  if (real === undefined || within(real) === undefined)
    throw refuse('goes through a link that leads outside or nowhere');
  if ([named, real].some((one) => within(one)?.split(sep).some(isGitName))) throw refuse("is git's own");
  return real;
}

/** Follows every link in the part that exists. Undefined for a dangling link, which a write would follow. */
function realPathOf(path: string): string | undefined {
  if (ifPresent(() => lstatSync(path))) return ifPresent(() => realpathSync(path));
  const parent = realPathOf(dirname(path));
  return parent && join(parent, basename(path));
}
