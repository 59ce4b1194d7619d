import { lstatSync, mkdirSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { type Checkout, changedFiles, gitIn } from '../../git/pool/checkout.js';
import { type CommitListing, listCommit, onDisk, type RawPath, rawInput } from '../../git/pool/listing.js';
import type { Pool } from '../../git/pool/pool.js';
import { findUntracked } from '../../git/pool/untracked.js';
import type { ResetOptions, Worktree } from '../../git/pool/worktree.js';
import { ifPresent } from '../../system/files.js';
import { removeTree } from '../../system/remove.js';
import type { Bench, Run } from '../runner.js';
import { usesSandbox } from '../sandbox/sandbox.js';
import { fingerprintOf, readSharedFiles } from '../sandbox/shared-paths.js';
import { copyBuildCache } from '../sandbox/warm-cache.js';
import { namePaths } from '../seals/check-diff.js';
import { type SealWatch, sealsChangedBySetup, stampOf, watchSeals } from '../seals/check-run.js';
import { OutsideBuilds } from './outside-builds.js';
import { type CommandResult, type JobContext, type RunMode, runCommand } from './run-command.js';
import { type FailedOutcome, failedOutcome, setupFailure } from './run-outcome.js';

/** A worktree that holds one tree, set up and ready to be measured any number of times. */
export interface PreparedCheckout {
  /** Undoes what the last run changed. Returns false if set-up has to run again. */
  restore(): Promise<boolean>;
  /** Gives what the runs have compiled to the trees that are set up from now on. */
  saveBuildCache(warmCache: string): Promise<void>;
  /** `violation` is set if the run altered sealed files or its worktree was deleted. */
  run(
    context: JobContext,
    line: string,
    seed: number,
    mode: RunMode,
  ): Promise<{ result: CommandResult; violation?: FailedOutcome }>;
}

interface PreparedCheckouts {
  /**
   * Returns a checkout of `tree`, and sets one up only if there is none. Uses at most `capacity` worktrees.
   * `tree` is only a name for the contents, so another name gives a second copy.
   */
  take(context: JobContext, run: Run, tree: string, capacity: number): Promise<PreparedCheckout | FailedOutcome>;
  /** Forgets which trees are set up. The worktrees stay on disk, and are reset before their next use. */
  forget(): void;
}

/** The checkout as set-up left it. */
interface SetupResult {
  options: ResetOptions;
  listing: CommitListing;
  /** Shared paths and caches. */
  kept: readonly RawPath[];
  /** Untracked paths that set-up made. */
  built: ReadonlySet<RawPath>;
  /** Tracked files that set-up changed. */
  patched: ReadonlySet<RawPath>;
}

/** Keeps the most recently measured trees set up, so that alternating runs do not repeat the set-up. */
export function openPreparedCheckouts(pool: Pool): PreparedCheckouts {
  const outside = new OutsideBuilds();
  /** By slot name, the least recently used first. */
  const slots = new Map<string, { key: string; tree: string; prepared: PreparedCheckout }>();

  function choose(commit: string, tree: string, key: string, capacity: number): string {
    const entries = [...slots];
    const same = entries.find(([, entry]) => entry.key === key) ?? entries.find(([, entry]) => entry.tree === tree);
    if (same) return same[0];
    const free = Array.from({ length: capacity }, (_, at) => `measure-${at + 1}`).filter((name) => !slots.has(name));
    // Prefer a slot where an earlier process left this commit: its caches are warm and no file needs writing.
    const warm = free.find((name) => pool.slot(name).state()?.commit === commit);
    return warm ?? free[0] ?? entries[0]?.[0] ?? 'measure-1';
  }

  return {
    async take(context, run, tree, capacity) {
      const key = keyOf(tree, context.bench);
      const name = choose(run.commit, tree, key, capacity);
      const before = slots.get(name);
      slots.delete(name);
      // If the restore fails, for example on a damaged index, the reset fixes or reports the problem.
      const ready = before?.key === key && (await before.prepared.restore().catch(() => false));
      const prepared = ready
        ? before.prepared
        : await outside.during(context, tree, () => prepareCheckout(context, pool.slot(name), run));
      if (!('failure' in prepared)) slots.set(name, { key, tree, prepared });
      return prepared;
    },
    forget: () => slots.clear(),
  };
}

/** A key made of everything that affects the result of set-up. */
function keyOf(tree: string, bench: Bench): string {
  const paths = [bench.sealed_files, bench.output_paths, bench.shared_paths, bench.cache_paths, bench.python_path];
  const sandbox = [bench.sandbox, bench.sandbox_network, bench.writable_paths];
  return JSON.stringify([tree, bench.subfolder, bench.setup_command, paths, bench.copied_paths, sandbox]);
}

/** Resets the worktree to the run's commit and runs `setup_command` there. */
async function prepareCheckout(
  context: JobContext,
  worktree: Worktree,
  run: Run,
): Promise<PreparedCheckout | FailedOutcome> {
  const { repo, bench, sharedFrom } = context;
  const { checkout } = worktree;
  const fromTop = (paths: string[]): string[] => paths.map((path) => posix.join(bench.subfolder, path));
  // The sandbox makes the user's own files read-only, so there a link is as safe as a copy.
  const confined = await usesSandbox(bench);
  const maxCopyBytes = confined ? undefined : context.maxCopyBytes;
  const options = {
    sharedPaths: fromTop(bench.shared_paths),
    copiedPaths: fromTop(bench.copied_paths ?? []),
    cachePaths: fromTop(bench.cache_paths),
    sharedFrom,
    maxCopyBytes,
  };
  await worktree.reset(run.commit, options);
  const state = worktree.state();
  if (state === undefined)
    return failedOutcome('infrastructure', `The worktree ${worktree.path} was deleted while in use.`);
  if (!ifPresent(() => lstatSync(join(worktree.path, bench.subfolder)))?.isDirectory()) {
    return failedOutcome('logic_error', `The folder ${bench.subfolder}, where commands run, is not in this commit.`);
  }
  const listing = await listCommit(repo.commonDir, state.commit);
  const setup: SetupResult = { options, listing, kept: state.unrecorded, built: new Set(), patched: new Set() };
  const scratch = scratchOf(checkout);
  removeTree(scratch);
  mkdirSync(scratch);
  if (confined) await copyBuildCache(context.warmCache, scratch);
  if (bench.setup_command) {
    const command = { line: bench.setup_command, top: worktree.path, scratch, seed: run.seed, isSetup: true };
    const copied = confined ? options.copiedPaths : options.sharedPaths;
    const stampOfCopy = (path: string): string =>
      fingerprintOf(readSharedFiles({ ...repo, top: worktree.path }, '', [path]));
    const stamps = copied.map(stampOfCopy);
    const result = await runCommand(context, command);
    const failure = setupFailure(result);
    if (failure) return failure;
    const altered = await sealsChangedBySetup(checkout, bench);
    if (altered.length > 0) return violationOf('setup_command', altered, result);
    // What set-up built into a copy belongs to this tree, so that copy is not refreshed between its runs.
    const builtInto = copied.filter((path, at) => stampOfCopy(path) !== stamps[at]);
    setup.options = { ...options, sharedPaths: options.sharedPaths.filter((path) => !builtInto.includes(path)) };
    setup.built = new Set(findUntracked(worktree.path, listing, setup.kept));
    setup.patched = new Set((await changedFiles(checkout)).map(({ path }) => path));
  }
  return openPrepared(worktree, setup, watchSeals(checkout, listing, bench));
}

function scratchOf({ index }: Checkout): string {
  return join(dirname(index), 'scratch');
}

function violationOf(who: string, paths: string[], result: CommandResult): FailedOutcome {
  const message = `${who} wrote to what is sealed: ${namePaths(paths)}.`;
  return { ...failedOutcome('sealed_file_violation', message, result), written: paths.slice(0, 100) };
}

function openPrepared(worktree: Worktree, setup: SetupResult, seals: SealWatch): PreparedCheckout {
  const { listing, kept, built, patched } = setup;
  const { checkout, path: top } = worktree;
  const resetId = worktree.state()?.reset_id;
  const isSameReset = (): boolean => worktree.state()?.reset_id === resetId;
  // Only a reset can restore the worktree's own repository.
  const headStamp = stampOf(top, '.git/HEAD');
  let reusable = true;
  return {
    async restore() {
      if (!reusable || !isSameReset() || stampOf(top, '.git/HEAD') !== headStamp) return false;
      await worktree.refreshShared(setup.options);
      const touched = (await changedFiles(checkout)).map(({ path }) => path).filter((path) => !patched.has(path));
      if (touched.length === 0) return true;
      await gitIn(checkout, ['checkout-index', '--force', '--index', '-z', '--stdin'], { stdin: rawInput(touched) });
      return seals.altered().length === 0;
    },
    saveBuildCache: (warmCache) => copyBuildCache(scratchOf(checkout), warmCache),
    async run(context, line, seed, mode) {
      // Stays false until the checks below pass, so that the checkout is set up again after an interrupted run.
      reusable = false;
      const result = await runCommand(context, {
        line,
        top,
        scratch: scratchOf(checkout),
        seed,
        isSetup: false,
        ...mode,
      });
      if (!isSameReset()) {
        return { result, violation: failedOutcome('infrastructure', `The worktree ${top} was deleted while in use.`) };
      }
      const untracked = findUntracked(top, listing, kept);
      const left = untracked.filter((path) => !built.has(path));
      const altered = [...seals.altered(), ...(await seals.added(left))];
      for (const path of left) removeTree(onDisk(top, path));
      if (altered.length > 0) return { result, violation: violationOf('The run', altered, result) };
      reusable = untracked.length - left.length === built.size;
      return { result };
    },
  };
}
