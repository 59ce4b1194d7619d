// The shell scripts that take a profile. Each carries all that it needs, so that it also runs on a worker.

import { readFileSync } from 'node:fs';
import { listFolder } from '../../system/files.js';
import { packagePath } from '../../system/folders.js';
import { shellQuote } from '../../system/text.js';
import type { Bench } from '../runner.js';
import { fromSubfolder } from '../sandbox/shared-paths.js';
import type { Language } from './languages.js';

/** Writes the files of `assets/profile/` to TMPDIR, and runs the benchmark under them. */
export function builtInScript({ subfolder, benchmark_command }: Bench, languages: readonly Language[]): string {
  const writes = listFolder(packagePath('assets', 'profile'))
    .filter((name) => /\.(sh|cjs|py)$/.test(name))
    .map((name) => {
      const text = readFileSync(packagePath('assets', 'profile', name), 'utf8').replaceAll('\r\n', '\n');
      return `printf %s ${shellQuote(text)} >"$PAWL_PROFILE/${name}"`;
    });
  const toTop = fromSubfolder(subfolder, '');
  const args = [process.execPath, toTop, callGraph(languages), benchmark_command];
  return [
    `export PAWL_PROFILE="$TMPDIR/pawl-profile" PAWL_PROFILE_LANGUAGES=${shellQuote(languages.join(' '))}`,
    'mkdir "$PAWL_PROFILE"',
    ...writes,
    'chmod +x "$PAWL_PROFILE"/*.sh',
    `exec /bin/sh "$PAWL_PROFILE/run.sh" ${args.map(shellQuote).join(' ')}`,
  ].join(' &&\n');
}

/** How perf walks a stack. Go always has frame pointers, and optimised native code usually has none. */
function callGraph(languages: readonly Language[]): string {
  const compiled = languages.find((language) => language === 'go' || language === 'native');
  if (compiled === undefined) return 'none';
  return compiled === 'go' ? 'fp' : 'dwarf,8192';
}

/** Runs `profile_command`, and prints only the start of its output, since a runner refuses a very long one. */
export function commandScript(command: string): string {
  const output = '"$TMPDIR/pawl-profile.txt"';
  return `/bin/sh -c ${shellQuote(command)} >${output}; code=$?; head -c 1000000 ${output}; exit $code`;
}
