import { closeSync, fstatSync, openSync, readFileSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { maskKeys } from '../../system/environment.js';
import { ifPresent } from '../../system/files.js';
import type { Output } from './program.js';

const MOST_PRINTED = 256 * 2 ** 20;
const MOST_READ = { stdout: 32 * 2 ** 20, stderr: 2 ** 20 };

/**
 * Output goes to files, not pipes, so that a program can finish its paid work after pawl has died. For the same
 * reason it is the shell, and not pawl, that ends a program which would fill the disk. The trap lets the program
 * clean up after SIGTERM, and keeps a call that pawl ended from looking finished.
 */
const WRAPPER = `
spool=$1 most=$2; shift 2
while sleep 1; do
  for name in stdout stderr; do
    if [ $(wc -c <"$spool/$name") -gt "$most" ]; then : >"$spool/flooded"; kill -KILL 0; fi
  done
done </dev/null >/dev/null 2>&1 &
trap 'exit 143' TERM
("$@") <"$spool/stdin" >>"$spool/stdout" 2>>"$spool/stderr"
echo $? >"$spool/code"
kill $!
`;

/** A command line that runs `argv` with its input, output and exit code in the folder `spool`. */
export function spooled(argv: string[], spool: string, mostPrinted = MOST_PRINTED): string[] {
  return ['/bin/sh', '-c', WRAPPER, 'pawl', spool, String(mostPrinted), ...argv];
}

/** The output of a program that ran to its end, and when that was. */
export function readSpool(spool: string): (Output & { endedAt: number }) | undefined {
  const code = ifPresent(() => readFileSync(join(spool, 'code'), 'utf8'));
  if (!code?.endsWith('\n')) return undefined;
  // Masked here, before a message is cut short in the middle of a key.
  const stream = (name: 'stdout' | 'stderr'): string => maskKeys(readEnd(join(spool, name), MOST_READ[name]));
  const endedAt = statSync(join(spool, 'code')).mtimeMs;
  return { stdout: stream('stdout'), stderr: stream('stderr'), code: Number(code), endedAt };
}

function readEnd(path: string, limit: number): string {
  const descriptor = ifPresent(() => openSync(path, 'r'));
  if (descriptor === undefined) return '';
  try {
    const { size } = fstatSync(descriptor);
    const bytes = Buffer.alloc(Math.min(size, limit));
    readSync(descriptor, bytes, 0, bytes.length, size - bytes.length);
    return bytes.toString('utf8');
  } finally {
    closeSync(descriptor);
  }
}
