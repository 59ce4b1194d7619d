import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { git, type Repo, splitNul } from '../../git/git.js';
import type { Stamps } from '../../git/user-state.js';
import { errorCode } from '../../system/errors.js';
import { ifPresent, isInside } from '../../system/files.js';
import { escapeRegExp, sha256 } from '../../system/text.js';
import { readCommand } from '../parse-command.js';
import { isToolCache } from './tool-caches.js';

const NODE_INSTALL = /\b(npm|pnpm|yarn|bun)\b[^;&|\n]* (ci|i|install|clean-install|add)\b|\byarn( +-\S+)* *($|[;&|])/m;
export const PYTHON_INSTALL = /-m +venv\b|\b(virtualenv|uv +(venv|sync)|(pip3?|poetry|pdm|pipenv) +(install|sync))\b/;
const VENDOR_INSTALL = /\b(composer|bundle) +install\b|\b(go +mod|cargo) +vendor\b/;

/** The kinds of path to share (installed dependencies and local settings), and the commands that install them. */
const KINDS: { is(name: string, path: string): boolean; installedBy?: RegExp }[] = [
  { is: (name) => name === 'node_modules', installedBy: NODE_INSTALL },
  { is: (_, path) => existsSync(join(path, 'pyvenv.cfg')), installedBy: PYTHON_INSTALL },
  { is: (name) => ['.venv', 'venv', '__pypackages__'].includes(name), installedBy: PYTHON_INSTALL },
  { is: (name) => name === 'vendor', installedBy: VENDOR_INSTALL },
  { is: (name) => /^\.env(\.(local|test|development)){0,2}$/.test(name) },
];

/** The topmost paths in the user's checkout that git does not track, from its top. */
export async function untrackedPaths(repo: Repo, which: 'all' | 'not ignored' = 'all'): Promise<string[]> {
  const args = ['ls-files', '-z', '--others', '--directory', '--no-empty-directory'];
  const listed = await git(repo.top, which === 'all' ? args : [...args, '--exclude-standard']);
  return splitNul(listed).map((path) => path.replace(/\/$/, ''));
}

/** Makes a path from the repository's top relative to `subfolder`, as paths in the settings are. */
export function fromSubfolder(subfolder: string, path: string): string {
  return posix.relative(`/${subfolder}`, `/${path}`) || '.';
}

/** Whether a project file, such as `go.mod`, is where the commands run or at the checkout's `top`. */
export function projectHas(top: string, subfolder: string, file: string): boolean {
  return [subfolder, ''].some((folder) => existsSync(join(top, folder, file)));
}

/** Whether the set-up command seems to write the absolute `path`. `setupText` comes from `readCommand`. */
export function setupWrites(setupText: string, path: string): boolean {
  const name = posix.basename(path);
  const literal = escapeRegExp(name);
  const writes = new RegExp(
    `(>|\\b(cp|mv|ln|tee|touch|mkdir|rm) [^;&|\\n]*?) *(?<![\\w.-])${literal}/?["']? *($|[;&|])`,
    'm',
  );
  return writes.test(setupText) || KINDS.some((kind) => kind.is(name, path) && kind.installedBy?.test(setupText));
}

/**
 * The paths to link into each worktree, relative to `subfolder`. They are in it, below it or directly in a folder above
 * it, and set-up does not install them.
 */
export async function findSharedPaths(repo: Repo, subfolder: string, setupCommand?: string | null): Promise<string[]> {
  const here = join(repo.top, subfolder);
  const setup = readCommand(setupCommand ?? '', here).text;
  const found = (await untrackedPaths(repo)).filter((path) => {
    const full = join(repo.top, path);
    return (
      inReach(here, full) && KINDS.some((kind) => kind.is(posix.basename(path), full)) && !setupWrites(setup, full)
    );
  });
  return found.map((path) => fromSubfolder(subfolder, path));
}

/** Cargo's build folders, relative to `subfolder`. Unless they are kept, `cargo bench` compiles everything in each run. */
export async function findCachePaths(repo: Repo, subfolder: string): Promise<string[]> {
  const here = join(repo.top, subfolder);
  const found = (await untrackedPaths(repo)).filter((path) => {
    const full = join(repo.top, path);
    return posix.basename(path) === 'target' && inReach(here, full) && existsSync(join(full, '../Cargo.toml'));
  });
  return found.map((path) => fromSubfolder(subfolder, path));
}

function inReach(here: string, path: string): boolean {
  return isInside(here, path) || isInside(posix.dirname(path), here);
}

/** Every file in the shared paths with a stamp, apart from bytecode and tools' caches. */
export function readSharedFiles(repo: Repo, subfolder: string, paths: readonly string[]): Stamps {
  const stamps: Stamps = new Map();
  for (const path of paths) {
    const real = ifPresent(() => realpathSync(join(repo.top, subfolder, path)));
    if (real === undefined) continue;
    const stats = statSync(real);
    // A small file counts by its content, because an editor may save `.env` again unchanged.
    if (stats.isFile() && stats.size < 2 ** 20) stamps.set(path, sha256(readFileSync(real)));
    else addStamps(stamps, real, posix.join(path, '.'));
  }
  return stamps;
}

/** A value that changes when any of the files does. */
export function fingerprintOf(stamps: Stamps): string {
  return sha256([...stamps].flat().join('\0'));
}

function addStamps(stamps: Stamps, path: string, name: string): void {
  try {
    const stats = lstatSync(path);
    if (stats.isDirectory()) {
      for (const child of readdirSync(path).sort())
        if (!isToolCache(child)) addStamps(stamps, `${path}/${child}`, `${name}/${child}`);
    } else {
      // The change time is left out, because it also moves when pnpm or uv makes a hard link to the file.
      stamps.set(name, stats.isSymbolicLink() ? readlinkSync(path) : `${stats.size} ${stats.mode} ${stats.mtimeMs}`);
    }
  } catch (error) {
    stamps.set(name, errorCode(error) ?? 'unreadable');
  }
}
