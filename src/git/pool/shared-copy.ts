// A worktree's own copy of a shared path. It is made once, and from then on only what differs is copied again.
import {
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  type Stats,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { copyFile } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { ifPresent, isInside } from '../../system/files.js';
import { mapParallel } from '../../system/parallel.js';
import { runProcess } from '../../system/process.js';
import { removeTree } from '../../system/remove.js';
import { escapeRegExp } from '../../system/text.js';
import { type RawPath, toRaw } from './listing.js';
import { TIME_STEP_MS } from './untracked.js';

export interface SharedCopy {
  /** The tops of the user's checkout and of the worktree. */
  sourceTop: string;
  top: string;
  /** What is copied, and the copy. Both are absolute. */
  source: string;
  target: string;
  /**
   * A file outside the worktree. Its change time says when the last full comparison ended, and its modification time is
   * a little before that comparison began.
   */
  marker: string;
}

/** Each file takes at least a block of the disk, so a great many small ones count as large too. */
const BLOCK_BYTES = 4096;
const PARALLEL_COPIES = 8;

/**
 * The files of a virtual environment that hold absolute paths: its scripts, its editable installs, and the lists of
 * installed files, by which Poetry deletes them.
 */
const NAMES_FOLDERS = /^\/bin\/[^/]+$|\/site-packages\/([^/]+\.(pth|egg-link)|__editable__[^/]+\.py|[^/]+\/RECORD)$/;

type Roots = Record<'from' | 'to' | 'fromTop' | 'toTop', RawPath>;

/** A data set can have millions of files, so one that was found too large is not listed again. */
const tooLarge = new Set<string>();

const bytes = (path: RawPath): Buffer => Buffer.from(path, 'latin1');

/** Everything at and below `source`, by its path from there, parents first. Undefined if it is larger than `maxBytes`. */
function listSource(source: string, maxBytes: number): Map<RawPath, Stats> | undefined {
  const key = `${maxBytes} ${source}`;
  if (tooLarge.has(key)) return undefined;
  const root = toRaw(source);
  const found = new Map<RawPath, Stats>();
  let total = 0;
  const pending = [''];
  for (const path of pending) {
    const stats = lstatSync(bytes(root + path), { throwIfNoEntry: false });
    if (!stats || !(stats.isDirectory() || stats.isFile() || stats.isSymbolicLink())) continue;
    found.set(path, stats);
    total += Math.max(stats.size, BLOCK_BYTES);
    if (total > maxBytes) return void tooLarge.add(key);
    if (stats.isDirectory())
      for (const name of readdirSync(bytes(root + path), 'latin1')) pending.push(`${path}/${name}`);
  }
  return found;
}

export function isTooLargeToCopy(source: string, maxBytes: number): boolean {
  return existsSync(source) && listSource(realpathSync(source), maxBytes) === undefined;
}

/**
 * Makes the copy equal to the user's files. Returns false, and changes nothing, if they are larger than `maxBytes`.
 * `sourceIsSame` says that the user's files have not changed since the last refresh, so only the copy is looked at.
 */
export async function refreshCopy(copy: SharedCopy, maxBytes: number, sourceIsSame = false): Promise<boolean> {
  const { target } = copy;
  const source = realpathSync(copy.source);
  const identity = [source, statSync(source).ino, target, maxBytes].join('\n');
  const sameCopy = ifPresent(() => readFileSync(copy.marker, 'utf8')) === identity;
  if (sameCopy && (await untouchedSince(copy.marker, sourceIsSame ? [target] : [source, target]))) return true;

  const began = new Date(Date.now() - TIME_STEP_MS);
  const wanted = listSource(source, maxBytes);
  if (!wanted) return false;
  const soundAt = sameCopy ? statSync(copy.marker).ctimeMs : 0;
  const roots = { from: toRaw(source), to: toRaw(target), fromTop: toRaw(copy.sourceTop), toTop: toRaw(copy.top) };
  const isRewritten = (path: RawPath): boolean => wanted.has('/pyvenv.cfg') && NAMES_FOLDERS.test(path);
  mkdirSync(dirname(target), { recursive: true });

  const staleFiles: [RawPath, Stats][] = [];
  for (const [path, original] of wanted) {
    const place = bytes(roots.to + path);
    const found = lstatSync(place, { throwIfNoEntry: false });
    if (original.isDirectory()) refreshFolder(place, found, (name) => wanted.has(`${path}/${name}`));
    else if (original.isSymbolicLink()) refreshLink(place, found, linkTarget(roots, path));
    else if (!found || !isSound(found, original, soundAt, isRewritten(path))) {
      if (found) removeTree(place);
      staleFiles.push([path, original]);
    }
  }
  await mapParallel(staleFiles, PARALLEL_COPIES, async ([path, original]) => {
    const place = bytes(roots.to + path);
    // Where the file system can, as on Btrfs, XFS and APFS, the two files share their blocks.
    await copyFile(bytes(roots.from + path), place, constants.COPYFILE_FICLONE);
    if (isRewritten(path)) redirectText(place, roots, toRaw(copy.source));
    utimesSync(place, original.atime, original.mtimeMs / 1000);
  });
  writeFileSync(copy.marker, identity);
  utimesSync(copy.marker, began, began);
  return true;
}

/**
 * Whether nothing at or below the absolute `paths` has changed since the marker's modification time. This is asked before
 * each run and each agent, and `find` answers several times faster than a full comparison.
 */
async function untouchedSince(marker: string, paths: readonly string[]): Promise<boolean> {
  const searches = paths.map((path) =>
    runProcess({ argv: ['find', path, '-cnewer', marker, '-print', '-quit'], cwd: dirname(marker), trusted: true }),
  );
  return (await Promise.all(searches)).every(({ code, stdout }) => code === 0 && stdout.length === 0);
}

/** A program can set a file's modification time but not its change time, so no write to either side goes unseen. */
function isSound(found: Stats, original: Stats, soundAt: number, isRewritten: boolean): boolean {
  const untouched = found.ctimeMs <= soundAt && original.ctimeMs <= soundAt;
  const alike = Math.abs(found.mtimeMs - original.mtimeMs) < 1 && (isRewritten || found.size === original.size);
  return found.isFile() && untouched && alike;
}

function refreshFolder(place: Buffer, found: Stats | undefined, belongs: (name: RawPath) => boolean): void {
  if (found?.isDirectory() && (found.mode & 0o700) === 0o700) {
    for (const name of readdirSync(place, 'latin1'))
      if (!belongs(name)) removeTree(Buffer.concat([place, bytes(`/${name}`)]));
    return;
  }
  if (found) removeTree(place);
  mkdirSync(place);
}

function refreshLink(place: Buffer, found: Stats | undefined, target: RawPath): void {
  if (found?.isSymbolicLink() && readlinkSync(place, 'latin1') === target) return;
  if (found) removeTree(place);
  symlinkSync(bytes(target), place);
}

/** A link that leads into the user's checkout leads to the same place in the worktree. Any other keeps its target. */
function linkTarget(roots: Roots, path: RawPath): RawPath {
  const { from, to, fromTop, toTop } = roots;
  const target = resolve(dirname(from + path), readlinkSync(bytes(from + path), 'latin1'));
  const [oldRoot, newRoot] = isInside(from, target) ? [from, to] : [fromTop, toTop];
  if (!isInside(oldRoot, target)) return target;
  return relative(dirname(to + path), join(newRoot, relative(oldRoot, target))) || '.';
}

/**
 * An unchanged copy of `pip` would install into the user's environment, and one of an editable install would import the
 * user's checkout. `alias` is the source's path with its links unresolved.
 */
function redirectText(place: Buffer, { from, to, fromTop, toTop }: Roots, alias: RawPath): void {
  const { size, mode } = statSync(place);
  const text = size < 2 ** 20 ? readFileSync(place, 'latin1') : '\0';
  if (text.includes('\0')) return;
  const paths = new RegExp(
    `${escapeRegExp(from)}|${escapeRegExp(alias)}|${escapeRegExp(fromTop)}(/[^'"\\r\\n]*|(?=['"]|$))`,
    'gm',
  );
  const redirected = text.replace(paths, (path, below: RawPath | undefined) => {
    if (below === undefined) return to;
    // What is installed from an ignored folder is only in the user's checkout.
    return existsSync(bytes(toTop + below)) ? toTop + below : path;
  });
  rmSync(place);
  writeFileSync(place, redirected, { encoding: 'latin1', mode });
}
