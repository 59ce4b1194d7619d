import { spawnSync } from 'node:child_process';
import {
  appendFileSync,
  closeSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listFolder } from './files.js';

/** Every descendant inherits this variable, so pawl can find even those that left their process group. */
const TAG_VARIABLE = 'PAWL_PROCESS_TAG';
const GIT_CALL_VARIABLE = 'PAWL_HELPER_TAG';
const GIT_CALL_TAG = crypto.randomUUID();

interface Identity {
  tag: string;
  pid?: number;
  /** When `pid` started. The id alone is not enough, since another process may reuse it. */
  started?: string;
}

/** A command and all that it starts. */
interface ProcessTree {
  env: Record<string, string>;
  recordPid(pid: number): void;
  /** Kills all these processes, and waits until they are gone. */
  end(): Promise<void>;
}

/** Tracks a command that is about to start. With a `pidDir`, `killOrphans` can find it after pawl was killed. */
export function trackProcessTree(pidDir: string | undefined): ProcessTree {
  const identity: Identity = { tag: crypto.randomUUID() };
  const file = pidDir && join(pidDir, identity.tag);
  if (file) {
    mkdirSync(pidDir, { recursive: true });
    writeFileSync(file, '');
  }
  return {
    // Tags accumulate, so that the commands of a pawl run by pawl belong to both.
    env: { [TAG_VARIABLE]: `${process.env[TAG_VARIABLE] ?? ''} ${identity.tag}`.trim() },
    recordPid(pid) {
      identity.pid = pid;
      identity.started = startTime(pid);
      if (file) appendFileSync(file, `${pid}\n${identity.started ?? ''}\n${bootId()}\n`);
    },
    async end() {
      await killTagged(identity);
      if (file) rmSync(file, { force: true });
    },
  };
}

/** Marks this process's git calls, which are too many to list one by one. */
export function gitCallEnv(): Record<string, string> {
  return { [GIT_CALL_VARIABLE]: GIT_CALL_TAG };
}

/** Lets `killOrphans` find this process's git calls after a kill. Call the returned function to stop that. */
export function trackGitCalls(pidDir: string): () => void {
  const file = join(pidDir, `${GIT_CALL_TAG}.helpers`);
  mkdirSync(pidDir, { recursive: true });
  writeFileSync(file, '');
  return () => rmSync(file, { force: true });
}

/** Ends the orphans that a killed pawl listed in `pidDir`. Returns how many commands were still running. */
export async function killOrphans(pidDir: string): Promise<number> {
  let ended = 0;
  for (const name of listFolder(pidDir)) {
    const [, tag, isGitCalls] = name.match(/^([0-9a-f-]{36})(\.helpers)?$/) ?? [];
    if (tag === undefined || tag === GIT_CALL_TAG) continue;
    if (isGitCalls) await waitForGitCalls(tag);
    else if (await killCommand(tag, readFileSync(join(pidDir, name), 'utf8'))) ended++;
    rmSync(join(pidDir, name), { force: true });
  }
  return ended;
}

async function killCommand(tag: string, pidFileText: string): Promise<boolean> {
  const [id, started, boot] = pidFileText.split('\n');
  const pid = Number(id);
  // Start times count from the boot, so after a reboot another process can have the same id and start time.
  const alive = pid > 1 && Boolean(started) && startTime(pid) === started && boot === bootId();
  if (alive) signalProcess(-pid, 'SIGKILL');
  return (await killTagged(started ? { tag, started } : { tag })) || alive;
}

/** Gives git time to finish, and then time to remove its locks after SIGTERM. SIGKILL would leave them behind. */
async function waitForGitCalls(tag: string): Promise<void> {
  for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
    for (let tries = 0; tries < 100 && findTagged({ tag }).length > 0; tries++) await sleep(20);
    const left = findTagged({ tag });
    if (left.length === 0) return;
    for (const pid of left) signalProcess(pid, signal);
  }
}

function bootId(): string {
  return readProc('sys', 'kernel/random/boot_id')?.trim() ?? '';
}

/** Sends a signal to a process, or with a negative id to a group. One that is already gone is no error. */
export function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {
    // Already gone.
  }
}

async function killTagged(identity: Identity): Promise<boolean> {
  let tries = 0;
  for (let found = findTagged(identity); found.length > 0 && tries < 500; found = findTagged(identity)) {
    for (const pid of found) signalProcess(pid, 'SIGKILL');
    tries++;
    await sleep(10);
  }
  return tries > 0;
}

/** Linux only. Elsewhere the process group is all that pawl can end. */
function findTagged({ tag, started }: Identity): number[] {
  if (process.platform !== 'linux') return [];
  const since = Number(started ?? 0);
  return readdirSync('/proc')
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid && Number(startTime(pid)) >= since)
    .filter((pid) => readProc(pid, 'environ')?.includes(tag));
}

function startTime(pid: number): string | undefined {
  if (process.platform !== 'linux') {
    const env = { PATH: '/bin:/usr/bin', LC_ALL: 'C' };
    return spawnSync('ps', ['-o', 'lstart=', '-p', String(pid)], { encoding: 'utf8', env }).stdout?.trim() || undefined;
  }
  // Field 22 of proc(5). The name in field 2 may hold spaces and brackets.
  const stat = readStat(pid);
  return stat?.slice(stat.lastIndexOf(')') + 2).split(' ')[19];
}

const statBuffer = Buffer.alloc(1024);

/** Reuses one buffer: this runs for every process after each command, and `readFileSync` would allocate each time. */
function readStat(pid: number): string | undefined {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(`/proc/${pid}/stat`, 'r');
    return statBuffer.toString('latin1', 0, readSync(descriptor, statBuffer));
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function readProc(pid: number | 'sys', name: string): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'latin1');
  } catch {
    return undefined;
  }
}
