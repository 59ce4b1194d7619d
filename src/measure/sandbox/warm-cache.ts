// Go compiles its standard library into its build cache, which can take minutes. So each pool keeps a warm cache. Only
// the runs of one trusted commit fill it, and every tree and agent works on a copy.
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { refreshCopy } from '../../git/pool/shared-copy.js';
import { removeTree } from '../../system/remove.js';
import type { Runner } from '../runner.js';

/** The folder that `sandboxedToolEnv` gives Go, in a scratch folder. */
const GO_CACHE = 'GOCACHE';

/** It is laid out as a scratch folder is. */
export function warmCacheOf(poolFolder: string): string {
  return join(poolFolder, '.warm');
}

/** Makes Go's cache in the scratch folder `to` equal to that in `from`. */
export async function copyBuildCache(from: string, to: string): Promise<void> {
  const [source, target] = [join(from, GO_CACHE), join(to, GO_CACHE)];
  mkdirSync(to, { recursive: true });
  if (!existsSync(source)) return removeTree(target);
  const copy = { sourceTop: from, top: to, source, target, marker: join(to, 'copied') };
  await refreshCopy(copy, Number.POSITIVE_INFINITY);
}

/** A runner whose runs of `commit` fill the warm cache. Workers keep none. */
export function warmingFrom(commit: string, runner: Runner): Runner {
  if (runner.distributed) return runner;
  const run: Runner['run'] = (job, signal) => runner.run({ ...job, warmsCache: commit }, signal);
  return { distributed: false, width: () => runner.width(), close: () => runner.close(), run };
}
