import { type ChildProcess, spawn } from 'node:child_process';
import { accessSync, constants, existsSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import type { Readable } from 'node:stream';
import { errorCode, PawlError } from './errors.js';
import { signalProcess, trackProcessTree } from './orphans.js';

export type Env = Record<string, string | undefined>;

export interface ProcessRequest {
  /** The program and its arguments. Use `shell()` for a user's command line. */
  argv: readonly string[];
  cwd: string;
  /** The whole environment. Default: pawl's own. */
  env?: Env;
  stdin?: string | Buffer | undefined;
  /** Time during which pawl itself is stopped does not count. */
  timeoutMs?: number | undefined;
  /** Ends the command. The call then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** How much of the end of each stream is kept. Default: 8 MiB. */
  keepBytes?: number;
  /** The pid folder, which lists the command while it runs, for `killOrphans`. */
  pidDir?: string | undefined;
  /** For a short, trusted program such as git: skips the search for descendants that left its process group. */
  trusted?: boolean;
  /** Follows what the command prints on both streams, until `ended` aborts. If it returns true, the command is ended. */
  monitor?: ((printed: () => Buffer, ended: AbortSignal) => Promise<boolean>) | undefined;
}

export interface ProcessResult {
  /** `missing`: the program does not exist. `killed`: by a signal that pawl did not send. `stopped`: by `monitor`. */
  ending: 'exited' | 'killed' | 'timeout' | 'stopped' | 'missing';
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: Buffer;
  stderr: Buffer;
  /** Whether the start of stdout was dropped. */
  truncated: boolean;
  /** Wall time from the start to the exit. */
  seconds: number;
}

/** How long a command may clean up between SIGTERM and SIGKILL. */
const GRACE_MS = 1000;
const TICK_MS = 500;

/**
 * Calls `expire` once pawl has run for `limitMs`, and returns a function that cancels that. Time passes in ticks. A tick
 * that comes late does not count, since pawl was stopped during it, as by Ctrl-Z.
 */
export function startTimeLimit(limitMs: number, expire: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (leftMs: number): void => {
    const step = Math.min(leftMs, TICK_MS);
    const due = performance.now() + step;
    timer = setTimeout(() => {
      if (performance.now() - due > TICK_MS) wait(leftMs);
      else if (leftMs > step) wait(leftMs - step);
      else expire();
    }, step);
  };
  wait(limitMs);
  return () => clearTimeout(timer);
}

export function shell(command: string): string[] {
  return ['/bin/sh', '-c', command];
}

/** Runs a command in its own process group. When the call returns, nothing that the command started is left. */
export async function runProcess(request: ProcessRequest): Promise<ProcessResult> {
  const { argv, cwd, stdin, keepBytes = 8 * 2 ** 20 } = request;
  request.signal?.throwIfAborted();
  if (!existsSync(cwd)) throw new PawlError(`Cannot run a command in ${cwd}: that folder does not exist.`);
  const tree = request.trusted ? undefined : trackProcessTree(request.pidDir);
  const began = performance.now();
  const child = spawn(argv[0] ?? '', argv.slice(1), {
    cwd,
    env: { ...(request.env ?? process.env), PWD: cwd, ...tree?.env },
    detached: true,
    stdio: [stdin === undefined ? 'ignore' : 'pipe', 'pipe', 'pipe'],
  });
  const ended = new AbortController();
  const stop = request.monitor?.(keepEnd([child.stdout, child.stderr], keepBytes).bytes, ended.signal);
  const exit = waitForExit(child, request, stop);
  const closed = new Promise((resolve) => child.once('close', resolve));
  const stdout = keepEnd([child.stdout], keepBytes);
  const stderr = keepEnd([child.stderr], keepBytes);
  // A command may exit without reading its input.
  child.stdin?.on('error', () => {}).end(stdin);
  let outcome: Exit;
  let seconds: number;
  try {
    if (child.pid) tree?.recordPid(child.pid);
    outcome = await exit;
    seconds = (performance.now() - began) / 1000;
  } finally {
    if (child.pid && tree) signalProcess(-child.pid, 'SIGKILL');
    ended.abort();
    await tree?.end();
  }
  await stop;
  await drain(child, closed);
  request.signal?.throwIfAborted();
  return { ...outcome, stdout: stdout.bytes(), stderr: stderr.bytes(), truncated: stdout.truncated(), seconds };
}

/**
 * Starts a command whose stdin stays open until pawl ends, even by SIGKILL. The command must end when that closes. It
 * has no terminal to ask on, its output and its failure are ignored, and pawl never waits for it.
 */
export function startCompanion([program = '', ...args]: readonly string[]): void {
  spawn(program, args, { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
    .on('error', () => {})
    .unref();
}

type Exit = Pick<ProcessResult, 'ending' | 'code' | 'signal'>;

/** Waits for the command to exit. Ends it at the time limit, when the signal aborts, or if `stop` gives true. */
function waitForExit(
  child: ChildProcess,
  { timeoutMs, signal }: ProcessRequest,
  stop?: Promise<boolean>,
): Promise<Exit> {
  const timers: NodeJS.Timeout[] = [];
  let cause: 'timeout' | 'stopped' | undefined;
  const end = (): void => {
    const { pid } = child;
    if (pid === undefined) return;
    signalProcess(-pid, 'SIGTERM');
    timers.push(setTimeout(() => signalProcess(-pid, 'SIGKILL'), GRACE_MS));
  };
  const endFor = (reason: typeof cause): void => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    cause ??= reason;
    end();
  };
  const cancelLimit = timeoutMs === undefined ? undefined : startTimeLimit(timeoutMs, () => endFor('timeout'));
  // The caller awaits `stop` too, and so learns of its error.
  stop?.then(
    (wanted) => wanted && endFor('stopped'),
    () => {},
  );
  signal?.addEventListener('abort', end);
  return new Promise<Exit>((resolve, reject) => {
    child.once('error', (error) => {
      if (errorCode(error) === 'ENOENT') resolve({ ending: 'missing', code: null, signal: null });
      else reject(error);
    });
    child.once('exit', (code, by) => {
      resolve({ ending: cause ?? (by ? 'killed' : 'exited'), code: cause ? null : code, signal: by });
    });
  }).finally(() => {
    cancelLimit?.();
    timers.forEach(clearTimeout);
    signal?.removeEventListener('abort', end);
  });
}

/** Reads what is left in the pipes, without waiting on a descendant that escaped and still holds them. */
async function drain(child: ChildProcess, closed: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  // Timers fire before pipes are polled, so a busy event loop needs one more turn to read the pipes.
  const timeUp = new Promise((resolve) => {
    timer = setTimeout(() => setImmediate(resolve), GRACE_MS);
  });
  await Promise.race([closed, timeUp]);
  clearTimeout(timer);
  child.stdout?.destroy();
  child.stderr?.destroy();
}

function keepEnd(streams: (Readable | null)[], limit: number): { bytes(): Buffer; truncated(): boolean } {
  const chunks: Buffer[] = [];
  let held = 0;
  let total = 0;
  const add = (chunk: Buffer): void => {
    chunks.push(chunk);
    held += chunk.length;
    total += chunk.length;
    while (chunks[0] && held - chunks[0].length >= limit) held -= chunks.shift()?.length ?? 0;
  };
  for (const stream of streams) stream?.on('data', add);
  return { bytes: () => Buffer.concat(chunks).subarray(Math.max(0, held - limit)), truncated: () => total > limit };
}

/** The full path of a program on PATH. */
export function findProgram(name: string, env: Env = process.env): string | undefined {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).find(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
