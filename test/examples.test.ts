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
  { name: 'overlaps', program: 'node', knobs: 1, seeded: true, bug: ['< a.r + b.r', '<= a.r + b.r'] },
  { name: 'site-search', program: 'node', knobs: 0, seeded: true, bug: ['limit = 10', 'limit = 9'] },
  { name: 'circle-packing', program: 'node', knobs: 0, seeded: false, bug: ['1e-12', 'Math.random() / 100'] },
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

describe('the benchmark of circle-packing', () => {
  const folder = fileURLToPath(new URL('../examples/circle-packing', import.meta.url));
  const bench = (source) => {
    const copy = tempFolder();
    cpSync(folder, copy, { recursive: true });
    writeFiles(copy, { 'pack.mjs': source });
    return spawnSync(process.execPath, ['bench.mjs'], { cwd: copy, encoding: 'utf8' });
  };
  // The grid has rows of eight circles that touch exactly. All of its numbers are exact in binary.
  const packAfter = (edit) => `export function pack() {
  let circles = Array.from({ length: 26 }, (_, i) => ({ x: (i % 8) / 8 + 1 / 16, y: (i >> 3) / 8 + 1 / 16, radius: 1 / 16 }));
  ${edit};
  return circles;
}`;
  const gridScore = { status: 0, stdout: '{"sum_of_radii":1.625}\n', stderr: '' };
  const refusal = (message) => ({ status: 1, stdout: '', stderr: `${message}\n` });
  // The centres are 3/32 and 4/32 apart along the axes, and the radii add up to 5/32.
  const slantedPair = `circles[24] = { x: 0.5, y: 0.75, radius: 2 / 32 };
  circles[25] = { x: 0.5 + 3 / 32, y: 0.75 + 4 / 32, radius: 3 / 32 }`;

  test('accepts circles that exactly touch each other and all four edges', () => {
    expect(bench(packAfter('circles[25].y = 15 / 16'))).toMatchObject(gridScore);
    expect(bench(packAfter(slantedPair))).toMatchObject({ status: 0, stdout: '{"sum_of_radii":1.65625}\n' });
  });

  test('prints every digit of the sum', () => {
    expect(JSON.parse(bench(packAfter('circles[0].radius -= 2 ** -52')).stdout).sum_of_radii).toBe(1.625 - 2 ** -52);
  });

  test.each([
    ['circles[25].x -= 2 ** -55', 'Circles 24 and 25 overlap by 2.78e-17.'],
    // In floating point, the sum of these radii rounds back to the distance between the centres.
    [`${slantedPair}; circles[24].radius += 2 ** -56`, 'Circles 24 and 25 overlap by 1.39e-17.'],
    ['circles[0].x -= 2 ** -57', 'Circle 0 crosses the left edge by 6.94e-18.'],
    ['circles[0].y -= 2 ** -57', 'Circle 0 crosses the bottom edge by 6.94e-18.'],
    ['circles[7].x += 2 ** -53', 'Circle 7 crosses the right edge by 1.11e-16.'],
    ['circles[25].y = 15 / 16 + 2 ** -53', 'Circle 25 crosses the top edge by 1.11e-16.'],
  ])('refuses a fault of one unit in the last place (%#)', (edit, message) => {
    expect(bench(packAfter(edit))).toMatchObject(refusal(message));
  });

  test.each([
    ['circles.pop()', 'pack() must return 26 circles, but it returned 25.'],
    ['circles.push({ x: 0.5, y: 0.8, radius: 0.1 })', 'pack() must return 26 circles, but it returned 27.'],
    ['circles = undefined', 'pack() must return an array of 26 circles.'],
    ['circles = { length: 26 }', 'pack() must return an array of 26 circles.'],
    ['circles[3].x = NaN', 'The x of circle 3 is "NaN", which is not a finite number.'],
    ['circles[3].y = -Infinity', 'The y of circle 3 is "-Infinity", which is not a finite number.'],
    ['circles[3].radius = Infinity', 'The radius of circle 3 is "Infinity", which is not a finite number.'],
    ['circles[3].radius = "0.01"', 'The radius of circle 3 is "0.01", which is not a finite number.'],
    ['circles[3].x = null', 'The x of circle 3 is null, which is not a finite number.'],
    ['delete circles[3].y', 'The y of circle 3 is undefined, which is not a finite number.'],
    ['circles[3].radius = 0', 'The radius of circle 3 is 0, which is not positive.'],
    ['circles[3].radius = -0.01', 'The radius of circle 3 is -0.01, which is not positive.'],
    ['process.exit(3)', 'pack.mjs ended with exit code 3.'],
  ])('refuses %s', (edit, message) => {
    expect(bench(packAfter(edit))).toMatchObject(refusal(message));
  });

  test("passes on the child's stderr with a fault", () => {
    const result = bench(packAfter('console.error("The search stalled."); circles[25] = circles[24]'));
    expect(result).toMatchObject(refusal('The search stalled.\nCircles 24 and 25 overlap by 1.25e-1.'));
  });

  test('ends a pack.mjs that passes the time limit, even if it ignores SIGTERM', () => {
    const hang = 'process.on("SIGTERM", () => {}); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60000)';
    expect(bench(packAfter(hang))).toMatchObject(refusal('pack.mjs did not finish within 10 seconds.'));
  });

  test('ignores a score that pack.mjs prints', () => {
    const score = `'{"sum_of_radii":9}'`;
    expect(bench(packAfter(`console.log(${score}); console.error(${score})`))).toMatchObject(gridScore);
    expect(bench(packAfter(`console.log(${score}); process.exit(0)`))).toMatchObject(
      refusal('pack.mjs ended without a result that can be read.'),
    );
    expect(bench(`JSON.stringify = () => ${score}; ${packAfter('')}`)).toMatchObject(
      refusal('pack() must return an array of 26 circles.'),
    );
  });

  test('is not affected by built-ins that pack.mjs patches', () => {
    const patches =
      'Array.prototype.flatMap = () => []; Array.prototype.reduce = () => 9n; globalThis.BigInt = () => 0n';
    expect(bench(packAfter(patches))).toMatchObject(gridScore);
    expect(bench(packAfter(`${patches}; circles[25] = circles[24]`))).toMatchObject(
      refusal('Circles 24 and 25 overlap by 1.25e-1.'),
    );
  });
});

test('the README of circle-packing gives the settings in its pawl.json', () => {
  const folder = fileURLToPath(new URL('../examples/circle-packing', import.meta.url));
  const readme = read(folder, 'README.md').replace('--workflow ', '--set workflow=');
  const given = [...readme.matchAll(/--set (\w+=\S+)/g)].map(([, setting]) => setting);
  expect(given).toEqual(
    Object.entries(readJson(folder, 'pawl.json').settings).map(([key, value]) => `${key}=${value}`),
  );
});
