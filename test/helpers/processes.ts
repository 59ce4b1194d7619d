import { execFileSync } from 'node:child_process';

/** The command lines of the live processes that have `text` in theirs. */
export const processesWith = (text) =>
  execFileSync('ps', ['-axww', '-o', 'args='], { encoding: 'utf8', maxBuffer: 2 ** 26 })
    .split('\n')
    .filter((line) => line.includes(text));

/** A process that has ended and waits to be collected does not count. */
export function isAlive(pid) {
  try {
    return !execFileSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' })
      .trim()
      .startsWith('Z');
  } catch {
    return false;
  }
}
