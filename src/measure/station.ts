import { lstatSync, mkdirSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { type Checkout, gitIn, touchedFiles } from '../git/checkout.js';
import { type Listing, listCommit, onDisk, type RawPath, rawInput } from '../git/listing.js';
import { findStrays } from '../git/strays.js';
import type { Worktree } from '../git/worktree.js';
import { ifPresent } from '../system/files.js';
import { removeTree } from '../system/remove.js';
import { type Execution, execute, type Site } from './execute.js';
import { type Failed, failed, setupFailure } from './outcome.js';
import type { Run } from './runner.js';
import { type SealWatch, sealedBySetup, stampOf, watchSeals } from './seal-watch.js';
import { namePaths } from './seals.js';

/** A worktree that holds one tree, set up and ready to be measured any number of times. */
export interface Station {
  /** Puts back what the last run changed. False if that cannot be done without setting up again. */
  restore(): Promise<boolean>;
  /** `breach`: the run altered what is sealed. */
  run(site: Site, line: string, seed: number): Promise<{ execution: Execution; breach?: Failed }>;
}

/** The checkout as set-up left it. */
interface Prepared {
  listing: Listing;
  /** Shared links and caches. */
  kept: readonly RawPath[];
  /** Untracked paths that set-up made. */
  built: ReadonlySet<RawPath>;
  /** Tracked files that set-up changed. */
  patched: ReadonlySet<RawPath>;
}

/** Resets the worktree to the run's commit and runs `setup_command` there. */
export async function prepareStation(site: Site, worktree: Worktree, run: Run): Promise<Station | Failed> {
  const { repo, bench, sharedFrom } = site;
  const { checkout } = worktree;
  const fromTop = (paths: string[]): string[] => paths.map((path) => posix.join(bench.subfolder, path));
  const paths = { sharedPaths: fromTop(bench.shared_paths), cachePaths: fromTop(bench.cache_paths) };
  await worktree.reset(run.commit, { ...paths, sharedFrom });
  const state = worktree.state();
  if (state === undefined) return failed('infrastructure', `The worktree ${worktree.path} was deleted while in use.`);
  if (!ifPresent(() => lstatSync(join(worktree.path, bench.subfolder)))?.isDirectory()) {
    return failed('logic_error', `The folder ${bench.subfolder}, where commands run, is not in this commit.`);
  }
  const listing = await listCommit(repo.commonDir, state.commit);
  const prepared: Prepared = { listing, kept: state.unrecorded, built: new Set(), patched: new Set() };
  const scratch = scratchOf(checkout);
  removeTree(scratch);
  mkdirSync(scratch);
  if (bench.setup_command) {
    const command = { line: bench.setup_command, top: worktree.path, scratch, seed: run.seed, isSetup: true };
    const execution = await execute(site, command);
    const failure = setupFailure(execution);
    if (failure) return failure;
    const altered = await sealedBySetup(checkout, bench);
    if (altered.length > 0) return breachOf('setup_command', altered, execution);
    prepared.built = new Set(findStrays(worktree.path, listing, prepared.kept));
    prepared.patched = new Set((await touchedFiles(checkout)).map(({ path }) => path));
  }
  return openStation(worktree, prepared, watchSeals(checkout, listing, bench));
}

function scratchOf({ index }: Checkout): string {
  return join(dirname(index), 'scratch');
}

function breachOf(who: string, paths: string[], execution: Execution): Failed {
  const message = `${who} wrote to what is sealed: ${namePaths(paths)}.`;
  return { ...failed('sealed_file_violation', message, execution), written: paths.slice(0, 100) };
}

function openStation(worktree: Worktree, { listing, kept, built, patched }: Prepared, seals: SealWatch): Station {
  const { checkout, path: top } = worktree;
  const resetId = worktree.state()?.reset_id;
  const isOurs = (): boolean => worktree.state()?.reset_id === resetId;
  // What only a reset can put back.
  const links = ['.git', ...kept.filter((path) => isLink(top, path))];
  const stampLinks = (): string => links.map((path) => stampOf(top, path)).join();
  const linked = stampLinks();
  let sound = true;
  return {
    async restore() {
      if (!sound || !isOurs() || stampLinks() !== linked) return false;
      const touched = (await touchedFiles(checkout)).map(({ path }) => path).filter((path) => !patched.has(path));
      if (touched.length === 0) return true;
      await gitIn(checkout, ['checkout-index', '--force', '--index', '-z', '--stdin'], { stdin: rawInput(touched) });
      return seals.altered().length === 0;
    },
    async run(site, line, seed) {
      // Until the checks below have passed, so that an interrupted run leaves a station that is set up again.
      sound = false;
      const execution = await execute(site, { line, top, scratch: scratchOf(checkout), seed, isSetup: false });
      if (!isOurs()) {
        return { execution, breach: failed('infrastructure', `The worktree ${top} was deleted while in use.`) };
      }
      const strays = findStrays(top, listing, kept);
      const left = strays.filter((path) => !built.has(path));
      const altered = [...seals.altered(), ...(await seals.added(left))];
      for (const path of left) removeTree(onDisk(top, path));
      if (altered.length > 0) return { execution, breach: breachOf('The run', altered, execution) };
      sound = strays.length - left.length === built.size;
      return { execution };
    },
  };
}

function isLink(top: string, path: RawPath): boolean {
  return ifPresent(() => lstatSync(onDisk(top, path)))?.isSymbolicLink() ?? false;
}
