// Installs the dependencies when they are missing or stale, so that each npm script works on a fresh clone.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

if (process.platform === 'win32') {
  console.error(
    'pawl: Windows is not supported. Use WSL 2: run `wsl --install`, then install Node, git and pawl inside it, and keep your repository there too.',
  );
  process.exit(1);
}

const root = new URL('..', import.meta.url);
const read = (path) => JSON.parse(readFileSync(new URL(path, root), 'utf8'));
const { dependencies, devDependencies } = read('package.json');
const locked = existsSync(new URL('package-lock.json', root)) ? read('package-lock.json').packages : undefined;

function isCurrent(name) {
  const manifest = `node_modules/${name}/package.json`;
  if (!existsSync(new URL(manifest, root))) return false;
  return !locked || locked[`node_modules/${name}`]?.version === read(manifest).version;
}

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isCurrent)) {
  console.error('Installing dependencies…');
  // A global install from a git URL hands its own flags down, and they would send these packages elsewhere.
  const flags = ['--ignore-scripts', '--include=dev', '--global=false', '--no-audit', '--no-fund', '--loglevel=error'];
  const cwd = fileURLToPath(root);
  const { status } = spawnSync('npm', [locked ? 'ci' : 'install', '--prefix', cwd, ...flags], {
    cwd,
    stdio: ['ignore', 2, 2],
  });
  process.exit(status ?? 1);
}
