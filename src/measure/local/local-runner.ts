import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { treeOf } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { openPool, poolLock } from '../../git/pool/pool.js';
import { requireFreeSpace } from '../../system/disk-space.js';
import { PawlError } from '../../system/errors.js';
import { cacheFolder, tempRoot } from '../../system/folders.js';
import { waitForLock, withLock } from '../../system/lock.js';
import { onceEach } from '../../system/once.js';
import { mapParallel } from '../../system/parallel.js';
import { withTempFolder } from '../../system/temp-folder.js';
import type { Job, MeasureEvent, Run, Runner, Sample } from '../runner.js';
import { noSandboxWarning, sandboxFault, usesSandbox } from '../sandbox/sandbox.js';
import { warmCacheOf } from '../sandbox/warm-cache.js';
import { openPreparedCheckouts, type PreparedCheckout } from './prepared-checkouts.js';
import { type JobContext, type RunMode, removeStaleTemp, tempPrefix } from './run-command.js';
import { type FailedOutcome, failedOutcome, runOutcome } from './run-outcome.js';
import { canShareCore } from './run-parent.js';

export interface LocalRunnerOptions {
  repo: Repo;
  /** The pool's folder. Measuring uses the slots `measure-N` in it. */
  folder: string;
  /** How many trees stay set up at once. Default: 5, or as many as one job has. */
  slots?: number | undefined;
  /** The pid folder, which lists running commands for `killOrphans`. */
  pidDir?: string | undefined;
  /** Whether a job waits for other pawl processes' jobs. Default: true. */
  machineLock?: boolean | undefined;
  /** The file whose lock is held during a job. Default: the pool's lock, in the cache folder. */
  lock?: string | undefined;
  /** The checkout that has the shared paths. Default: the repository's top. */
  sharedFrom?: string | undefined;
  /** The build cache that each tree gets a copy of. Default: the pool's own. */
  warmCache?: string | undefined;
  /** Without a sandbox, shared paths of up to this size are copied into each worktree. Default: 2 GiB. */
  maxCopyBytes?: number | undefined;
  /** Whether to make the cache folders that a shared `node_modules` lacks. Default: true. */
  createCacheFolders?: boolean | undefined;
  onEvent?: ((event: MeasureEvent) => void) | undefined;
}

/** Measures on this machine, each tree in a clean checkout of its own. */
export function createLocalRunner(options: LocalRunnerOptions): Runner {
  const {
    repo,
    folder,
    pidDir,
    createCacheFolders,
    slots = 5,
    machineLock = true,
    lock = poolLock(folder),
    sharedFrom = repo.top,
    warmCache = warmCacheOf(folder),
    maxCopyBytes = 2 ** 31,
  } = options;
  const checkouts = openPreparedCheckouts(openPool(repo, folder));
  const warnOnce = onceEach((message) => options.onEvent?.({ type: 'warning', message }));
  let staleTempRemoved = false;

  async function runJob(job: Job, signal: AbortSignal | undefined): Promise<Sample[]> {
    const { bench, runs, together, watch } = job;
    if (!staleTempRemoved) removeStaleTemp(folder);
    staleTempRemoved = true;
    const context: JobContext = {
      repo,
      bench,
      folder,
      sharedFrom,
      warmCache,
      maxCopyBytes,
      createCacheFolders,
      pidDir,
      signal,
      warnOnce,
    };
    const trees = new Map<string, string>();
    for (const { commit } of runs) trees.set(commit, trees.get(commit) ?? (await treeOf(repo, commit)));
    const atOnce = together && canShareCore() ? 2 : 1;
    const capacity = Math.max(slots, new Set(trees.values()).size, atOnce);
    const setupFailures = new Map<string, FailedOutcome>();
    const samples: Sample[] = [];
    while (samples.length < runs.length) {
      signal?.throwIfAborted();
      const ready: ReadyRun[] = [];
      for (const run of runs.slice(samples.length, samples.length + atOnce)) {
        const line = commandLine(context, run);
        const tree = trees.get(run.commit) ?? run.commit;
        // Two runs of one tree at once need a checkout each.
        const name = ready.some((other) => trees.get(other.run.commit) === tree) ? `${tree} again` : tree;
        const prepared = setupFailures.get(tree) ?? (await checkouts.take(context, run, name, capacity));
        if ('failure' in prepared) setupFailures.set(tree, prepared);
        ready.push({ run, line, prepared });
      }
      const taken = await measureAtOnce(context, ready, watch);
      if (taken.some(({ ok }) => !ok) || bench.benchmark_format === 'pass_fail') requireFreeSpace([folder, tempRoot()]);
      samples.push(...taken);
      const trusted = ready.find(({ run }) => run.commit === job.warmsCache)?.prepared;
      if (trusted && !('failure' in trusted) && (await usesSandbox(bench))) await trusted.saveBuildCache(warmCache);
    }
    return samples;
  }

  return {
    distributed: false,
    width: async () => 1,
    async run(job, signal) {
      if (!(await usesSandbox(job.bench)) && job.bench.sandbox === 'auto') {
        warnOnce(noSandboxWarning(await sandboxFault()));
      }
      const inPool = (): Promise<Sample[]> => withLock(lock, () => runJob(job, signal), { signal });
      const onWait = (): void => warnOnce('Waiting for another pawl on this machine to finish a measurement.');
      return machineLock ? withMachineLock(inPool, { signal, onWait }) : inPool();
    },
    close: async () => checkouts.forget(),
  };
}

function commandLine({ bench }: JobContext, { command }: Run): string {
  const line = bench[`${command}_command`];
  if (line) return line;
  throw new PawlError(`A ${command} run was asked for, but ${command}_command is not set. Set it.`);
}

interface ReadyRun {
  run: Run;
  line: string;
  prepared: PreparedCheckout | FailedOutcome;
}

/** Measures one run, or two on one core. If either could not be set up, the other runs alone. */
async function measureAtOnce(context: JobContext, ready: ReadyRun[], watch: boolean | undefined): Promise<Sample[]> {
  if (ready.length < 2 || ready.some(({ prepared }) => 'failure' in prepared))
    return Promise.all(ready.map((one) => measure(context, one, { watch })));
  return withTempFolder(tempPrefix(context.folder), (meet) =>
    mapParallel(ready, 2, (one, side) =>
      // A side that was killed cannot say so itself.
      measure(context, one, { watch, together: { meet, side } }).finally(() =>
        mkdirSync(join(meet, `gone-${side}`), { recursive: true }),
      ),
    ),
  );
}

async function measure(context: JobContext, { run, line, prepared }: ReadyRun, mode: RunMode): Promise<Sample> {
  if ('failure' in prepared) return { ...run, ...prepared, seconds: 0 };
  const { result, violation } = await prepared.run(context, line, run.seed, { ...mode, prunable: run.prunable });
  const outcome = violation ?? runOutcome(context.bench, run.command, result);
  const missed = mode.together && outcome.ok && !result.resources.together;
  const failure = missed && failedOutcome('infrastructure', 'The two runs could not be started together on one core.');
  return { ...run, ...(failure || outcome), seconds: result.seconds, ...result.resources };
}
/**
 * Runs `work` under the machine's lock. A process holds a second lock while it waits for the first. That stops a busy
 * process from taking the first lock again and again while others wait.
 */
async function withMachineLock<T>(work: () => Promise<T>, waiting: Parameters<typeof withLock>[2]): Promise<T> {
  const path = join(cacheFolder(), 'locks', 'measuring');
  const lock = await withLock(`${path}-next`, () => waitForLock(path, waiting), waiting);
  return work().finally(lock.release);
}
