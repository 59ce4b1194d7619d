// Notices when the set-up of one commit overwrites the program that another commit's set-up built outside its checkout.
// Both commits would then measure the same program.
import { lstatSync, readFileSync } from 'node:fs';
import { isAbsolute, join, resolve } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { ifPresent, listFolder } from '../../system/files.js';
import { expandHome } from '../../system/folders.js';
import { sha256 } from '../../system/text.js';
import { wordsOf } from '../parse-command.js';
import type { JobContext } from './run-command.js';

/** A writable path may be a huge cache, so only this many entries are looked at. */
const MOST_ENTRIES = 20_000;
const LARGEST_BYTES = 2 ** 28;
const LIBRARY = /\.(so|dylib|jar|class|wasm|node)$/;

export class OutsideBuilds {
  /** By path: the tree whose set-up wrote the file, and the hash of what it wrote. */
  private readonly built = new Map<string, { tree: string; hash: string }>();

  /** Runs the set-up of `tree`. Throws if that changes a program which another tree's set-up wrote. */
  async during<T>(context: JobContext, tree: string, setUp: () => Promise<T>): Promise<T> {
    if (!context.bench.setup_command) return setUp();
    const before = programsOutside(context);
    const result = await setUp();
    for (const [path, stamp] of programsOutside(context)) {
      if (before.get(path) === stamp) continue;
      const [earlier, hash] = [this.built.get(path), sha256(readFileSync(path))];
      this.built.set(path, { tree, hash });
      if (!earlier || earlier.tree === tree || earlier.hash === hash) continue;
      throw new PawlError(
        `Two commits share a build folder: setup_command writes ${path} for each, so both would measure the one that was built last. Build inside the checkout. To keep builds quick, list that folder in cache_paths.`,
      );
    }
    return result;
  }
}

/** The files outside the checkout that the benchmark may run or read, with their times and sizes. */
function programsOutside({ bench, sharedFrom }: JobContext): Map<string, string> {
  const named = wordsOf(bench.benchmark_command).map(expandHome).filter(isAbsolute);
  const folders = [...bench.writable_paths, process.env.CARGO_TARGET_DIR ?? []].flat();
  const paths = [...named, ...folders.map((path) => resolve(sharedFrom, bench.subfolder, expandHome(path)))];
  const stamps = new Map<string, string>();
  // The loop also visits the paths that it adds, so the top of each folder comes first.
  for (const [index, path] of paths.entries()) {
    const stats = ifPresent(() => lstatSync(path));
    if (stats?.isDirectory() && index >= named.length && paths.length < MOST_ENTRIES)
      for (const name of listFolder(path)) paths.push(join(path, name));
    if (
      stats?.isFile() &&
      stats.size < LARGEST_BYTES &&
      (index < named.length || stats.mode & 0o100 || LIBRARY.test(path))
    )
      stamps.set(path, `${stats.mtimeMs} ${stats.size}`);
  }
  return stamps;
}
