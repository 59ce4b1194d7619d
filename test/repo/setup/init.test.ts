import { expect, test } from 'vitest';
import { pathsNamedBy } from '../../../src/repo/config/files-in-command.js';
import { parseSettings } from '../../../src/repo/config/settings.js';
import { affordableTrials, fitLimits, forecast } from '../../../src/repo/setup/forecast.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { BRANCH, SUMS, scenario } from '../../helpers/scenario.js';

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

test('a second init keeps the settings, follows new commits until there is a history, and then refuses a new goal', async () => {
  const { repo } = await scenario({ settings: { max_pairs: 20, mine: 'kept' } });
  commit(repo, { 'a.txt': '50\n' });
  const s = await scenario({ repo, goal: undefined, settings: { workflow: 'lean' } });
  expect(s.json('config/settings.json')).toMatchObject({ max_pairs: 20, mine: 'kept', workflow: 'lean' });
  expect([s.setUp.baseline_score, git(repo, 'rev-parse', BRANCH)]).toEqual([250, git(repo, 'rev-parse', 'trunk')]);
  await s.run({ entrant: ({ add }) => add('a.txt', -1) });
  expect((await scenario({ repo })).setUp).toMatchObject({ iterations: 1, baseline_score: 250, best_score: 249 });
  await expect(scenario({ repo, goal: 'Something else' })).rejects.toThrow('--topic');
});

test('a later init seals what its new commands name, and unseals what --scope names', async () => {
  const files = { 'bench2.sh': 'sh bench.sh\n', 'held.sh': 'echo 1\n', 'train.sh': 'echo 1\n' };
  const { repo } = await scenario({ files });
  const s = await scenario({ repo, benchmark: 'sh bench2.sh', settings: { holdout_command: 'sh held.sh' } });
  expect(s.json('config/settings.json')).toMatchObject({
    sealed_files: expect.arrayContaining(['bench.sh', 'bench2.sh']),
    hidden_files: ['held.sh'],
  });
  expect([s.setUp.notes[0], s.warnings()]).toEqual([expect.stringContaining('bench2.sh, held.sh'), '']);
  await expect(scenario({ repo, benchmark: 'sh train.sh' })).rejects.toThrow('--scope train.sh');
  await expect(scenario({ repo, settings: { target_branch: 'nope' } })).rejects.toThrow('"nope", which does not');
  const freed = await scenario({ repo, scope: ['./bench2.sh'] });
  expect(freed.json('config/settings.json').sealed_files).not.toContain('bench2.sh');
});

test('it warns of a target that is met already, and of a branch that it did not make', async () => {
  const repo = makeRepo(SUMS);
  git(repo, 'branch', BRANCH);
  expect((await scenario({ repo, targetValue: 400 })).warnings()).toMatch(/already exists.*meets the target of 400/s);
});

test.each([
  [{ guard_metrics: { memory: 'lower_is_better' } }, /does not print memory.*sub-scores are mem\./],
  [{ role_agents: { critc: 'claude' } }, /by role: .*critic/],
])('%j is refused with the names that would work', async (settings, message) => {
  const files = { 'bench.sh': 'echo "{\\"primary\\": $(cat a.txt), \\"mem\\": 1}"\n' };
  await expect(scenario({ files, settings: { check_benchmark: true, ...settings } })).rejects.toThrow(message);
});

test("the tuner's trials are lowered to fit half an hour", () => {
  expect([1, 120, 7200].map((seconds) => affordableTrials(40, { samples: [{ seconds }] }))).toEqual([40, 15, 1]);
});

test('limits are fitted to a slow benchmark, unless the user chose them', () => {
  const baseline = { samples: [{ seconds: 600 }], noise: { deterministic: false }, method: { frugal: true } };
  const { settings } = parseSettings(
    { agent: 'claude', benchmark_command: 'x', benchmark_direction: 'lower_is_better', max_pairs: 4 },
    '',
  );
  expect(fitLimits(settings, { max_pairs: 4 }, baseline)).toEqual([
    'A run takes 10 min, so benchmark_timeout_s is 1800 and agent_timeout_s is 3600.',
  ]);
  expect(settings.max_pairs).toBe(4);
  expect(forecast(settings, baseline, false)[0]).toMatch(/about 9 benchmark runs \(1\.5 h\)/);
});

test('a long goal gets a short branch, which a second init keeps and a similar goal does not share', async () => {
  const goal = 'Make the sum smaller, without changing any of the files that the benchmark needs';
  const { repo, setUp } = await scenario({ goal });
  const again = await scenario({ repo, goal });
  const other = await scenario({ repo, goal: `${goal} today`, topic: 'other' });
  expect([setUp.branch, again.setUp.branch]).toEqual(['improve/make_sum_smaller', 'improve/make_sum_smaller']);
  expect(other.setUp.branch).not.toBe(setUp.branch);
});
