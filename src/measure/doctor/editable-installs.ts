// Finds installs that point from every worktree to the user's own checkout. With one, a candidate's edits never run.
import { readFileSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Repo } from '../../git/git.js';
import { isUnder } from '../../git/pool/listing.js';
import { untrustedEnv } from '../../system/environment.js';
import { ifPresent, isInside, listFolder } from '../../system/files.js';
import { findProgram, runProcess } from '../../system/process.js';
import type { Bench } from '../runner.js';
import { fromSubfolder } from '../sandbox/shared-paths.js';

/** `path` relative to the repository's top, if it is or contains one of the `files`. */
function pathIfContains(repo: Repo, path: string, files: readonly string[]): string | undefined {
  const real = ifPresent(() => realpathSync(path));
  if (real === undefined || !isInside(repo.top, real)) return undefined;
  const fromTop = relative(repo.top, real);
  return fromTop === '' || files.some((file) => isUnder([fromTop], file)) ? fromTop : undefined;
}

function sharedFolders(repo: Repo, bench: Bench): string[] {
  return bench.shared_paths.map((path) => resolve(repo.top, bench.subfolder, path));
}

/** Packages in a shared `node_modules` that are links to editable files, from the repository's top. */
export function linkedPackages(repo: Repo, bench: Bench, editable: readonly string[]): string[] {
  const children = (folder: string): string[] => listFolder(folder).map((name) => join(folder, name));
  return sharedFolders(repo, bench)
    .filter((folder) => basename(folder) === 'node_modules')
    .flatMap(children)
    .flatMap((path) => (basename(path).startsWith('@') ? children(path) : [path]))
    .filter((path) => pathIfContains(repo, path, editable) !== undefined)
    .map((path) => relative(repo.top, path));
}

/** The folders of the checkout that editable installs or PYTHONPATH import from, as values for `python_path`. */
export async function installedPythonRoots(repo: Repo, bench: Bench, editable: readonly string[]): Promise<string[]> {
  const sources = editable.filter((path) => path.endsWith('.py'));
  if (sources.length === 0) return [];
  const environments = sharedFolders(repo, bench).flatMap((folder) =>
    listFolder(join(folder, 'lib')).map((version) => join(folder, 'lib', version, 'site-packages')),
  );
  const sitePackages = [...environments, ...(await defaultSitePackages())];
  const roots = [...sitePackages.flatMap(rootsNamedIn), ...(process.env.PYTHONPATH ?? '').split(delimiter)];
  const inRepo = roots.filter((root) => isAbsolute(root)).flatMap((root) => pathIfContains(repo, root, sources) ?? []);
  return [...new Set(inRepo)].map((fromTop) => fromSubfolder(bench.subfolder, fromTop));
}

async function defaultSitePackages(): Promise<string[]> {
  const python = findProgram('python3') ?? findProgram('python');
  if (python === undefined) return [];
  const script = 'import site; print(*site.getsitepackages(), site.getusersitepackages(), sep="\\n")';
  const result = await runProcess({ argv: [python, '-c', script], cwd: '/', env: untrustedEnv(), timeoutMs: 20_000 });
  return result.stdout.toString().split('\n').filter(Boolean);
}

/** A `.pth` file lists import roots. Setuptools may instead write a finder that maps each package to its folder. */
function rootsNamedIn(folder: string): string[] {
  return listFolder(folder).flatMap((name) => {
    const text = (): string => ifPresent(() => readFileSync(join(folder, name), 'utf8')) ?? '';
    if (name.endsWith('.pth')) return text().split(/\r?\n/);
    if (!/^__editable__.*\.py$/.test(name)) return [];
    const mapping = text().match(/^MAPPING\b.*$/m)?.[0] ?? '';
    return [...mapping.matchAll(/: '(\/[^']*)'/g)].map(([, path = '']) => dirname(path));
  });
}

/** Guesses the import roots of the Python files. It is for an install that could not be found. */
export function likelyPythonRoots(subfolder: string, editable: readonly string[]): string[] {
  const packages = new Set(editable.filter((path) => basename(path) === '__init__.py').map((path) => dirname(path)));
  const outermost = [...packages].filter((folder) => !packages.has(dirname(folder))).map((folder) => dirname(folder));
  const modules = editable.filter((path) => path.endsWith('.py')).map((path) => dirname(path));
  const roots = outermost.length > 0 ? outermost : modules;
  return [...new Set(roots)].slice(0, 8).map((root) => fromSubfolder(subfolder, root));
}
