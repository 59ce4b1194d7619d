import { existsSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

function userFolder(variable: string, fallback: string): string {
  const given = process.env[variable];
  return join(given && isAbsolute(given) ? given : join(homedir(), fallback), 'pawl');
}

/** Where pawl keeps what it can rebuild: worktrees and caches. */
export function cacheFolder(): string {
  return userFolder('XDG_CACHE_HOME', process.platform === 'darwin' ? 'Library/Caches' : '.cache');
}

/** Where pawl keeps the user's consent, which must not be copied along with a repository. */
export function userStateFolder(): string {
  return userFolder('XDG_STATE_HOME', '.local/state');
}

/** Where temporary files go. Absolute, even if TMPDIR is not, since commands run in other folders. */
export function tempRoot(): string {
  return resolve(tmpdir());
}

/** A path inside the installed package, such as `examples`. */
export function packagePath(...parts: string[]): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, 'package.json')) && folder !== dirname(folder)) folder = dirname(folder);
  return join(folder, ...parts);
}

/** A path from a setting, with a leading `~` read as a shell would. */
export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}
