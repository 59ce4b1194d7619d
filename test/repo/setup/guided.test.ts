import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { openLocalRunner } from '../../../src/repo/measure-context.js';
import { initialise } from '../../../src/repo/setup/init.js';
import { read, tempFolder } from '../../helpers/files.js';
import { git, makeRepo } from '../../helpers/git.js';
import { BRANCH, inspect, SUMS } from '../../helpers/scenario.js';

const settings = { check_benchmark: false, sandbox: 'off' };
const draft = {
  goal: 'Smaller sum',
  benchmark_command: 'sh bench.sh',
  direction: 'lower',
  target_value: 250,
  guard_command: 'sh guard.sh',
  editable_files: ['*.txt'],
};

/** An interviewer that reports everything as clear after `questions` answers. */
const interviewer = (questions) => ({
  name: 'scripted',
  call: async ({ context: { exchanges } }) => {
    const clarity = { objective: 90, metric: 90, scope: 90, target: exchanges.length >= questions ? 80 : 79 };
    return { output: { clarity, question: `Question ${exchanges.length + 1}?`, draft }, usage: { cost_usd: 0.1 } };
  },
});

function person(answers, choice) {
  const seen = [];
  const record = (answer) => async (question) => seen.push(question) && answer();
  return {
    seen,
    text: record(() => answers.shift() ?? 'Yes.'),
    choose: (question, choices) => record(() => ('lean' in choices ? 'lean' : choice))(question),
    show: (text) => seen.push(text),
  };
}

test.each([
  ['when all four are clear', 2, 'more', 2],
  ['after 8 questions if the user says so', 99, 'end', 8],
  ['at 12 questions', 99, 'more', 12],
])('the interview ends %s', async (_, needed, choice, asked) => {
  const repo = makeRepo(SUMS);
  const user = person(['Never touch the API.'], choice);
  const setUp = await initialise(
    { repo, agent: interviewer(needed), targetValue: 200, settings, consent: () => true },
    openLocalRunner,
    user,
  );
  expect(user.seen.filter((text) => text.startsWith('Question'))).toHaveLength(asked);
  expect(user.seen).toContain('Clarity: objective 90, metric 90, target 79, scope 90 (of 100)');
  expect(inspect(repo).json('config/settings.json')).toMatchObject({
    benchmark_command: 'sh bench.sh',
    target_value: 200,
    editable_files: ['*.txt'],
    workflow: 'lean',
  });
  expect(read(setUp.root, 'config/goal.md')).toContain('Never touch the API.');
  expect(setUp.cost_usd).toBeCloseTo(0.1 * (asked + 1));
});

test('without a model it asks fixed questions', async () => {
  const repo = makeRepo({ ...SUMS, 'knob.sh': 'N=1 # tune: 1..3\n' });
  const user = person(['Smaller sum', 'sh bench.sh', '', '250', '*.txt, knob.sh', ''], 'lower');
  expect(
    await initialise({ repo, agent: 'tuner', settings, consent: () => true }, openLocalRunner, user),
  ).toMatchObject({ branch: BRANCH, baseline_score: 300 });
  expect(inspect(repo).json('config/settings.json')).toMatchObject({
    target_value: 250,
    editable_files: ['*.txt', 'knob.sh'],
    guard_command: null,
  });
});

const builder = (program) => ({
  name: 'scripted',
  call: async ({ cwd }) => {
    writeFileSync(join(cwd, 'timing.sh'), program);
    writeFileSync(join(cwd, 'cases.dat'), '1\n');
    return { output: { benchmark_command: 'sh timing.sh', direction: 'lower', summary: 'It reads a.' } };
  },
});

test('a built benchmark is confirmed, committed to the branch alone and sealed, and its spread is reported', async () => {
  const repo = makeRepo(SUMS);
  const [terms, events] = [[], []];
  const options = {
    repo,
    goal: 'Smaller sum',
    buildBenchmark: true,
    settings,
    consent: (text) => terms.push(text) > 0,
    onEvent: (event) => events.push(event),
  };
  await initialise({ ...options, agent: builder('echo $((PAWL_SEED + 1))\n') }, openLocalRunner);
  expect(terms).toEqual([
    expect.stringContaining('write a benchmark'),
    expect.stringMatching(/cases\.dat, timing\.sh.*Benchmark +sh timing\.sh/s),
  ]);
  expect([git(repo, 'diff', '--name-only', 'trunk', BRANCH), git(repo, 'status', '--porcelain')]).toEqual([
    'cases.dat\ntiming.sh',
    '',
  ]);
  expect(inspect(repo).json('config/settings.json').sealed_files).toEqual(
    expect.arrayContaining(['timing.sh', 'cases.dat']),
  );
  expect(events).toContainEqual({ type: 'warning', message: expect.stringContaining('runs differ by') });
});

test('a built benchmark that fails sets nothing up, and the paid work is kept', async () => {
  const repo = makeRepo(SUMS);
  const options = {
    repo,
    goal: 'Smaller sum',
    buildBenchmark: true,
    settings,
    consent: () => true,
    agent: builder('exit 4\n'),
  };
  await expect(initialise(options, openLocalRunner)).rejects.toThrow(/kept as refs\/pawl\/saved\//);
  expect([inspect(repo).refs('refs/heads'), inspect(repo).refs('refs/pawl').length]).toEqual([['trunk'], 1]);
});

/** A builder that writes the next of these scripts each time, and records its requests. */
function mender(file, reply, ...scripts) {
  const requests = [];
  const call = async (request) => {
    const path = join(request.cwd, file);
    requests.push({ ...request, found: existsSync(path) && read(path) });
    writeFileSync(path, scripts[requests.length - 1] ?? scripts.at(-1));
    return { output: { ...reply, summary: 'Done.' } };
  };
  return { name: 'scripted', call, requests };
}

const BUILT = { goal: 'Smaller sum', settings, consent: () => true };
const timing = (...scripts) =>
  mender('timing.sh', { benchmark_command: 'sh timing.sh', direction: 'lower' }, ...scripts);
const printing = (...scripts) => mender('print.sh', { same_output_command: 'sh print.sh' }, ...scripts);
/** A benchmark whose five runs score 1 to 5. */
const counting = (log = join(tempFolder(), 'runs')) => `echo >>${log}; wc -l <${log}\n`;

test('the benchmark builder is sent back with its files and what was wrong', async () => {
  const agent = timing('exit 4\n', counting(), 'cat a.txt\n');
  const repo = makeRepo(SUMS);
  const setUp = await initialise({ ...BUILT, repo, buildBenchmark: true, agent }, openLocalRunner);
  expect([setUp.baseline_score, git(repo, 'rev-list', '--count', `trunk..${BRANCH}`)]).toEqual([100, '1']);
  expect(agent.requests.slice(1)).toMatchObject([
    { found: 'exit 4\n', prompt: expect.stringContaining('code 4') },
    { prompt: expect.stringMatching(/runs differ by 13\d%/) },
  ]);
});

test('if the last try fails, an earlier one that passed is used', async () => {
  const agent = timing(counting(), 'exit 4\n');
  const repo = makeRepo(SUMS);
  await initialise({ ...BUILT, repo, buildBenchmark: true, agent }, openLocalRunner);
  expect(git(repo, 'show', `${BRANCH}:timing.sh`)).toContain('wc -l');
});

test('guided set-up offers an output command, whose builder is sent back, and which is sealed', async () => {
  const agent = printing('date +%s\n', 'cat a.txt\n', 'echo $PAWL_SEED; cat a.txt\n');
  const repo = makeRepo(SUMS);
  const user = person(['sh bench.sh'], 'yes');
  await initialise({ ...BUILT, repo, direction: 'lower', agent }, openLocalRunner, user);
  expect(agent.requests.map(({ role, context }) => [role, context.faults.join()])).toEqual([
    ['output_builder', ''],
    ['output_builder', expect.stringContaining('Two runs of the same code')],
    ['output_builder', expect.stringContaining('ignores PAWL_SEED')],
  ]);
  expect(inspect(repo).json('config/settings.json')).toMatchObject({
    same_output_command: 'sh print.sh',
    sealed_files: expect.arrayContaining(['print.sh']),
  });
});
