// Finds installs that point from every worktree to the user's own checkout. With one, a candidate's edits never run.
import { readFileSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import type { Repo } from '../../git/git.js';
import { isUnder } from '../../git/pool/listing.js';
import { ifPresent, isInside, listFolder } from '../../system/files.js';
import type { Bench } from '../runner.js';
import { defaultSitePackages, outsideVenv } from '../sandbox/python-installs.js';
import { fromSubfolder } from '../sandbox/shared-paths.js';

/** `path` relative to the repository's top, if it is or contains one of the `files`. */
function pathIfContains(repo: Repo, path: string, files: readonly string[]): string | undefined {
  const real = ifPresent(() => realpathSync(path));
  if (real === undefined || !isInside(repo.top, real)) return undefined;
  const fromTop = relative(repo.top, real);
  return fromTop === '' || files.some((file) => isUnder([fromTop], file)) ? fromTop : undefined;
}

/**
 * The shared `node_modules` folders with a package that is a link to editable files, as in a workspace. They are values
 * for `copied_paths`.
 */
export function workspaceInstalls(
  repo: Repo,
  { subfolder, shared_paths }: Pick<Bench, 'subfolder' | 'shared_paths'>,
  editable: readonly string[],
): string[] {
  const children = (folder: string): string[] => listFolder(folder).map((name) => join(folder, name));
  return shared_paths.filter(
    (shared) =>
      basename(shared) === 'node_modules' &&
      children(resolve(repo.top, subfolder, shared))
        .flatMap((path) => (basename(path).startsWith('@') ? children(path) : [path]))
        .some((path) => pathIfContains(repo, path, editable) !== undefined),
  );
}

/** The folders of the checkout that editable installs or PYTHONPATH import from, as values for `python_path`. */
export async function installedPythonRoots(repo: Repo, bench: Bench, editable: readonly string[]): Promise<string[]> {
  const sources = editable.filter((path) => path.endsWith('.py'));
  if (sources.length === 0) return [];
  const shared = bench.shared_paths.map((path) => resolve(repo.top, bench.subfolder, path));
  const environments = shared
    .concat((await outsideVenv(repo.top, bench)) ?? [])
    .flatMap((folder) =>
      listFolder(join(folder, 'lib')).map((version) => join(folder, 'lib', version, 'site-packages')),
    );
  const sitePackages = [...environments, ...(await defaultSitePackages())];
  const roots = [...sitePackages.flatMap(rootsNamedIn), ...(process.env.PYTHONPATH ?? '').split(delimiter)];
  const inRepo = roots.filter((root) => isAbsolute(root)).flatMap((root) => pathIfContains(repo, root, sources) ?? []);
  return [...new Set(inRepo)].map((fromTop) => fromSubfolder(bench.subfolder, fromTop));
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
