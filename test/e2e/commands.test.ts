import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { buildProgram } from '../../src/cli/main.js';
import { readSettings } from '../../src/repo/config/settings.js';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { pawl, startPawl, until } from '../helpers/pawl.js';
import { commandAgent, INIT, inspect, SUMS } from '../helpers/scenario.js';

const QUICK = ['--set', 'check_benchmark=false', '--set', 'number_of_agents=1', '--yes'];

test('init, idea, run, status, log, show, paths and doctor', async () => {
  const repo = makeRepo(SUMS);
  const cwd = { cwd: repo };
  const cheap = commandAgent('{ usage: { cost_usd: 0.01 } }');
  const agent = commandAgent("{ executor: ({ add }) => add('a.txt', -30), usage: { cost_usd: 0.5 } }");
  const roles = `role_agents=${JSON.stringify({ architect: cheap.spec, critic: [cheap.spec] })}`;
  const init = await pawl([...INIT, '--agent', agent.spec, '--set', roles, ...QUICK], cwd);
  expect(init.stderr).toMatch(/executes this repository's code.*sh bench\.sh.*sh guard\.sh/s);
  expect(init.stdout).toMatch(/5 agent calls.*Baseline +300.*H001.*pawl run/s);
  expect(inspect(repo).json('config/settings.json')).toMatchObject({
    benchmark_format: 'number',
    target_branch: 'trunk',
    plateau_threshold: '0.1%',
  });
  await pawl(['idea', 'Try a smaller a'], cwd);

  const events = (await pawl(['run', '--rounds', '1', '--json'], cwd)).stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect([events[0].type, events.at(-1).type, events.at(-1).summary.status]).toEqual([
    'run_started',
    'run_finished',
    'paused',
  ]);
  expect(cheap.calls().map(({ role }) => role)).toEqual(['architect', 'critic']);
  expect(agent.calls()[1].context.user_ideas).toEqual(['Try a smaller a']);

  const status = (await pawl(['status', '--json', '-C', repo])).json();
  expect(status).toMatchObject({
    trust_confirmed: true,
    iterations: 1,
    best_score: 270,
    baseline_score: 300,
    branch: 'improve/smaller_sum',
    cost_usd: 2.02,
  });
  expect((await pawl(['status'], cwd)).stdout).toMatch(/Gain +30 \(10%\).*critic +\$0\.010.*Gain per \$ +14\.9/s);
  expect((await pawl(['log'], cwd)).stdout).toMatch(/Round 1: 300 → 270\n +planner_a +merged +270 +Idea 1\.1/);
  expect((await pawl(['show', '1', 'a'], cwd)).stdout).toMatch(/Architect +approve.*Samples.*-100\n\+70/s);
  expect(await pawl(['show', '1', 'z'], cwd)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('It has planner_a'),
  });
  expect((await pawl(['doctor', '--json'], cwd)).json().checks.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['checkout', 'guard', 'agent']),
  );
  const paths = (await pawl(['paths', '--topic', 'New Thing', '--ensure-dirs', '--json'], cwd)).json();
  expect([paths.topic_slug, existsSync(paths.plan_archive_dir), git(repo, 'status', '--porcelain')]).toEqual([
    'new-thing',
    true,
    '',
  ]);

  const copy = tempFolder();
  cpSync(repo, copy, { recursive: true });
  expect(await pawl(['run'], { cwd: copy })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('not agreed to these commands on this machine'),
  });
});

test('init --workflow lean stores the choice, and forecasts its calls', async () => {
  const repo = makeRepo(SUMS);
  const init = await pawl([...INIT, '--agent', commandAgent('{}').spec, '--workflow', 'lean', ...QUICK], { cwd: repo });
  expect(init.stdout).toContain('1 agent call and');
  expect(inspect(repo).json('config/settings.json').workflow).toBe('lean');
});

test.each([
  ['LF', (text) => text],
  ['a BOM and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
])('init keeps the comments in a settings file with %s', async (_, saved) => {
  const repo = makeRepo(SUMS);
  const { root } = (await pawl(['paths', '--json'], { cwd: repo })).json();
  const mine =
    '// Ours.\n{\n  "max_iterations": 3, // Enough for now.\n  /* Ask first. */\n  "max_hours": 2, // A lunch.\n}\n';
  writeFiles(root, { 'config/settings.json': saved(mine) });
  const init = await pawl([...INIT, '--agent', 'command:cat', '--set', 'max_iterations=7', ...QUICK], { cwd: repo });
  expect(init.code, init.stderr).toBe(0);
  expect(read(root, 'config/settings.json')).toMatch(
    /^\/\/ Ours\.\s+{.*"max_iterations": 7, \/\/ Enough for now\.\s+\/\* Ask first\. \*\/\s+"max_hours": 2, \/\/ A lunch\./s,
  );
  expect(readSettings(join(root, 'config/settings.json')).settings).toMatchObject({
    max_iterations: 7,
    benchmark_command: 'sh bench.sh',
  });
});

test('`stop` and signals end the loop and its agent, and a second loop is refused meanwhile', async () => {
  const repo = makeRepo(SUMS);
  const agent = commandAgent('{ planner: () => sleep(600_000) }');
  await pawl([...INIT, '--agent', agent.spec, ...QUICK], { cwd: repo });
  for (const [index, how] of ['stop', 'SIGINT', 'SIGHUP'].entries()) {
    const loop = startPawl(['run'], { cwd: repo });
    const { pid } = await until(() => agent.calls().filter(({ role }) => role === 'planner')[index]);
    if (how === 'stop') {
      expect(await pawl(['run'], { cwd: repo })).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('already running'),
      });
      expect((await pawl(['stop'], { cwd: repo })).stdout).toContain('Stopped');
    } else loop.child.kill(how);
    expect(await loop.done).toMatchObject({ code: 0, stdout: expect.stringContaining('user_stopped') });
    await until(() => !existsSync(`/proc/${pid}`) || /\) Z/.test(read(`/proc/${pid}/stat`)));
  }
  expect(agent.calls().filter(({ role }) => role === 'researcher')).toHaveLength(1);
});

describe('bad input gets one message, the right exit code, and leaves nothing', () => {
  const agent = ['--agent', 'command:cat'];
  test.each([
    ['no flags', ['init'], 2, /--goal.*--benchmark.*--direction/s],
    ['no direction', ['init', '--goal', 'g', '--benchmark', 'sh bench.sh', ...agent, '--yes'], 2, /--direction/],
    ['no consent', [...INIT, ...agent, '--setup', 'touch ../ran'], 1, /--yes/],
    [
      'invalid settings',
      [...INIT, ...agent, '--set', 'max_iterations=many', '--set', 'sandbox=1', '--yes'],
      2,
      /sandbox: .*max_iterations: .*"many"/s,
    ],
    ['a pattern with a typo', [...INIT, ...agent, '--seal', 'bnch.sh', '--yes'], 2, /sealed_files: bnch\.sh/],
    ['a failing benchmark', [...INIT, ...agent, '--benchmark', 'echo Broken >&2; exit 3', '--yes'], 1, /Broken/],
    ['a missing agent', [...INIT, '--agent', 'command:no-such-agent', '--yes'], 1, /no-such-agent.*not on PATH/],
    ['a tuner with no knobs', [...INIT, '--agent', 'tuner', '--yes'], 1, /tune: 8\.\.512/],
    ['an unknown workflow', ['init', '--workflow', 'quick'], 2, /full, lean/],
    ['no set-up', ['run'], 1, /pawl init/],
    ['an unknown flag', ['run', '--round', '2'], 2, /--rounds/],
  ])('%s', async (_, args, code, message) => {
    const repo = makeRepo(SUMS);
    const result = await pawl(args, { cwd: repo });
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toMatch(/\n +at /);
    expect([
      existsSync(join(repo, '.omc')),
      inspect(repo).refs('refs/'),
      git(repo, 'worktree', 'list').includes('\n'),
    ]).toEqual([false, ['trunk'], false]);
  });

  test('no repository', async () => {
    expect(await pawl([...INIT, '--yes'], { cwd: tempFolder() })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('git init'),
    });
  });
});

test("every command's help has an example", () => {
  const all = (command) => [command, ...command.commands.flatMap(all)];
  for (const command of all(buildProgram())) {
    let help = '';
    command
      .configureOutput({
        writeOut: (text) => {
          help += text;
        },
      })
      .outputHelp();
    expect(help, command.name()).toMatch(/Examples?:\n {2}.*pawl /);
  }
});
