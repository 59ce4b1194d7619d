import { spawnSync } from 'node:child_process';
import { cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { findMarked } from '../src/tuner/knobs/markers.js';
import { read, readJson, tempFolder, writeFiles } from './helpers/files.js';
import { needs } from './helpers/needs.js';

const EXAMPLES = [
  { name: 'compressor', program: 'node', knobs: 6, seeded: false, bug: ['fourBytes(input.length)', 'fourBytes(0)'] },
  { name: 'route-planner', program: 'python3', knobs: 6, seeded: true, bug: ['route.pop(j)', 'route[j]'] },
  { name: 'site-search', program: 'node', knobs: 0, seeded: true, bug: ['limit = 10', 'limit = 9'] },
];

describe.each(EXAMPLES)('$name', ({ name, program, knobs, seeded, bug }) => {
  const folder = fileURLToPath(new URL(`../examples/${name}`, import.meta.url));
  const flags = readJson(folder, 'pawl.json');
  const [file] = flags.scope;
  const run = (command, seed, cwd = folder) =>
    spawnSync(command, { cwd, shell: true, encoding: 'utf8', env: { ...process.env, PAWL_SEED: `${seed}` } });

  test('has a benchmark that prints its metric', (context) => {
    needs(context, program);
    const [first, second] = [1, 2].map((seed) => JSON.parse(run(flags.benchmark, seed).stdout)[flags.metric]);
    expect(first).toBeGreaterThan(0);
    expect(first !== second).toBe(seeded);
  });

  test('has a guard that passes, and that catches a bug', (context) => {
    needs(context, program);
    expect(run(flags.guard, 7)).toMatchObject({ status: 0, stderr: '' });
    const copy = tempFolder();
    cpSync(folder, copy, { recursive: true });
    writeFiles(copy, { [file]: read(folder, file).replace(...bug) });
    expect(run(flags.guard, 7, copy).status).toBe(1);
  });

  test('marks its knobs, and shows its flags in its README', () => {
    const { sites, faults } = findMarked(file, read(folder, file));
    expect([sites.length, faults]).toEqual([knobs, []]);
    for (const text of [flags.goal, flags.benchmark, flags.guard])
      expect(read(folder, 'README.md')).toContain(`"${text}"`);
  });
});

test('the output command of site-search repeats, follows the seed, and shows a cache that the guard misses', () => {
  const copy = tempFolder();
  cpSync(fileURLToPath(new URL('../examples/site-search', import.meta.url)), copy, { recursive: true });
  const { sameOutput, guard } = readJson(copy, 'pawl.json');
  const run = (command, seed) =>
    spawnSync(command, { cwd: copy, shell: true, encoding: 'utf8', env: { ...process.env, PAWL_SEED: `${seed}` } });
  const [first, again, other] = [1, 1, 2].map((seed) => run(sameOutput, seed).stdout);
  expect([first === again, first === other]).toEqual([true, false]);
  const cache = `const { add, search } = SiteSearch.prototype;
SiteSearch.prototype.add = function (page) { this.known = new Map(); add.call(this, page); };
SiteSearch.prototype.search = function (query, limit) {
  const key = query + limit;
  this.known ??= new Map();
  if (!this.known.has(key)) this.known.set(key, search.call(this, query, limit));
  return this.known.get(key);
};`;
  writeFiles(copy, { 'search.mjs': read(copy, 'search.mjs') + cache });
  expect([run(guard, 1).status, run(sameOutput, 1).stdout === first]).toEqual([0, false]);
});
