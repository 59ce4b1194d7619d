import { expect, test } from 'vitest';
import { read } from '../../helpers/files.js';
import { git } from '../../helpers/git.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, commandAgent, scenario } from '../../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };
const error = { kind: 'timeout', message: 'Too slow.' };

test('what a call left at its time limit is measured, with no reply to describe it', async () => {
  const agent = commandAgent('{ entrant: ({ write }) => [write("a.txt", 5), sleep(60_000)][1] }');
  const s = await scenario({ agent: agent.spec, settings: { ...LEAN, agent_timeout_s: 3, audit_above: null } });
  await s.run({}, { agent: undefined });
  expect(s.merges()).toEqual(['Iteration 1: Edit a.txt (score: 300 → 205)']);
  expect(s.history(1).winner.cut_off).toContain('time limit');
  const [first, second] = agent.calls();
  expect(first.prompt).toContain('Your time limit is 3 seconds');
  expect(first.context.time_limit_s).toBe(3);
  expect(second.prompt).toMatch(/edits are still in the working folder.*Your first try failed\. The fault/s);
});

test.each([
  ['carries on from the first', 90, 'The plan', 240],
  ['breaks what the first left, which is then kept', 0, 'earlier try left', 250],
])('a second try %s', async (_, b, summary, score) => {
  const s = await scenario({ settings: { number_of_agents: 1 } });
  await s.run({
    executor: ({ cwd, write }) => {
      if (read(cwd, 'a.txt') === '100\n') return { ...write('a.txt', 50), error };
      return { ...write('b.txt', b), summary: 'The plan is done.' };
    },
  });
  expect(s.history(1)).toMatchObject({ winner: { score, summary: expect.stringContaining(summary) }, losers: [] });
  expect(git(s.repo, 'diff', s.history(1).winner.commit, BRANCH)).toBe('');
});

test.each(['its worktree', 'what `pawl clean` saved'])('an interrupted call carries on from %s', async (where) => {
  const s = await scenario({ settings: LEAN });
  const stop = new AbortController();
  const interrupted = ({ write }) => {
    write('a.txt', 50);
    stop.abort();
    throw stop.signal.reason;
  };
  await s.run({ entrant: interrupted }, { signal: stop.signal });
  if (where.includes('clean')) await pawl(['clean'], { cwd: s.repo });
  expect(await s.run({ entrant: ({ add }) => add('a.txt', -1) })).toMatchObject({ best_score: 249 });
  expect(s.calls('entrant')[1].prompt).toContain('edits are still in the working folder');
});

test('an edit that its author withdrew is saved, and not merged', async () => {
  const s = await scenario({ settings: LEAN });
  await s.run({
    entrant: ({ cwd, write }) =>
      read(cwd, 'a.txt') === '100\n' ? { ...write('a.txt', 50), error } : void git(cwd, 'reset', '--hard'),
  });
  expect(s.verdicts(1)).toEqual(['no_change']);
  expect(git(s.repo, 'show', `${s.refs('refs/pawl/saved')[0]}:a.txt`)).toBe('50');
});

test("the first try's edit outlasts an interruption of the second", async () => {
  const s = await scenario({ settings: LEAN });
  const stop = new AbortController();
  const entrant = ({ cwd, write, add }) => {
    if (read(cwd, 'a.txt') === '100\n') return { ...write('a.txt', 50), error };
    add('b.txt', 100);
    stop.abort();
    throw stop.signal.reason;
  };
  await s.run({ entrant }, { signal: stop.signal });
  await s.run({ entrant: ({ add }) => add('b.txt', 1) });
  expect(s.merges()).toEqual(['Iteration 1: Edit a.txt (score: 300 → 250)']);
});

test('an edit is measured when the cap allows no second try', async () => {
  const s = await scenario({ settings: { ...LEAN, max_agent_calls: 1, audit_above: null } });
  expect(await s.run({ entrant: ({ add }) => ({ ...add('a.txt', -1), error }) })).toMatchObject({ best_score: 299 });
});

test('an edit that was cut off and lost is repaired, and a follow-up that never began is offered once more', async () => {
  const s = await scenario({ settings: { ...LEAN, circuit_breaker_threshold: 9 } });
  await s.run({ entrant: ({ round, write }) => ({ ...(round === 1 && write('a.txt', 150)), error }) }, { rounds: 4 });
  expect(s.calls('entrant')[2].context).toMatchObject({ job: 'repair', failure: expect.stringContaining('slow') });
  expect([1, 2].flatMap(s.verdicts)).toEqual(['regression', 'timeout']);
  expect([2, 3, 4].map((round) => s.history(round).losers[0].job)).toEqual(['repair', 'repair', 'restart']);
});

test('a tie is tried on top of the winner, and kept only if it gains there', async () => {
  const bench = 'read a <a.txt; read k <k.txt; echo $((a + 200 - (100 - a) * k))\n';
  const s = await scenario({ files: { 'k.txt': '0\n', 'bench.sh': bench }, settings: { workflow: 'lean' } });
  await s.run({
    entrant: ({ entrant, write }) => write(['k.txt', 'a.txt', 'c.txt'][entrant - 1], [9, 90, 1][entrant - 1]),
  });
  expect(s.merges()).toEqual(['Iteration 1: Idea 1.2 (score: 300 → 290)', 'Iteration 1: Idea 1.1 (score: 290 → 200)']);
  expect(s.history(1).losers[0].failure_analysis).toMatchObject({
    category: 'no_gain',
    why: expect.stringContaining("also tried on top of this round's winners"),
  });
});

test('small gains are kept together as one change, which is audited, counted and reverted once', async () => {
  const s = await scenario({ settings: { workflow: 'lean', min_gain: 10 } });
  const summary = await s.run({ entrant: ({ entrant, add }) => add(`${'abc'[entrant - 1]}.txt`, -2 - entrant) });
  expect(summary).toMatchObject({ best_score: 288, gain: 12, correctness: { changes: 1, audited: 1 } });
  expect(s.verdicts(1)).toEqual(['merged', 'merged', 'merged']);
  expect(s.merges()).toEqual(['Iteration 1: Idea 1.3 + Idea 1.2 + Idea 1.1 (score: 300 → 288)']);
  expect(s.calls('auditor').map(({ context }) => context.diff.match(/^diff /gm).length)).toEqual([3]);
  const finished = await pawl(['finish', '--yes', '--json'], { cwd: s.repo });
  expect(finished.stdout).toContain('Idea 1.3 + Idea 1.2 + Idea 1.1');
  const reverted = await pawl(['revert', '1', 'a', '--because', 'Too clever', '--yes', '--json'], { cwd: s.repo });
  expect(reverted.json()).toMatchObject({ best_score: 300, gain: 0, correctness: { changes: 0 } });
  expect(git(s.repo, 'diff', 'trunk', BRANCH)).toBe('');
  expect((await pawl(['log'], { cwd: s.repo })).stdout.match(/reverted .*\(together\)/g)).toHaveLength(3);
});

test('a call that waits for its turn is reported as waiting, and as editing only once it starts', async () => {
  const s = await scenario({ settings: { workflow: 'lean', number_of_agents: 2 } });
  await s.run();
  const steps = s.events.flatMap(({ type, plan_id, step, id }) =>
    plan_id?.endsWith('_b') ? step : type === 'call_finished' ? id : [],
  );
  expect(steps).toEqual(['waiting', 'round_1/entrant_1', 'editing', 'round_1/entrant_2', 'out']);
});
