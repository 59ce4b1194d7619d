import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { addIdea, readIdeas } from '../../../src/repo/config/ideas.js';
import { findTopic } from '../../../src/repo/state/topic.js';
import { read, tempFolder } from '../../helpers/files.js';
import { git } from '../../helpers/git.js';
import { BRANCH, scenario } from '../../helpers/scenario.js';

const lower = ({ entrant, add }) => add(['a.txt', 'b.txt', 'c.txt'][entrant - 1], -10 * entrant);

describe('a full round', () => {
  test('merges the winner, archives the rest, and writes every state file', async () => {
    const s = await scenario();
    const branches = [];
    const summary = await s.run({
      executor: ({ entrant, add, cwd }) => {
        branches[entrant - 1] = git(cwd, 'branch', '--show-current');
        if (entrant < 3) add('a.txt', entrant === 1 ? 5 : -20);
      },
      usage: { cost_usd: 0.01 },
    });
    expect(summary).toMatchObject({
      status: 'paused',
      iterations: 1,
      baseline_score: 300,
      best_score: 280,
      gain: 20,
      interval: [20, 20],
    });
    expect(summary.cost_usd).toBeCloseTo(0.14);
    expect(s.calls()).toHaveLength(14);
    expect(branches).toEqual([1, 2, 3].map((k) => `experiment/round_1_executor_${k}`));
    expect(s.merges()).toEqual(['Iteration 1: Idea 1.2 (score: 300 → 280)']);
    expect(git(s.repo, 'show', `${BRANCH}:a.txt`)).toBe('80');
    expect(s.refs('refs/heads')).toEqual([BRANCH, 'trunk']);
    expect(s.refs('refs/tags')).toEqual(['archive/round_1_executor_1']);
    expect(s.verdicts(1)).toEqual(['regression', 'merged', 'no_change']);
    expect(s.history(1)).toMatchObject({
      baseline_score: 300,
      research_brief_id: 'round_1',
      winner: { plan_id: 'round_1_planner_b', score: 280 },
    });
    expect(s.json('state/merge_reports/round_1.json')).toMatchObject({
      status: 'merged',
      goal_slug: 'smaller_sum',
      winner: {
        executor_id: 'executor_2',
        branch: 'experiment/round_1_executor_2',
        score_before: 300,
        score_after: 280,
      },
      archived: ['archive/round_1_executor_1'],
      re_benchmark_score: 280,
    });
    expect(s.json('tracking/raw_data.json').map((row) => [row.benchmark_score, row.is_winner])).toEqual([
      [280, true],
      [305, false],
      [null, false],
    ]);
    expect(s.json('state/research_briefs/round_1.json')).toMatchObject({ iteration: 1, researcher_id: 'researcher' });
    expect(s.json('state/iteration_state.json')).toMatchObject({ iteration: 1, status: 'completed' });
    expect(s.json('state/plan_archive/round_1/plan_planner_a.json')).toEqual(
      s.json('plans/round_1/plan_planner_a.json'),
    );
    expect(s.json('plans/round_1/plan_planner_a.json')).toMatchObject({
      critic_approved: true,
      architect_review: { verdict: 'approve' },
    });
    expect(s.calls().some(({ prompt }) => prompt.includes(s.repo))).toBe(false);
  });

  test('stacks every compatible gain as a merge of its own, and not one that conflicts', async () => {
    const s = await scenario({ settings: { number_of_agents: 4 } });
    await s.run({ executor: (call) => (call.entrant === 4 ? call.add('c.txt', -5) : lower(call)) });
    expect(s.verdicts(1)).toEqual(['merged', 'merged', 'merged', 'merge_conflict']);
    expect(s.merges().map((subject) => subject.match(/\(.*\)/)[0])).toEqual([
      '(score: 300 → 270)',
      '(score: 270 → 250)',
      '(score: 250 → 240)',
    ]);
    expect(s.history(1).also_merged).toHaveLength(2);
  });

  test('code rejects a plan before any paid review, and the critic overrules the architect', async () => {
    const s = await scenario({ settings: { number_of_agents: 5 } });
    await s.run({
      planner: ({ entrant }) => ({ approach_family: ['data', ' Data', 'magic', 'other', 'testing'][entrant - 1] }),
      architect: () => ({ verdict: 'reject', feedback: 'Mind the gap.' }),
      critic: ({ entrant }) =>
        [{}, {}, {}, { verdict: 'rejected', rejection_reason: 'No.' }, { h001_hypothesis_count: 'fail' }][entrant - 1],
      executor: lower,
    });
    expect(s.verdicts(1)).toEqual(['merged', ...Array(4).fill('plan_rejected')]);
    expect(
      s
        .calls('architect')
        .map(({ context }) => context.entrant)
        .sort(),
    ).toEqual([1, 4, 5]);
    expect(s.json('plans/round_1/plan_planner_b.json').critic_review.h003_intra_round_diversity).toBe('fail');
    expect(s.json('plans/round_1/plan_planner_c.json').critic_review.schema_valid).toBe('fail');
    expect(s.calls('executor')[0].prompt).toContain('Mind the gap.');
  });

  test('H002 bars a family after two wins, until its section is deleted', async () => {
    const s = await scenario({ settings: { number_of_agents: 1 } });
    const script = { planner: () => ({ approach_family: 'data' }), executor: lower };
    await s.run(script, { rounds: 3 });
    expect([1, 2, 3].flatMap(s.verdicts)).toEqual(['merged', 'merged', 'plan_rejected']);
    expect(s.calls('planner')[2].context.open_families).not.toContain('data');
    expect(s.json('state/merge_reports/round_3.json').status).toBe('all_rejected');
    writeFileSync(join(s.root, 'config/harness.md'), '## Custom Rules\n\nNo new dependencies.\n');
    await s.run(script, { rounds: 3 });
    expect([4, 5, 6].flatMap(s.verdicts)).toEqual(['merged', 'merged', 'merged']);
    expect(s.calls('critic').at(-1).prompt).toContain('No new dependencies.');
  });

  test('a failed call is retried once, and an entrant that has then left no edit is skipped', async () => {
    const s = await scenario();
    const tries = { 1: 0, 2: 0 };
    const error = { kind: 'other', message: 'It broke.' };
    await s.run({
      researcher: () => ({ error }),
      critic: ({ entrant }) => (entrant === 3 ? { error } : {}),
      executor: (call) => {
        if (call.entrant === 1) lower(call);
        return ++tries[call.entrant] === 2 && call.entrant === 1 ? {} : { error };
      },
    });
    expect(tries).toEqual({ 1: 2, 2: 2 });
    expect(s.verdicts(1)).toEqual(['merged', 'agent_error', 'agent_error']);
    expect(s.history(1)).toMatchObject({ research_brief_id: null, winner: { score: 280 } });
  });

  test('edits that cannot be committed are never read as no change', async () => {
    const s = await scenario({ settings: { number_of_agents: 1 } });
    await s.run({ executor: ({ cwd, write }) => void [write('inner/x', 1), git(join(cwd, 'inner'), 'init', '-q')] });
    expect(s.verdicts(1)).not.toEqual(['no_change']);
    expect(s.merges()).toEqual([]);
  });
});

test('a lean round is three calls and the audits, and no label drops a finished edit', async () => {
  const s = await scenario({ settings: { workflow: 'lean' } });
  await s.run({
    entrant: (call) => {
      lower(call);
      return call.entrant < 3 ? { approach_family: 'data' } : { approach_family: 'magic', hypothesis: ' ' };
    },
  });
  expect(s.calls().map(({ role }) => role)).toEqual([...Array(3).fill('entrant'), ...Array(3).fill('auditor')]);
  expect(s.verdicts(1)).toEqual(['merged', 'merged', 'merged']);
  expect(s.merges()[0]).toBe('Iteration 1: Edit c.txt (score: 300 → 270)');
  await s.run({ entrant: (call) => ({ ...lower(call), approach_family: 'data' }) }, { rounds: 3 });
  expect(s.calls('entrant').at(-1).prompt).toContain('"data" won the last two rounds');
  expect(s.verdicts(4)).toEqual(['merged', 'merged', 'guard_failed']);
});

test('the tuner enters beside a model when there are knobs', async () => {
  const files = {
    'knob.sh': 'N=3 # tune: 1..9\n',
    'bench.sh': '. ./knob.sh; read a <a.txt; echo $((a + (N - 7) * (N - 7)))\n',
  };
  const s = await scenario({
    files,
    settings: { workflow: 'lean', number_of_agents: 1, tuner_trials: 8, tuner_seed: 1 },
  });
  await s.run({ entrant: lower });
  expect(s.history(1).winner).toMatchObject({ plan_id: 'round_1_tuner', score: 100 });
  expect(s.history(1).also_merged).toMatchObject([{ plan_id: 'round_1_planner_a', score: 90 }]);
  expect(git(s.repo, 'show', `${BRANCH}:knob.sh`)).toBe('N=7 # tune: 1..9');
});

test("the user's ideas go to the first planner, and are cleared only once tried", async () => {
  const s = await scenario({ settings: { workflow: 'lean', number_of_agents: 2 } });
  const topic = await findTopic({ repo: s.repo });
  await addIdea(topic, 'First');
  await addIdea(topic, 'Second');
  await expect(s.run({ entrant: () => ({ error: { kind: 'other', message: 'Down.' } }) })).rejects.toThrow('Down.');
  expect(readIdeas(topic)).toEqual(['First', 'Second']);
  await s.run({
    entrant: async ({ entrant }) =>
      entrant === 1 ? addIdea(topic, 'Third').then(() => ({ user_ideas_used: [1] })) : {},
  });
  expect(readIdeas(topic)).toEqual(['Second', 'Third']);
  await s.run();
  expect(readIdeas(topic)).toEqual([]);
  const last = s
    .calls()
    .slice(-2)
    .sort((a, b) => a.context.entrant - b.context.entrant);
  expect(last.map(({ context }) => context.user_ideas)).toEqual([['Second', 'Third'], []]);
});

test('outside the default topic refs carry the slug, and a name that is taken is left alone', async () => {
  const s = await scenario({ topic: 'Cold Start', settings: { workflow: 'lean', number_of_agents: 1 } });
  git(s.repo, 'tag', 'archive/cold-start/round_1_executor_1');
  git(s.repo, 'branch', 'experiment/cold-start/round_1_executor_1');
  await s.run({ entrant: ({ add }) => add('a.txt', 1) });
  expect(s.root).toMatch(/topics\/cold-start$/);
  expect(s.refs('refs/tags')).toEqual([
    'archive/cold-start/round_1_executor_1',
    'archive/cold-start/round_1_executor_1_2',
  ]);
  expect(git(s.repo, 'rev-parse', 'experiment/cold-start/round_1_executor_1')).toBe(git(s.repo, 'rev-parse', 'trunk'));
});

test('text from an agent stays text in the commit', async () => {
  const s = await scenario({ settings: { workflow: 'lean', number_of_agents: 1 } });
  const marker = join(tempFolder(), 'ran');
  await s.run({ entrant: (call) => ({ ...lower(call), hypothesis: `--amend $(touch ${marker})\n\u001b[31m#two\0` }) });
  expect(s.merges()).toEqual([`Iteration 1: --amend $(touch ${marker}) #two (score: 300 → 290)`]);
  expect(existsSync(marker)).toBe(false);
});

test("the goal's phases follow the sub-scores", async () => {
  const files = {
    'bench.sh':
      'read a <a.txt; read b <b.txt; echo "{\\"primary\\": $((a + b)), \\"sub_scores\\": {\\"a\\": $a, \\"b\\": $b}}"\n',
  };
  const s = await scenario({ files, settings: { workflow: 'lean', number_of_agents: 1 } });
  const goal = join(s.root, 'config/goal.md');
  writeFileSync(
    goal,
    `${read(goal)}\n## Phases\n\n| Phase | Targets |\n|---|---|\n| one | a <= 90 |\n| two | b < 50 |\n`,
  );
  expect(await s.run({ entrant: lower })).toMatchObject({ current_phase: 'two' });
  expect(s.calls()[0].prompt).toContain('current phase of that goal is: one');
  expect(s.json('tracking/events.json')).toMatchObject([
    { event_type: 'phase_transition', details: { old_value: 'one', new_value: 'two' } },
  ]);
});

test('auto_push sends each merge, and a failed push only warns', async () => {
  const remote = tempFolder();
  const s = await scenario({
    settings: { workflow: 'lean', number_of_agents: 1, auto_push: true, current_repo_url: remote },
  });
  expect(await s.run({ entrant: lower })).toMatchObject({ status: 'paused', best_score: 290 });
  expect(s.warnings()).toContain('Could not push');
  expect(readdirSync(remote)).toEqual([]);
  git(remote, 'init', '-q', '--bare');
  await s.run({ entrant: lower });
  expect(git(remote, 'for-each-ref', '--format=%(refname) %(objectname)')).toBe(
    `refs/heads/${BRANCH} ${git(s.repo, 'rev-parse', BRANCH)}`,
  );
});
