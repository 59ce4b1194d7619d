// Installs pawl outside the checkout, from a tarball and from a git URL, and uses it as a user would.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'pawl-package-'));
const run = (cwd, [program, ...args], env = {}) =>
  execFileSync(program, args, {
    cwd,
    env: { ...process.env, ...env },
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
  });

const PROGRAM = `import { type Agent, improveSkill, PawlError, runRepo, type Summary } from 'pawl';
const agent: Agent = { name: 'mine', call: async ({ role }) => ({ error: { kind: 'other', message: role } }) };
// @ts-expect-error If the types were missing, this would pass.
export const wrong = () => runRepo({ rounds: 'two', agent });
const summary: Summary = await runRepo({ repo: process.argv[2], rounds: 1 });
const refusal: unknown = await improveSkill({ path: 'nowhere' }).catch((error: unknown) => error);
console.log(JSON.stringify({ rounds: summary.iterations, refused: refusal instanceof PawlError }));
`;

function check(name, source) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, 'package.json'), '{"private": true, "type": "module"}');
  run(project, ['npm', 'install', '--no-audit', '--no-fund', source]);
  const pawl = join(project, 'node_modules/.bin/pawl');
  const env = { TMPDIR: scratch, XDG_CACHE_HOME: join(scratch, 'cache'), XDG_STATE_HOME: join(scratch, 'state') };
  const demo = JSON.parse(run(project, [pawl, 'demo', '--json'], env));
  assert(demo.gain > 0 && existsSync(demo.chart) && existsSync(demo.report), 'the demo gave no gain, chart or report');
  const caught = demo.prepared.edits.map(({ difference }) => difference !== null);
  assert.deepEqual(caught, [false, true], 'the demo did not catch just the wrong edit');
  assert.match(run(project, [pawl, 'demo', 'skill'], env), /repaired/);

  writeFileSync(join(project, 'use.ts'), PROGRAM);
  run(project, [
    join(root, 'node_modules/.bin/tsc'),
    '--strict',
    '--module',
    'nodenext',
    '--target',
    'es2022',
    '--types',
    'node',
    'use.ts',
  ]);
  assert.deepEqual(JSON.parse(run(project, [process.execPath, 'use.js', demo.repo], env)), {
    rounds: demo.iterations + 1,
    refused: true,
  });
  console.log(`From ${name}: both demos ran, and the library imports with its types.`);
}

try {
  run(root, ['npm', 'pack', '--pack-destination', scratch]);
  const tarball = join(scratch, readdirSync(scratch)[0]);
  run(root, [join(root, 'node_modules/.bin/publint'), 'run', tarball, '--strict']);
  check('tarball', tarball);
  check('git', `git+${pathToFileURL(root).href.replace(/\/$/, '')}#${run(root, ['git', 'rev-parse', 'HEAD']).trim()}`);
} catch (error) {
  console.error(error.message, error.stdout ?? '');
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
