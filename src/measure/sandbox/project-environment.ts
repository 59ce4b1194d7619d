// The variables that make a project's tools use a worktree's code with the user's installed dependencies. Agents and
// measurements get the same ones.
import { basename, delimiter, isAbsolute, join, relative, resolve } from 'node:path';
import { isInside } from '../../system/files.js';
import type { Env } from '../../system/process.js';
import type { Bench } from '../runner.js';

interface Place {
  /** The tops of the user's checkout and of the worktree. */
  userTop: string;
  top: string;
  /** The project's virtual environment outside the checkout, and the one to use: a copy, or itself. */
  venv?: { user: string; own: string } | undefined;
}

export function projectEnv(
  { subfolder, shared_paths, python_path }: Pick<Bench, 'subfolder' | 'shared_paths' | 'python_path'>,
  { userTop, top, venv }: Place,
): Env {
  const shared = shared_paths.map((path) => ({
    user: resolve(userTop, subfolder, path),
    own: resolve(top, subfolder, path),
  }));
  const env = redirectedVariables([...shared, ...(venv ? [venv] : [])]);
  const isShared = (name: string): boolean => shared.some(({ user }) => basename(user) === basename(name));
  const uvEnvironment = process.env.UV_PROJECT_ENVIRONMENT || '.venv';
  const imported = [...python_path.map((path) => join(top, subfolder, path)), env.PYTHONPATH ?? process.env.PYTHONPATH];
  return {
    ...env,
    // Poetry names an environment after the project's folder, so in a worktree it would make an empty one.
    ...(venv && { VIRTUAL_ENV: venv.own }),
    // Before a command, uv and pnpm would see that the project has moved, and install it again.
    ...((isShared(uvEnvironment) || venv?.user === uvEnvironment) && { UV_NO_SYNC: '1' }),
    ...(isShared('node_modules') && { pnpm_config_verify_deps_before_run: 'false' }),
    ...(python_path.length > 0 && { PYTHONPATH: imported.filter(Boolean).join(delimiter) }),
  };
}

/** An activated virtual environment is named in PATH and VIRTUAL_ENV. Such variables must lead to the worktree's own. */
function redirectedVariables(folders: readonly { user: string; own: string }[]): Env {
  const redirect = (path: string): string => {
    const folder = isAbsolute(path) ? folders.find(({ user }) => isInside(user, path)) : undefined;
    return folder ? join(folder.own, relative(folder.user, path)) : path;
  };
  const changed = Object.entries(process.env).flatMap(([name, value = '']) => {
    const redirected = value.split(delimiter).map(redirect).join(delimiter);
    return redirected === value ? [] : [[name, redirected]];
  });
  return Object.fromEntries(changed);
}
