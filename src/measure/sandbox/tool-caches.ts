// Caches that tools write as they run. The sandbox must not break them, and they are not part of a candidate's change.
import { existsSync, mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { isInside } from '../../system/files.js';
import type { Env } from '../../system/process.js';

const BY_PRODUCT =
  /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.benchmarks|\.cache|\.vite(st|-temp)?|\.tmp|\.nyc_output|\.eslintcache|\.coverage|\.DS_Store)(\/|$)|\.(py[co]|tsbuildinfo)$/;

/** Whether a path is bytecode or a tool's cache. */
export function isToolCache(path: string): boolean {
  return BY_PRODUCT.test(path);
}

/**
 * Folders in a shared `node_modules` that bundlers and test runners must write to. The sandbox can only mount over a
 * folder that exists, so with `create` this makes, empty, the ones that the tools would create.
 */
export function cacheFoldersIn(sharedPath: string, create = true): string[] {
  const usesVite = ['vite', 'vitest'].some((name) => existsSync(join(sharedPath, name)));
  for (const name of create ? ['.cache', ...(usesVite ? ['.vite', '.vite-temp'] : [])] : []) {
    try {
      mkdirSync(join(sharedPath, name));
    } catch {
      // It exists, or the tool could not have made it either.
    }
  }
  return ['.cache', '.vite', '.vite-temp', '.vitest', '.tmp'].map((name) => join(sharedPath, name));
}

/** A folder in the home folder, and the variable that overrides it. */
type Cache = [folder: string, variable?: string];

const MAVEN_REPOSITORY = '.m2/repository';
const UV_CACHE: Cache = ['.cache/uv', 'UV_CACHE_DIR'];

/** The download caches of the tools that download as they build, by the project file that each tool reads. */
const FILLED_BY_BUILDS: Record<string, Cache[]> = {
  'Cargo.toml': [['.cargo/registry'], ['.cargo/git']],
  'go.mod': [['go/pkg/mod', 'GOMODCACHE'], ['go/pkg/sumdb']],
  'pom.xml': [[MAVEN_REPOSITORY]],
};

/** Where package managers keep downloads. */
const DOWNLOADS: Cache[] = [
  ['.npm', 'npm_config_cache'],
  ['.cache/yarn', 'YARN_CACHE_FOLDER'],
  ['.yarn/berry'],
  ['.cache/pnpm'],
  ['.local/share/pnpm/store'],
  ['.cache/node-gyp'],
  ['.bun/install/cache'],
  ['.cache/pip', 'PIP_CACHE_DIR'],
  UV_CACHE,
  ['.cache/pypoetry'],
  ['.gradle/caches'],
  ...Object.values(FILLED_BY_BUILDS).flat(),
];

/** Compilers and test tools that fail, or start slowly every time, when they cannot write their folder. */
const BUILDS: Cache[] = [
  ['.cache/go-build', 'GOCACHE'],
  ['.cache/ccache', 'CCACHE_DIR'],
  ['.cache/zig', 'ZIG_GLOBAL_CACHE_DIR'],
  ['.triton/cache', 'TRITON_CACHE_DIR'],
  ['.cache/torch_extensions', 'TORCH_EXTENSIONS_DIR'],
  ['.cupy/kernel_cache', 'CUPY_CACHE_DIR'],
  // nyc before version 15
  ['.node-spawn-wrap', 'SPAWN_WRAP_SHIM_ROOT'],
];

function cachePath(folder: string, variable?: string): string {
  return (variable && process.env[variable]) || join(homedir(), folder);
}

/** The download caches that `setup_command` may write to. */
export function downloadCaches(): string[] {
  return DOWNLOADS.map(([folder, variable]) => cachePath(folder, variable));
}

/** The download caches that a build fills, in a project that `has` the build tool's project file. */
export function cachesFilledByBuilds(has: (file: string) => boolean): string[] {
  return Object.entries(FILLED_BY_BUILDS).flatMap(([file, caches]) =>
    has(file) ? caches.map((cache) => cachePath(...cache)) : [],
  );
}

/** JMH projects run `mvn install` to hand the library to their benchmark. That must reach neither the user nor another run. */
export function cachesThatRunsWrite(): string[] {
  return [cachePath(MAVEN_REPOSITORY)];
}

interface ToolAccess {
  /** The folders that the user lets commands write to. */
  granted: readonly string[];
  /** Whether the command may write to the download caches, and use the network. */
  isSetup?: boolean;
  network: boolean;
}

/**
 * Variables that let tools work where the home folder is read-only. They move caches into `scratch`, unless the user
 * granted write access to them. A compiler's cache always moves, and so does uv's where it is read-only, since uv will
 * not start then. Another package manager's moves only if it does not exist yet, because it could not be created.
 */
export function sandboxedToolEnv(scratch: string, { granted, isSetup, network }: ToolAccess): Env {
  const absent = DOWNLOADS.filter((cache) => !existsSync(cachePath(...cache)));
  const moved = [...absent, ...BUILDS, ...(isSetup ? [] : [UV_CACHE])];
  // With no committed Cargo.lock, Cargo asks the network unless it is told to use the crates that it has.
  const env: Env = isSetup || network ? {} : { CARGO_NET_OFFLINE: 'true' };
  for (const [folder, variable] of moved) {
    const isGranted = granted.some((path) => isInside(path, cachePath(folder, variable)));
    if (variable && !isGranted) env[variable] = join(scratch, variable);
  }
  return env;
}
