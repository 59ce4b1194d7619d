import { lstatSync, readdirSync } from 'node:fs';
import { pathMatcher } from '../../git/patterns.js';
import { type Checkout, changedFiles, gitIn } from '../../git/pool/checkout.js';
import { type CommitListing, filesMatching, fromRaw, onDisk, type RawPath, rawFields } from '../../git/pool/listing.js';
import { errorCode } from '../../system/errors.js';
import type { Bench } from '../runner.js';
import { isToolCache } from '../sandbox/tool-caches.js';

/** Notices what runs do to the sealed files of a checkout. */
export interface SealWatch {
  /** The sealed files that were written since the watch began, even if their bytes and dates were restored. */
  altered(): string[];
  /** The sealed files in or below the untracked paths that a run `left`. Ignored files and bytecode do not count. */
  added(left: readonly RawPath[]): Promise<string[]>;
}

type Sealed = Pick<Bench, 'sealed_files' | 'output_paths' | 'subfolder'>;

function sealedMatcher({ sealed_files, output_paths, subfolder }: Sealed): (path: string) => boolean {
  const [isSealed, isOutput] = [pathMatcher(sealed_files, subfolder), pathMatcher(output_paths, subfolder)];
  return (path) => isSealed(path) && !isOutput(path);
}

export function watchSeals(checkout: Checkout, listing: CommitListing, sealed: Sealed): SealWatch {
  const { sealed_files } = sealed;
  const isSealed = sealedMatcher(sealed);
  const files = sealed_files.length > 0 ? filesMatching(listing, isSealed) : [];
  const stamps = files.map((path) => stampOf(checkout.path, path));
  const counts = (path: string): boolean => isSealed(path) && !isToolCache(path);
  return {
    altered: () => files.filter((path, at) => stampOf(checkout.path, path) !== stamps[at]).map(fromRaw),
    async added(left) {
      if (sealed_files.length === 0) return [];
      const leftFiles = left.flatMap((path) => filesAt(checkout.path, path));
      const suspects = new Set(leftFiles.map(fromRaw).filter(counts));
      if (suspects.size === 0) return [];
      const unignored = rawFields(await gitIn(checkout, ['ls-files', '-z', '--others', '--exclude-standard']));
      return unignored.map(fromRaw).filter((path) => suspects.has(path));
    },
  };
}

/** Sealed files whose content was changed by set-up. Set-up may make one executable, or rewrite it unchanged. */
export async function sealsChangedBySetup(checkout: Checkout, sealed: Sealed): Promise<string[]> {
  if (sealed.sealed_files.length === 0) return [];
  const modified = await gitIn(checkout, ['ls-files', '-z', '--modified'], { config: ['core.fileMode=false'] });
  const suspects = rawFields(modified).map(fromRaw).filter(sealedMatcher(sealed));
  if (suspects.length === 0) return [];
  const changed = new Set((await changedFiles(checkout, { modes: false })).map(({ path }) => fromRaw(path)));
  return suspects.filter((path) => changed.has(path));
}

/** Changes whenever the file is written. A program can set a file's modification time, but not its change time. */
export function stampOf(top: string, path: RawPath): string {
  try {
    const { ino, size, mode, ctimeNs } = lstatSync(onDisk(top, path), { bigint: true });
    return `${ino} ${size} ${mode} ${ctimeNs}`;
  } catch (error) {
    return errorCode(error) ?? 'unreadable';
  }
}

function filesAt(top: string, path: RawPath): RawPath[] {
  if (isToolCache(path)) return [];
  try {
    if (!lstatSync(onDisk(top, path)).isDirectory()) return [path];
    return readdirSync(onDisk(top, path), 'latin1').flatMap((name) => filesAt(top, `${path}/${name}`));
  } catch {
    // A folder that the run made unreadable. It is removed with the run's other leftovers.
    return [path];
  }
}
