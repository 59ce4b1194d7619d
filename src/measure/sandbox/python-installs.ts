// Finds where a Python project is installed, if that is outside its checkout.
import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import { untrustedEnv } from '../../system/environment.js';
import { isInside, realPath } from '../../system/files.js';
import { findProgram, runProcess } from '../../system/process.js';
import { readCommand } from '../parse-command.js';
import type { Bench } from '../runner.js';
import { PYTHON_INSTALL, projectHas } from './shared-paths.js';

const PYTHON_PROJECT = ['pyproject.toml', 'setup.py', 'setup.cfg', 'requirements.txt'];

/** Poetry takes about a second to start, so it is asked once for each folder. */
const poetryAnswers = new Map<string, Promise<string[]>>();

/**
 * The project's virtual environment, if it is outside the checkout at `top`: Poetry's, uv's or the activated one. There
 * is none if `setup_command` makes one for each worktree.
 */
export async function outsideVenv(
  top: string,
  { subfolder, setup_command }: Pick<Bench, 'subfolder' | 'setup_command'>,
): Promise<string | undefined> {
  const here = join(top, subfolder);
  const has = (file: string): boolean => projectHas(top, subfolder, file);
  if (!PYTHON_PROJECT.some(has) || PYTHON_INSTALL.test(readCommand(setup_command ?? '', here).text)) return undefined;
  if (has('poetry.lock') && !poetryAnswers.has(here))
    poetryAnswers.set(here, linesFrom(findProgram('poetry'), ['env', 'info', '--path'], here));
  const { UV_PROJECT_ENVIRONMENT = '', VIRTUAL_ENV = '' } = process.env;
  const venv = [...((await poetryAnswers.get(here)) ?? []), UV_PROJECT_ENVIRONMENT, VIRTUAL_ENV].find(
    (path) => isAbsolute(path) && existsSync(join(path, 'pyvenv.cfg')),
  );
  return venv && !isInside(top, venv) && !isInside(top, realPath(venv)) ? venv : undefined;
}

/** The folders of packages of the Python on PATH. */
export function defaultSitePackages(): Promise<string[]> {
  const script = 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\\n")';
  return linesFrom(findProgram('python3') ?? findProgram('python'), ['-c', script], '/');
}

async function linesFrom(program: string | undefined, args: string[], cwd: string): Promise<string[]> {
  if (program === undefined || !existsSync(cwd)) return [];
  const result = await runProcess({ argv: [program, ...args], cwd, env: untrustedEnv(), timeoutMs: 60_000 });
  return result.stdout.toString().split('\n').filter(Boolean);
}
