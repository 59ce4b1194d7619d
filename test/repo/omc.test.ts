import { existsSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { readJson, writeFiles } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { commandAgent, inspect, SUMS, scenario } from '../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };

test('another active mode refuses the run, unless its file is old or inactive', async () => {
  const s = await scenario({ settings: LEAN });
  const file = '.omc/state/sessions/other/ralph-state.json';
  writeFiles(s.repo, { [file]: '{"active": true}', '.omc/state/autopilot-state.json': '{"active": false}' });
  await expect(s.run()).rejects.toThrow('ralph mode is active');
  const old = new Date(Date.now() - 31 * 60_000);
  utimesSync(join(s.repo, file), old, old);
  expect(await s.run()).toMatchObject({ iterations: 1 });
});

test("the session's file says that the loop is active, and removing it stops the loop", async () => {
  vi.stubEnv('OMC_SESSION_ID', 'abc-1');
  const s = await scenario({ settings: LEAN });
  const file = join(s.repo, '.omc/state/sessions/abc-1/self-improve-state.json');
  await s.run();
  expect(readJson(file)).toMatchObject({ active: false, iteration: 1, status: 'paused' });
  const seen = [];
  const entrant = async () => {
    seen.push(readJson(file));
    rmSync(file);
    await sleep(300);
  };
  expect(await s.run({ entrant }, { rounds: 2 })).toMatchObject({ status: 'user_stopped' });
  expect(seen).toMatchObject([{ active: true, iteration: 2, status: 'running' }]);
  expect(existsSync(file)).toBe(false);
  vi.unstubAllEnvs();
});

test('a flat root that OMC wrote goes on with its history, once it has an agent', async () => {
  const repo = makeRepo(SUMS);
  git(repo, 'checkout', '-q', '-b', 'improve/sum');
  commit(repo, { 'a.txt': '80\n' });
  git(repo, 'checkout', '-q', 'trunk');
  git(repo, 'tag', 'archive/round_3_executor_1');
  const stale = join(repo, 'worktrees/round_3_executor_1');
  git(repo, 'worktree', 'add', '-q', '-b', 'experiment/round_3_executor_1', stale);
  git(repo, 'worktree', 'add', '-q', '-b', 'table', 'worktrees/round_table');
  writeFiles(stale, { 'draft.txt': 'Half done.\n' });
  const won = (iteration, before, score) =>
    JSON.stringify({
      iteration,
      baseline_score: before,
      winner: {
        plan_id: `round_${iteration}_planner_a`,
        score,
        approach_family: 'data',
        hypothesis: `Old idea ${iteration}`,
      },
      losers: [],
    });
  const flags = { trust_confirmed: true, si_setting_goal: true, si_setting_benchmark: true, si_setting_harness: true };
  const root = writeFiles(join(repo, '.omc/self-improve'), {
    'config/settings.json': JSON.stringify({
      si_claude_setting: true,
      number_of_agents: 1,
      fork_url: '',
      target_branch: 'trunk',
      benchmark_command: 'sh bench.sh',
      benchmark_format: 'number',
      benchmark_direction: 'lower_is_better',
      sealed_files: ['bench.sh'],
    }),
    'config/goal.md': '# Goal\n\n## Objective\nA smaller sum.\n',
    'state/agent-settings.json': JSON.stringify({
      ...flags,
      iterations: 2,
      best_score: 280,
      status: 'running',
      goal_slug: 'sum',
      current_milestone: 'M1',
    }),
    'state/iteration_history/round_1.json': won(1, 300, 290),
    'state/iteration_history/round_2.json': won(2, 290, 280),
    'tracking/baseline.json': '{"baseline_score": 300}',
    'tracking/raw_data.json':
      '[{"iteration": 1, "plan_id": "round_1_planner_a", "benchmark_score": 290, "note": "kept"}]',
  });
  const s = inspect(repo, root);
  expect((await pawl(['status', '--json'], { cwd: repo })).json()).toMatchObject({
    root,
    baseline_score: 300,
    best_score: 280,
    iterations: 2,
  });
  expect(await pawl(['run', '--yes'], { cwd: repo })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('agent:'),
  });

  const agent = commandAgent("{ executor: ({ add }) => add('b.txt', -5) }");
  s.set({ agent: agent.spec });
  expect(await pawl(['run'], { cwd: repo })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('lack of consent'),
  });
  expect(agent.calls()).toEqual([]);
  expect((await pawl(['run', '--yes', '--rounds', '1'], { cwd: repo })).code).toBe(0);

  expect(s.merges('improve/sum')).toEqual(['Iteration 3: Idea 3.1 (score: 280 → 275)']);
  expect(s.json('state/agent-settings.json')).toMatchObject({
    iterations: 3,
    best_score: 275,
    gain: 25,
    current_milestone: 'M1',
  });
  expect(s.json('tracking/raw_data.json')).toMatchObject([{ note: 'kept' }, { iteration: 2 }, { iteration: 3 }]);
  expect(agent.calls()[1].prompt).toContain('Old idea 2');
  expect(agent.calls()[1].context.open_families).not.toContain('data');
  expect(git(repo, 'show', `${s.refs('refs/pawl/saved')[0]}:draft.txt`)).toBe('Half done.');
  expect([existsSync(stale), existsSync(join(repo, 'worktrees/round_table/a.txt'))]).toEqual([false, true]);
});
