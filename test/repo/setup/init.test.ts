import { expect, test } from 'vitest';
import { affordableTrials } from '../../../src/repo/setup/forecast.js';
import { pathsNamedBy } from '../../../src/repo/setup/named-files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { BRANCH, scenario } from '../../helpers/scenario.js';

test.each([
  ['python -m tools.bench --data="my data.csv"', ['lib/tools/bench.py', 'lib/my data.csv']],
  ["cd perf && sh -c './run.sh >out'", ['lib/perf/run.sh']],
  ['make bench', ['lib/Makefile']],
  ['cargo bench --bench parse', ['lib/benches/parse.rs']],
])('%s names its files', (command, paths) => {
  expect(pathsNamedBy(command, 'lib')).toEqual(expect.arrayContaining(paths));
});

test('it refuses to seal the very program to improve, and --scope settles that', async () => {
  const repo = makeRepo({ 'train.sh': 'echo 5\n', 'prepare.sh': '', 'README.md': '' });
  const options = { repo, benchmark: 'sh train.sh', guard: undefined };
  await expect(scenario(options)).rejects.toThrow('--scope train.sh');
  expect((await scenario({ ...options, scope: ['train.sh'] })).json('config/settings.json').sealed_files).not.toContain(
    'train.sh',
  );
});

test('a wide scope does not unseal the benchmark', async () => {
  const s = await scenario({ scope: ['.'] });
  expect(s.json('config/settings.json').sealed_files).toEqual(
    expect.arrayContaining(['bench.sh', 'guard.sh', '**/conftest.py']),
  );
});

test('pass_fail implies its direction and target, and may start out failing', async () => {
  const s = await scenario({
    benchmark: 'sh check.sh',
    files: { 'check.sh': 'grep -q 42 a.txt\n' },
    format: 'pass_fail',
    direction: undefined,
    settings: { workflow: 'lean', check_benchmark: true },
  });
  expect(await s.run({ entrant: ({ entrant, write }) => write('a.txt', 40 + entrant) })).toMatchObject({
    status: 'target_reached',
    baseline_score: 0,
    best_score: 1,
  });
});

test('a second init keeps the settings, follows new commits until there is a history, and then guards the goal', async () => {
  const { repo } = await scenario({ settings: { max_pairs: 20, mine: 'kept' } });
  commit(repo, { 'a.txt': '50\n' });
  const s = await scenario({ repo, goal: undefined, settings: { workflow: 'lean' } });
  expect(s.json('config/settings.json')).toMatchObject({ max_pairs: 20, mine: 'kept', workflow: 'lean' });
  expect([s.setUp.baseline_score, git(repo, 'rev-parse', BRANCH)]).toEqual([250, git(repo, 'rev-parse', 'trunk')]);
  await s.run({ entrant: ({ add }) => add('a.txt', -1) });
  expect((await scenario({ repo })).setUp).toMatchObject({ iterations: 1, baseline_score: 250, best_score: 249 });
  await expect(scenario({ repo, goal: 'Something else' })).rejects.toThrow('--topic');
});

test("the tuner's trials are lowered to fit half an hour", () => {
  expect([1, 120, 7200].map((seconds) => affordableTrials(40, { samples: [{ seconds }] }))).toEqual([40, 15, 1]);
});
