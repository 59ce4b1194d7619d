// Only a parent process can ask the kernel for a run's CPU time and peak memory, or put it on one core, and Node has no
// calls for that. Seen from outside the sandbox, the figures are the sandbox's own. So a Perl script starts the command,
// inside the sandbox.
import { lstatSync, readFileSync } from 'node:fs';
import { ifPresent } from '../../system/files.js';
import { packagePath } from '../../system/folders.js';
import { findProgram } from '../../system/process.js';
import type { Resources } from '../runner.js';

const SYSTEM_CALLS: Record<string, Record<string, number> | undefined> = {
  'linux x64': { getrusage: 98, clock: 228, prctl: 157, setaffinity: 203, getaffinity: 204 },
  'linux arm64': { getrusage: 165, clock: 113, prctl: 167, setaffinity: 122, getaffinity: 123 },
  'darwin x64': { getrusage: 117 },
  'darwin arm64': { getrusage: 117 },
};

const calls = SYSTEM_CALLS[`${process.platform} ${process.arch}`];

/** One side of a pair that runs together. The two sides signal to each other by files in the folder `meet`. */
export interface Side {
  meet: string;
  side: number;
}

interface ParentOptions {
  /** Where the figures go. */
  file: string;
  seed: number;
  limitSeconds: number;
  together?: Side | undefined;
  watch?: boolean | undefined;
}

export function canShareCore(): boolean {
  return calls?.setaffinity !== undefined && findProgram('perl') !== undefined;
}

/** The command line that runs `argv` and then writes what it used. It is `argv` itself where that cannot be done. */
export function underParent(argv: string[], { file, seed, limitSeconds, together, watch }: ParentOptions): string[] {
  const perl = findProgram('perl');
  if (!perl || !calls) return argv;
  // A side that has ended stops keeping the core busy before its own time limit.
  const options = { file, seed, limit: 0.8 * limitSeconds, ...together, ...(watch && calls.clock && { watch: 1 }) };
  const words = [
    ...Object.entries(options).map(([name, value]) => `${name}=${value}`),
    ...Object.entries(calls).map(([name, number]) => `sys_${name}=${number}`),
  ];
  const script = readFileSync(packagePath('assets', 'run-parent.pl'), 'utf8');
  // Without PERL_BADLANG, Perl would warn of a locale that is not installed.
  return ['/usr/bin/env', 'PERL_BADLANG=0', perl, '-e', script, ...words, '--', ...argv];
}

export function readResources(file: string): Resources {
  const text = ifPresent(() => lstatSync(file))?.isFile() ? readFileSync(file, 'utf8') : '';
  const figures = [...text.matchAll(/^(\w+) ([\d.]+(?:e-\d+)?)$/gm)].map(([, name, value]) => [
    name,
    Number(Number(value).toFixed(6)),
  ]);
  const { cpu, peak, wall, together, blocked, parallel = 0, gpu }: Record<string, number> = Object.fromEntries(figures);
  if (cpu === undefined || peak === undefined) return {};
  const peakBytes = process.platform === 'darwin' ? peak : peak * 1024;
  return {
    cpu_seconds: cpu,
    peak_mb: Math.round((peakBytes / 2 ** 20) * 10) / 10,
    ...(wall !== undefined && { wall_seconds: wall }),
    ...(together === 1 && { together: true }),
    ...(blocked !== undefined && {
      threads: { blocked_seconds: blocked, parallel_seconds: parallel, gpu: Boolean(gpu) },
    }),
  };
}
