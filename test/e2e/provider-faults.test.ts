// What a provider's outages, limits and prices do to whole commands, in both loops.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { APIS } from '../agents/helpers/apis.js';
import { connect, done } from '../agents/helpers/back-end-cases.js';
import { initFor, liveCheck } from '../agents/helpers/doctor-case.js';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';
import { commandAgent, scenario } from '../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1, audit_above: null };
const WEEKLY = { kind: 'rate_limit', message: 'You have hit your weekly limit.', retry_after_s: 3 * 86_400 };
const LOCAL = APIS.find(({ spec }) => spec.startsWith('openai-compatible'));

describe('the repo loop', () => {
  test('waits out an outage in mid-edit, and loses neither the round nor the edit', async () => {
    const s = await scenario({ settings: LEAN });
    let tries = 0;
    const outage = { kind: 'outage', message: 'Service Unavailable', retry_after_s: 0.01 };
    const entrant = ({ add }) => ({ ...add('a.txt', -1), error: ++tries <= 6 ? outage : undefined });
    expect(await s.run({ entrant })).toMatchObject({ iterations: 1, best_score: 293 });
  });

  test('stops at a limit that outlasts the run, says when to come back, and resumes with the edit', async () => {
    const s = await scenario({ settings: LEAN });
    const stopped = await s.run({ entrant: ({ write }) => ({ ...write('a.txt', 50), error: WEEKLY }) });
    expect(stopped).toMatchObject({ status: 'budget_exhausted', iterations: 0 });
    expect(JSON.stringify(stopped)).toMatch(/weekly limit.*again after \w{3}, \w{3} \d+, \d{4}.*in 72 h/);
    expect(s.calls('entrant')).toHaveLength(1);
    expect(await s.run({ entrant: ({ add }) => add('a.txt', -1) })).toMatchObject({ iterations: 1, best_score: 249 });
  });

  test('ends with the message of an agent that never works', async () => {
    const s = await scenario({ agent: 'command:echo unknown option >&2; exit 2', settings: LEAN });
    const run = await pawl(['run'], { cwd: s.repo });
    expect(run).toMatchObject({ code: 1, stderr: expect.stringMatching(/never answered.*unknown option/s) });
    expect((await pawl(['status', '--json'], { cwd: s.repo })).json()).toMatchObject({
      status: 'error',
      iterations: 1,
    });
  });

  test.each([
    ['has left an edit', ({ add }) => ({ ...add('a.txt', 1), error: { kind: 'timeout', message: 'Too slow.' } })],
    ['has answered once', ({ round }) => (round > 1 ? { error: { kind: 'other', message: 'Crash.' } } : {})],
  ])('goes on with a failing agent that %s', async (_, entrant) => {
    const s = await scenario({ settings: LEAN });
    expect(await s.run({ entrant }, { rounds: 2 })).toMatchObject({ iterations: 2 });
  });

  test('holds the cap for a model with no known price, and shows the cost as an estimate', async () => {
    const s = await scenario({ settings: { ...LEAN, max_cost_usd: 20 } });
    const usage = { input_tokens: 1_000_000, output_tokens: 0 };
    expect(await s.run({ usage }, { rounds: 5 })).toMatchObject({
      status: 'budget_exhausted',
      spending: { calls: 1, cost_usd: 15, estimated_calls: 1 },
    });
    expect((await pawl(['status'], { cwd: s.repo })).stdout).toContain('$15.00 (a high estimate)');
  });
});

describe('doctor --live', () => {
  test('says at init that a local model is free, and makes no call without consent', async () => {
    const model = await connect(LOCAL, () => done);
    const { init, run } = await initFor(LOCAL);
    expect(init.stderr.replace(/\s+/g, ' ')).toMatch(/qwen3:8b as free.*`prices`/);
    expect(await run('doctor', '--live')).toMatchObject({ code: 1, stderr: expect.stringContaining('--yes') });
    expect(model.turns).toEqual([]);
  });

  test.each([
    ['only claims to have worked', () => done, /changed no file.*did not run the guard/s],
    [
      'cannot pass the guard',
      ({ results }) => (results.length ? done : LOCAL.shell('rm cost.txt; sh .pawl/guard')),
      /guard exited with code 1.*cost\.txt/s,
    ],
    ['has a wrong key', () => ({ status: 401, message: 'Incorrect API key' }), /could not log in.*Incorrect API key/s],
    ['is at its limit', () => LOCAL.longLimit(86_400), /provider's limit/],
  ])('fails for an agent that %s', async (_, script, message) => {
    await connect(LOCAL, script);
    const { run } = await initFor(LOCAL);
    expect(await liveCheck(run)).toMatchObject({ code: 1, status: 'failed', message: expect.stringMatching(message) });
  });
});

describe('skill commands', () => {
  const SKILL = '---\nname: tidy\ndescription: Tidies tables. Use for CSV files.\n---\n\n# Tidy\n\nKeep the header.\n';
  const task = (id) => `  - {id: ${id}, prompt: Tidy ${id}, judge: {type: contains, expected: ISO}}\n`;
  const candidate = {
    id: 'C001',
    title: 'Dates',
    category: 'docs',
    dimension: 'accuracy',
    strategy: 'dates',
    rationale: 'Dates are wrong.',
    target_path: 'SKILL.md',
    execution_plan: { action: 'append', content: '## Dates\n\nUse ISO.' },
  };
  const draft = { tasks: [{ id: 'dates', prompt: 'Tidy', judge: { type: 'contains', expected: ['ISO'] } }] };

  /** Its agent meets the weekly limit after `answers` calls, until the limit is lifted. */
  function project(answers = Number.POSITIVE_INFINITY) {
    const agent = commandAgent(`(() => {
      const log = folder + '/calls.jsonl';
      const isLimited = () => !fs.existsSync(folder + '/lifted') && fs.readFileSync(log, 'utf8').split('\\n').length > ${answers + 1};
      const role = (reply) => (call) => (isLimited() ? { error: ${JSON.stringify(WEEKLY)} } : reply(call));
      return {
        usage: { input_tokens: 1_000_000, output_tokens: 0, cost_usd: process.env.NO_COST ? undefined : 0.001 },
        skill_task: role(({ skill_text }) => ({ text: skill_text?.includes('ISO') ? 'ISO' : '?' })),
        skill_proposer: role(() => ({ candidates: [${JSON.stringify(candidate)}] })),
        skill_reviewer: role(() => ({ score: 8, reason: 'Good.' })),
        skill_suite_writer: role(() => (${JSON.stringify(draft)})),
      };
    })()`);
    const cwd = tempFolder({
      'tidy/SKILL.md': SKILL,
      'tidy/task_suite.yaml': `tasks:\n${task('a')}${task('b')}`,
      'other/SKILL.md': SKILL.replace('name: tidy', 'name: other'),
      'candidates.json': JSON.stringify({ run_id: 'r', target: { path: 'tidy' }, candidates: [candidate] }),
    });
    const skill = (args, env) => pawl(['skill', ...args, '--agent', agent.spec], { cwd, env });
    return { cwd, agent, skill, lift: () => writeFileSync(join(agent.folder, 'lifted'), '') };
  }

  test.each([
    ['improve', 'tidy', '--max-iterations', '1'],
    ['evaluate', '--standalone', '--skill-path', 'tidy', '--parallel', '1'],
    ['suite', 'other', '--parallel', '1'],
    ['propose', '--target', '.'],
  ])('%s stops at once at a distant limit, and later pays for no reply twice', async (...args) => {
    const unlimited = project();
    expect((await unlimited.skill(args)).code).toBe(0);
    const { skill, agent, lift } = project(1);
    const stopped = await skill(args);
    expect(stopped.code).toBe(1);
    expect((stopped.stdout + stopped.stderr).replace(/\s+/g, ' ')).toMatch(/weekly limit.*again after .*in 72 h/);
    const refused = agent.calls().length - 1;
    lift();
    expect((await skill(args)).code).toBe(0);
    expect(agent.calls().length - refused).toBe(unlimited.agent.calls().length);
  });

  test('score --panel writes no ranking at a limit, and resumes', async () => {
    const { skill, cwd, lift } = project(0);
    const args = ['score', '--input', 'candidates.json', '--panel', '--output', 'ranking.json'];
    expect(await skill(args)).toMatchObject({ code: 1, stderr: expect.stringContaining('weekly limit') });
    expect(existsSync(join(cwd, 'ranking.json'))).toBe(false);
    lift();
    expect(await skill(args)).toMatchObject({ code: 0, stderr: expect.stringContaining('Carrying on') });
    expect(readJson(cwd, 'ranking.json').scored_candidates[0].panel.label).toBe('CONSENSUS');
  });

  const evaluate = ['evaluate', '--standalone', '--skill-path', 'tidy', '--max-cost', '0.01'];

  test('the cap holds with no prices', async () => {
    const { skill, agent, cwd } = project();
    const run = await skill(evaluate, { NO_COST: '1' });
    expect(run).toMatchObject({ code: 1, stderr: expect.stringContaining('$15.00 (a high estimate)') });
    expect(agent.calls()).toHaveLength(1);
    expect(read(cwd, 'tidy/SKILL.md')).toBe(SKILL);
  });

  test.each(['in line', 'in a file'])('--prices %s outranks the estimate', async (where) => {
    const { skill, agent, cwd } = project();
    const json = JSON.stringify({ [agent.spec]: { input: 0.0001, output: 1 } });
    writeFileSync(join(cwd, 'prices.json'), `\uFEFF${json}\r\n`);
    const run = await skill([...evaluate, '--prices', where === 'in line' ? json : 'prices.json'], { NO_COST: '1' });
    expect(run.code, run.stderr).toBe(0);
    expect(readJson(run.stdout.trim()).evaluation.cost_usd).toBeCloseTo(0.0001 * agent.calls().length, 8);
  });

  test('--prices that do not fit are refused before any call', async () => {
    const { skill, agent } = project();
    const run = await skill([...evaluate, '--prices', '{"m": {"input": "2"}}']);
    expect(run).toMatchObject({ code: 2, stderr: expect.stringContaining('Write it like') });
    expect(agent.calls()).toEqual([]);
  });
});
