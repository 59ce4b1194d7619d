import { join } from 'node:path';
import { treeOf } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { openPool, poolLock } from '../git/pool.js';
import { PawlError } from '../system/errors.js';
import { cacheFolder, tempRoot } from '../system/folders.js';
import { withLock } from '../system/lock.js';
import { requireRoom } from '../system/room.js';
import { removeStaleTemp, type Site } from './execute.js';
import { type Failed, outcomeOf } from './outcome.js';
import type { Job, MeasureEvent, Run, Runner, Sample } from './runner.js';
import { sandboxFault, usesSandbox } from './sandbox.js';
import type { Station } from './station.js';
import { openStations } from './stations.js';

export interface LocalRunnerOptions {
  repo: Repo;
  /** The pool's folder. Measuring uses the slots `measure-N` in it. */
  folder: string;
  /** How many trees stay set up at once. Default: 5, or as many as one job has. */
  slots?: number | undefined;
  /** A folder that lists running commands, for `endSurvivors`. */
  ledger?: string | undefined;
  /** Whether a job waits for other pawl processes' jobs. Default: true. */
  machineLock?: boolean | undefined;
  /** The checkout that has the shared paths. Default: the repository's top. */
  sharedFrom?: string | undefined;
  onEvent?: ((event: MeasureEvent) => void) | undefined;
}

/** Measures on this machine, each tree in a clean checkout of its own. */
export function createLocalRunner(options: LocalRunnerOptions): Runner {
  const { repo, folder, ledger, slots = 5, machineLock = true, sharedFrom = repo.top } = options;
  const stations = openStations(openPool(repo, folder));
  const warned = new Set<string>();
  const warnOnce = (message: string): void => {
    if (!warned.has(message)) options.onEvent?.({ type: 'warning', message });
    warned.add(message);
  };
  let tidied = false;

  async function runJob({ bench, runs }: Job, signal: AbortSignal | undefined): Promise<Sample[]> {
    if (!tidied) removeStaleTemp(folder);
    tidied = true;
    const site: Site = { repo, bench, folder, sharedFrom, ledger, signal };
    const trees = new Map<string, string>();
    for (const { commit } of runs) trees.set(commit, trees.get(commit) ?? (await treeOf(repo, commit)));
    const capacity = Math.max(slots, new Set(trees.values()).size);
    const unprepared = new Map<string, Failed>();
    const samples: Sample[] = [];
    for (const run of runs) {
      signal?.throwIfAborted();
      const line = commandLine(site, run);
      const tree = trees.get(run.commit) ?? run.commit;
      const station = unprepared.get(tree) ?? (await stations.take(site, run, tree, capacity));
      if ('failure' in station) unprepared.set(tree, station);
      const sample =
        'failure' in station ? { ...run, ...station, seconds: 0 } : await measure(site, station, run, line);
      if (!sample.ok || bench.benchmark_format === 'pass_fail') requireRoom([folder, tempRoot()]);
      samples.push(sample);
    }
    return samples;
  }

  return {
    distributed: false,
    width: async () => 1,
    async run(job, signal) {
      if (!(await usesSandbox(job.bench)) && job.bench.sandbox === 'auto') {
        warnOnce(`Commands run without a sandbox: ${await sandboxFault()}`);
      }
      const inPool = (): Promise<Sample[]> => withLock(poolLock(folder), () => runJob(job, signal), { signal });
      const onWait = (): void => warnOnce('Waiting for another pawl on this machine to finish a measurement.');
      return machineLock ? takingTurns(inPool, { signal, onWait }) : inPool();
    },
    close: async () => stations.forget(),
  };
}

function commandLine({ bench }: Site, { command }: Run): string {
  const line = bench[`${command}_command`];
  if (line) return line;
  throw new PawlError(`A ${command} run was asked for, but ${command}_command is not set. Set it.`);
}

async function measure(site: Site, station: Station, run: Run, line: string): Promise<Sample> {
  const { execution, breach } = await station.run(site, line, run.seed);
  return { ...run, ...(breach ?? outcomeOf(site.bench, run.command, execution)), seconds: execution.seconds };
}

/** Runs `work` under the machine's lock. Whoever waits holds a second one, so that a busy process cannot shut it out. */
async function takingTurns<T>(work: () => Promise<T>, waiting: Parameters<typeof withLock>[2]): Promise<T> {
  const lock = join(cacheFolder(), 'locks', 'measuring');
  const enter = (): Promise<{ done: Promise<T> }> =>
    new Promise((entered, refused) => {
      const begin = (): Promise<T> => {
        entered({ done });
        return work();
      };
      const done: Promise<T> = withLock(lock, begin, waiting);
      done.catch(refused);
    });
  return (await withLock(`${lock}-next`, enter, waiting)).done;
}
