import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  findCachePaths,
  findSharedPaths,
  fingerprintOf,
  readSharedFiles,
} from '../../src/measure/sandbox/shared-paths.js';
import { writeFiles } from '../helpers/files.js';
import { project } from './project.js';

async function installed() {
  const { top, repo } = await project({
    '.gitignore': 'node_modules/\n.env\nenv3/\ndist/\n',
    'app/package.json': '{"scripts": {"setup": "sh tools.sh", "build": "tsc"}}',
    'app/tools.sh': 'yarn --frozen-lockfile\n',
    'other/a': '',
  });
  const paths = [
    'node_modules/a/i.js',
    'app/node_modules/b',
    'other/node_modules/c',
    'app/.env',
    'app/env3/pyvenv.cfg',
    'app/dist/x',
  ];
  writeFiles(top, Object.fromEntries(paths.map((path) => [path, 'x'])));
  return { top, repo };
}

it('finds dependencies and settings in reach, but not what set-up installs', async () => {
  const { repo } = await installed();
  const all = ['.env', 'env3', 'node_modules', '../node_modules'];
  for (const [setup, expected] of [
    [null, all],
    ['npm run build', all],
    ['. ./.env && env3/bin/python build.py', all],
    ['npm ci && npm run build', ['.env', 'env3']],
    ['npm run setup', ['.env', 'env3']],
    ['uv sync; cp .env.example .env', ['node_modules', '../node_modules']],
  ]) {
    expect(await findSharedPaths(repo, 'app', setup), setup).toEqual(expected);
  }
});

it("finds Cargo's build folders in reach, and no other tool's", async () => {
  const manifests = { 'Cargo.toml': '', 'app/Cargo.toml': '', 'app/java/pom.xml': '', 'other/Cargo.toml': '' };
  const { top, repo } = await project({ '.gitignore': 'target/\n', ...manifests });
  writeFiles(top, { 'target/x': '', 'app/target/x': '', 'app/java/target/x': '', 'other/target/x': '' });
  expect(await findCachePaths(repo, 'app')).toEqual(['target', '../target']);
});

it('has a fingerprint that follows contents, and not bytecode or caches', async () => {
  const { top, repo } = await installed();
  const fingerprint = () => fingerprintOf(readSharedFiles(repo, 'app', ['.env', '../node_modules', 'absent']));
  const seen = [fingerprint()];
  writeFiles(top, { 'app/.env': 'x', 'node_modules/.cache/x': '', 'node_modules/a/__pycache__/m.pyc': '' });
  expect(fingerprint()).toBe(seen[0]);
  for (const files of [{ 'app/.env': 'y' }, { 'node_modules/a/i.js': 'y' }, { 'node_modules/new': '' }]) {
    writeFiles(top, files);
    seen.push(fingerprint());
  }
  rmSync(join(top, 'node_modules'), { recursive: true });
  expect(new Set([...seen, fingerprint()]).size).toBe(5);
});
