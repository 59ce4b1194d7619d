import type { Pool } from '../git/pool.js';
import type { Site } from './execute.js';
import type { Failed } from './outcome.js';
import type { Bench, Run } from './runner.js';
import { prepareStation, type Station } from './station.js';

interface Stations {
  /** A station that holds `tree`, set up only if none does yet. At most `capacity` worktrees are used. */
  take(site: Site, run: Run, tree: string, capacity: number): Promise<Station | Failed>;
  /** The worktrees stay, and are reset before their next use. */
  forget(): void;
}

/** All that bears on what set-up leaves behind. */
function keyOf(tree: string, bench: Bench): string {
  const { subfolder, setup_command, sealed_files, shared_paths, cache_paths, python_path } = bench;
  const sandbox = [bench.sandbox, bench.sandbox_network, bench.writable_paths];
  return JSON.stringify([
    tree,
    subfolder,
    setup_command,
    sealed_files,
    bench.output_paths,
    shared_paths,
    cache_paths,
    python_path,
    sandbox,
  ]);
}

/** Keeps the trees that were measured last set up, so that interleaved runs do not repeat the set-up. */
export function openStations(pool: Pool): Stations {
  /** By slot name, the least recently used first. */
  const held = new Map<string, { key: string; tree: string; station: Station }>();

  function choose(commit: string, tree: string, key: string, capacity: number): string {
    const entries = [...held];
    const same = entries.find(([, entry]) => entry.key === key) ?? entries.find(([, entry]) => entry.tree === tree);
    if (same) return same[0];
    const free = Array.from({ length: capacity }, (_, at) => `measure-${at + 1}`).filter((name) => !held.has(name));
    // Where an earlier process left this commit, its caches are warm and no file needs writing.
    const warm = free.find((name) => pool.slot(name).state()?.commit === commit);
    return warm ?? free[0] ?? entries[0]?.[0] ?? 'measure-1';
  }

  return {
    async take(site, run, tree, capacity) {
      const key = keyOf(tree, site.bench);
      const name = choose(run.commit, tree, key, capacity);
      const before = held.get(name);
      held.delete(name);
      // What stops a restore, such as a damaged index, is mended or reported by the reset.
      const ready = before?.key === key && (await before.station.restore().catch(() => false));
      const station = ready ? before.station : await prepareStation(site, pool.slot(name), run);
      if (!('failure' in station)) held.set(name, { key, tree, station });
      return station;
    },
    forget: () => held.clear(),
  };
}
