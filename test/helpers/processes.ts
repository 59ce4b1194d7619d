import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

/** Leaves out zombie processes. On Linux it reads /proc, since `ps` may not be installed. */
function liveProcesses() {
  if (process.platform !== 'linux') {
    const table = execFileSync('ps', ['-axww', '-o', 'pid=,stat=,args='], { encoding: 'utf8', maxBuffer: 2 ** 26 });
    return [...table.matchAll(/^ *(\d+) +[^Z ]+ +(.*)/gm)].map(([, pid, line]) => ({ pid, line }));
  }
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const line = /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
      return line ? { pid, line } : [];
    } catch {
      return [];
    }
  });
}

/** The command lines that have `text` in them. */
export const processesWith = (text) => liveProcesses().flatMap(({ line }) => (line.includes(text) ? line : []));

export const isAlive = (id) => liveProcesses().some(({ pid }) => pid === String(id));
