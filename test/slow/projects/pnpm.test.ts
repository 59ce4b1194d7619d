import { test } from 'vitest';
import { installed, playRound } from './round.js';

const SOURCE = "exports.steps = () => (require('is-number')(1) ? 100 : 0);\n";
const dependencies = { 'is-number': '7.0.0' };
const commands = { benchmark: 'pnpm --silent bench', guard: 'pnpm test' };

/** A package that measures and tests the module `walk`. */
const usingModule = (walk, fields) => ({
  '.gitignore': 'node_modules\n',
  'package.json': JSON.stringify({ scripts: { bench: 'node bench.js', test: 'node test/walk.js' }, ...fields }),
  'bench.js': `console.log(String(require('${walk}').steps()));\n`,
  'test/walk.js': `console.log('steps=' + require('${walk}').steps());\n`,
});

test('pnpm', async (context) => {
  const files = {
    ...usingModule('walk', { name: 'walk', exports: './src/walk.js', dependencies }),
    'src/walk.js': SOURCE,
  };
  const cwd = await installed(context, 'pnpm', files, 'pnpm install');
  await playRound(cwd, { agent: 'program', ...commands, edited: 'src/walk.js' });
});

test('a pnpm workspace that checks its install before each script', async (context) => {
  const edited = 'packages/walk/index.js';
  const files = {
    ...usingModule('@app/walk', { name: 'app', dependencies: { '@app/walk': 'workspace:*' } }),
    'pnpm-workspace.yaml': 'packages: [packages/*]\nverifyDepsBeforeRun: install\n',
    'packages/walk/package.json': JSON.stringify({ name: '@app/walk', version: '1.0.0', dependencies }),
    [edited]: SOURCE,
  };
  const cwd = await installed(context, 'pnpm', files, 'pnpm install');
  await playRound(cwd, { agent: 'api', ...commands, edited });
});
