import { lstatSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../../git/git.js';
import { maskSecrets, untrustedEnv } from '../../system/environment.js';
import { ifPresent, listFolder, readFileEnd, realPath } from '../../system/files.js';
import { expandHome, tempRoot } from '../../system/folders.js';
import { type ProcessRequest, type ProcessResult, runProcess, shell } from '../../system/process.js';
import { removeTree } from '../../system/remove.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { sha256, tail } from '../../system/text.js';
import type { Bench, Resources } from '../runner.js';
import { projectEnv } from '../sandbox/project-environment.js';
import { outsideVenv } from '../sandbox/python-installs.js';
import { sandboxed, sandboxFailed, usesSandbox } from '../sandbox/sandbox.js';
import { cacheFoldersIn, cachesThatRunsWrite, downloadCaches, sandboxedToolEnv } from '../sandbox/tool-caches.js';
import { readResources, type Side, underParent } from './run-parent.js';

/** What stays the same for all the commands of a job. */
export interface JobContext {
  repo: Repo;
  bench: Bench;
  /** The pool's folder. */
  folder: string;
  sharedFrom: string;
  /** The build cache that each tree gets a copy of. */
  warmCache: string;
  /** Without a sandbox, shared paths of up to this size are copied. */
  maxCopyBytes: number;
  /** Whether to make the cache folders that a shared `node_modules` lacks. Default: true. */
  createCacheFolders?: boolean | undefined;
  pidDir: string | undefined;
  signal: AbortSignal | undefined;
  warnOnce: (message: string) => void;
}

/** How a run differs from a plain one. */
export interface RunMode {
  together?: Side | undefined;
  watch?: boolean | undefined;
  prunable?: boolean | undefined;
}

interface CommandRequest extends RunMode {
  line: string;
  /** The top of the checkout. */
  top: string;
  /** A writable folder for tools' caches, which lasts as long as the checkout holds one tree. */
  scratch: string;
  seed: number;
  isSetup: boolean;
  stdin?: Buffer;
}

export interface CommandResult extends ProcessResult {
  /** The result file if it was written, else stdout. */
  report: string;
  limitSeconds: number;
  sandboxFailed: boolean;
  resources: Resources;
  /** Where it ran, and its TMPDIR. */
  folders: { top: string; temp: string };
}

export const KEPT_BYTES = 8 * 2 ** 20;
/** A short limit for the benchmark should not cut off its build. */
const MIN_SETUP_SECONDS = 900;

/** Short, since the path of a Unix socket made in TMPDIR may have only about 100 bytes. */
export function tempPrefix(poolFolder: string): string {
  return `pawl-${sha256(poolFolder).slice(0, 8)}`;
}

/** Removes the temporary folders of runs that were killed. Call it only while holding the pool's lock. */
export function removeStaleTemp(poolFolder: string): void {
  const prefix = tempPrefix(poolFolder);
  for (const name of listFolder(tempRoot())) if (name.startsWith(prefix)) removeTree(join(tempRoot(), name));
}

/** Runs one of the user's commands in a checkout: sandboxed, without API keys, and with its own temporary folder. */
export async function runCommand(context: JobContext, command: CommandRequest): Promise<CommandResult> {
  let result = await runCommandOnce(context, command);
  // Making the mounts fails if another program removes a file from /tmp at that moment.
  for (let tries = 1; result.sandboxFailed && tries < 3; tries++) result = await runCommandOnce(context, command);
  return result;
}

async function runCommandOnce(context: JobContext, command: CommandRequest): Promise<CommandResult> {
  const { line, top, scratch, seed, isSetup, together, watch, stdin } = command;
  const { repo, bench, sharedFrom, pidDir, signal } = context;
  const cwd = join(top, bench.subfolder);
  const fromUser = (path: string): string => resolve(sharedFrom, bench.subfolder, expandHome(path));
  const granted = bench.writable_paths.map(fromUser);
  const confined = await usesSandbox(bench);
  const venv = await outsideVenv(sharedFrom, bench);
  const limitSeconds = isSetup
    ? Math.max(bench.benchmark_timeout_s, MIN_SETUP_SECONDS)
    : Math.min(bench.benchmark_timeout_s, bench.probe_timeout_s ?? Number.POSITIVE_INFINITY) * (together ? 2 : 1);
  return withTempFolder(tempPrefix(context.folder), async (runFolder) => {
    const [temp, resultFile, usedFile] = [join(runFolder, 't'), join(runFolder, 'result'), join(runFolder, 'used')];
    mkdirSync(temp);
    const argv = await sandboxed(underParent(shell(line), { file: usedFile, seed, limitSeconds, together, watch }), {
      settings: { ...bench, writable_paths: granted },
      writable: [top, runFolder, scratch, ...(together ? [together.meet] : []), ...(isSetup ? downloadCaches() : [])],
      readOnly: [sharedFrom, repo.commonDir, ...(isSetup ? [] : [join(top, '.git')])],
      hidden: bench.shared_paths
        .filter((path) => confined && /node_modules\/?$/.test(path) && !bench.copied_paths?.includes(path))
        .map(fromUser)
        .flatMap((path) => cacheFoldersIn(path, context.createCacheFolders)),
      overlaid: cachesThatRunsWrite(),
      cwd,
      network: isSetup,
    });
    const env = {
      ...untrustedEnv(),
      ...projectEnv(bench, { userTop: sharedFrom, top, venv: venv ? { user: venv, own: venv } : undefined }),
      ...(confined && sandboxedToolEnv(scratch, { granted, isSetup, network: bench.sandbox_network })),
      // Python would otherwise hold its output back, so that prune_command saw none.
      ...(bench.prune_command && { PYTHONUNBUFFERED: '1' }),
      ...{ TMPDIR: temp, PAWL_RESULT_FILE: resultFile, PAWL_SEED: String(seed) },
    };
    const limits = { timeoutMs: limitSeconds * 1000, keepBytes: KEPT_BYTES };
    const result = await runProcess({
      argv,
      cwd,
      env,
      stdin,
      pidDir,
      signal,
      ...limits,
      monitor: pruning(context, command),
    });
    const report = readResultFile(resultFile) ?? wholeLines(result.stdout, result.truncated);
    return {
      ...result,
      report,
      limitSeconds,
      sandboxFailed: confined && sandboxFailed(result),
      resources: readResources(usedFile),
      folders: { top: realPath(top), temp },
    };
  });
}

/** Asks `prune_command` about the output so far: every second at first, and then less often. */
function pruning(context: JobContext, { top, scratch, seed, prunable }: CommandRequest): ProcessRequest['monitor'] {
  const line = context.bench.prune_command;
  if (!prunable || !line) return undefined;
  return async (printed, ended) => {
    const signal = AbortSignal.any([ended, ...(context.signal ? [context.signal] : [])]);
    try {
      for (let waited = 0, wait = 1000; ; waited += wait, wait = Math.min(30_000, Math.max(1000, waited / 30))) {
        await sleep(wait, undefined, { signal });
        const { code, stderr } = await runCommand(
          { ...context, signal },
          { line, top, scratch, seed, isSetup: false, stdin: printed() },
        );
        if (code === 0) return true;
        if (code !== 1)
          context.warnOnce(
            `prune_command should exit with 0 or 1, and did not. The run goes on. ${tail(maskSecrets(stderr.toString()), 2, 300)}`,
          );
      }
    } catch (error) {
      if (signal.aborted) return false;
      throw error;
    }
  };
}

/** The end of the file. A link or a pipe in its place is not read. */
function readResultFile(path: string): string | undefined {
  const stats = ifPresent(() => lstatSync(path));
  if (!stats?.isFile() || stats.size === 0) return undefined;
  const { bytes, truncated } = readFileEnd(path, KEPT_BYTES);
  return wholeLines(bytes, truncated);
}

/** Drops the first line of truncated output, because a part of a line could be read as a different number. */
function wholeLines(bytes: Buffer, truncated: boolean): string {
  return truncated ? bytes.toString().replace(/^[^\r\n]*/, '') : bytes.toString();
}
