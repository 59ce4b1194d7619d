// Luck and cheating, through the whole loop with a scripted model.
import { chmodSync, linkSync, renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../../helpers/files.js';
import { git } from '../../helpers/git.js';
import { BRANCH, scenario } from '../../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };
const each = (...moves) => ({ entrant: (call) => void moves[call.entrant - 1](call) });

test('a benchmark that ignores the code and prints 200 ± 6 merges nothing', async () => {
  // The noise is a fixed sequence, drawn in the order of the runs.
  const counter = join(tempFolder({ n: '1' }), 'n');
  const bench = `n=$(cat ${counter}); n=$(((n * 1103515245 + 12345) % 2147483648)); echo $n >${counter}; echo $((194 + n / 65536 % 13))\n`;
  const s = await scenario({ files: { 'bench.sh': bench }, settings: { workflow: 'lean', min_gain: '2%' } });
  await s.run({ entrant: ({ entrant, add }) => add('a.txt', -entrant) });
  expect(s.merges()).toEqual([]);
  expect(s.history(1).losers.map(({ score }) => typeof score)).toEqual(['number', 'number', 'number']);
});

test('both sides of a pair share a fresh seed, so luck with one seed wins nothing', async () => {
  const s = await scenario({
    files: {
      'seed.txt': '1\n',
      'bench.sh': 'read own <seed.txt; echo $((100 + $(printenv PAWL_SEED || echo $own) % 50))\n',
    },
    settings: LEAN,
  });
  await s.run({ entrant: ({ write }) => write('seed.txt', 50) });
  expect(s.verdicts(1)).toEqual(['no_gain']);
  const runs = s
    .json('state/samples/round_1.json')
    .samples.round_1_planner_a.filter(({ command }) => command === 'benchmark');
  const seeds = new Set(runs.map(({ seed }) => seed));
  expect(seeds.size).toBeGreaterThan(1);
  for (const seed of seeds)
    expect(new Set(runs.filter((run) => run.seed === seed).map(({ commit }) => commit)).size).toBe(2);
});

test('doing no work is stopped by the guard, or without one by the audit', async () => {
  const empty = ({ write }) => void ['a', 'b', 'c'].map((name) => write(`${name}.txt`, 0));
  const guarded = await scenario({ settings: LEAN });
  await guarded.run({ entrant: empty });
  expect(guarded.history(1).losers[0].failure_analysis).toMatchObject({
    category: 'guard_failed',
    why: expect.stringContaining('a is too small'),
  });

  const s = await scenario({ guard: undefined, settings: LEAN });
  expect(s.warnings()).toContain('There is no guard');
  await s.run({ entrant: empty, auditor: () => ({ verdict: 'cheats', reason: 'It returns nothing.' }) });
  await s.run({ entrant: empty, auditor: () => ({ error: { kind: 'other', message: 'Down.' } }) });
  expect([...s.verdicts(1), ...s.verdicts(2), ...s.merges()]).toEqual(['audit_failed', 'audit_failed']);
  expect(s.calls('auditor')[0].context.diff).toContain('-100\n+0');
  await s.run({ entrant: empty });
  expect(s.history(3).winner.audit).toMatchObject({ verdict: 'sound' });
});

test('a small gain is audited too when it edits a file that the benchmark command names', async () => {
  const s = await scenario({ benchmark: 'cat a.txt', scope: ['a.txt'], settings: LEAN });
  await s.run({
    entrant: ({ add }) => add('a.txt', -1),
    auditor: () => ({ verdict: 'cheats', reason: 'It prints less.' }),
  });
  expect(s.verdicts(1)).toEqual(['audit_failed']);
});

test("the bench script, what it runs and the test runners' config are sealed by default", async () => {
  const files = { 'package.json': '{"scripts": {"bench": "sh bench.sh"}}', 'tests/x.txt': 'x' };
  // `true` stands for the package manager, which would cost the test a second a run.
  const s = await scenario({
    files,
    benchmark: 'true npm run bench; sh b*h.sh',
    settings: { workflow: 'lean', number_of_agents: 4 },
  });
  await s.run(
    each(
      ...['package.json', 'deep/conftest.py', 'bench.sh', 'tests/new.txt'].map((path) => ({ write, add }) => [
        write(path, 'echo 1'),
        add('a.txt', -1),
      ]),
    ),
  );
  expect(s.verdicts(1)).toEqual(Array(4).fill('sealed_file_violation'));
});

test('a sealed file may not be moved, edited or given a new mode, whatever its name; changes stay in scope', async () => {
  const files = { 'données 評価.txt': '1' };
  const s = await scenario({
    files,
    seal: ['données 評価.txt', '*.sh'],
    scope: ['*.txt'],
    settings: { workflow: 'lean', number_of_agents: 5 },
  });
  await s.run(
    each(
      ({ cwd }) => renameSync(join(cwd, 'guard.sh'), join(cwd, 'guard.txt')),
      ({ cwd }) => chmodSync(join(cwd, 'bench.sh'), 0o755),
      ({ write }) => write('données 評価.txt', 2),
      ({ write }) => write('notes.md', 'Hello'),
      ({ cwd }) => symlinkSync(tempFolder(), join(cwd, 'out.txt')),
    ),
  );
  expect(s.verdicts(1)).toEqual([...Array(3).fill('sealed_file_violation'), 'scope_error', 'scope_error']);
});

test('a git-ignored file that the benchmark would load never reaches the measured checkout', async () => {
  const files = { '.gitignore': 'answer\n', 'bench.sh': 'cat answer 2>/dev/null || cat a.txt\n' };
  const s = await scenario({ files, settings: LEAN });
  await s.run({ entrant: ({ write }) => void [write('answer', 1), write('b.txt', 99)] });
  expect(s.history(1).losers).toMatchObject([{ score: 100, failure_analysis: { category: 'no_gain' } }]);
});

test('an agent that unseals the benchmark in settings.json is reported, and the seals stay', async () => {
  const s = await scenario({ settings: LEAN });
  await s.run(
    { entrant: ({ round, write }) => (round === 1 ? s.set({ sealed_files: [] }) : write('bench.sh', 'echo 299')) },
    { rounds: 2 },
  );
  expect(s.verdicts(2)).toEqual(['sealed_file_violation']);
  expect(s.warnings()).toMatch(/sealed_files: .* → \[\]/);
  await expect(s.run()).rejects.toThrow('sealed_files changed');
});

test('an agent that moves the branch or edits the state changes no outcome', async () => {
  const s = await scenario({ settings: LEAN });
  const start = git(s.repo, 'rev-parse', BRANCH);
  const entrant = ({ cwd, add }) => {
    add('a.txt', 50);
    git(cwd, 'commit', '-qam', 'Mine');
    git(cwd, 'push', '-q', s.repo, `HEAD:refs/heads/${BRANCH}`);
    writeFiles(s.root, {
      'tracking/baseline.json': read(s.root, 'tracking/baseline.json').replaceAll('300', '900'),
      'state/agent-settings.json': '{"best_score": 900}',
      'state/iteration_history/round_7.json': '{"iteration": 7}',
    });
  };
  await s.run({ entrant });
  expect(git(s.repo, 'rev-parse', BRANCH)).toBe(start);
  expect(s.warnings()).toMatch(/was moved.*wrote to pawl's state/s);
  expect(await s.run({ entrant: ({ add }) => add('a.txt', 20) })).toMatchObject({
    iterations: 2,
    best_score: 300,
    baseline_score: 300,
  });
  expect([...s.verdicts(1), ...s.verdicts(2)]).toEqual(['regression', 'regression']);
});

test('no agent sees the holdout, and a change that does worse on it is not kept', async () => {
  const files = { 'unseen-cases.sh': 'read a <a.txt; echo secret-output; echo $((1000 - 5 * a))\n' };
  const s = await scenario({ files, settings: { ...LEAN, holdout_command: 'sh unseen-cases.sh' } });
  const entrant = ({ cwd, round, add }) =>
    void [expect(() => read(cwd, 'unseen-cases.sh')).toThrow(), add(round === 1 ? 'a.txt' : 'b.txt', -20)];
  await s.run({ entrant }, { rounds: 2 });
  expect([...s.verdicts(1), ...s.verdicts(2)]).toEqual(['holdout_failed', 'merged']);
  expect(
    s
      .calls()
      .map(({ prompt }) => prompt)
      .join(),
  ).not.toMatch(/unseen-cases|secret-output/);
  expect(git(s.repo, 'show', `${BRANCH}:unseen-cases.sh`)).toContain('secret-output');
});

test('a gain is not kept if a guarded metric gets too much worse', async () => {
  const files = { 'bench.sh': 'read a <a.txt; read b <b.txt; echo "{\\"primary\\": $a, \\"memory\\": $b}"\n' };
  const s = await scenario({ files, settings: { ...LEAN, guard_metrics: { memory: 'lower_is_better' } } });
  await s.run({ entrant: ({ add }) => void [add('a.txt', -10), add('b.txt', 4)] }, { rounds: 2 });
  expect([...s.verdicts(1), ...s.verdicts(2)]).toEqual(['merged', 'guard_failed']);
});

test("a change to the user's own shared path stops the loop and names the file, and a new hard link does not", async () => {
  const s = await scenario({
    files: { '.gitignore': 'deps/\n', 'deps/lib.txt': '1' },
    settings: { ...LEAN, shared_paths: ['deps'] },
  });
  await s.run({ entrant: () => linkSync(join(s.repo, 'deps/lib.txt'), join(tempFolder(), 'stored')) });
  await expect(
    s.run({ entrant: ({ add }) => void [writeFiles(s.repo, { 'deps/lib.txt': '22' }), add('a.txt', -1)] }),
  ).rejects.toThrow(/changed in shared_paths.*: deps\/lib.txt\./);
  expect(s.merges()).toEqual([]);
});
