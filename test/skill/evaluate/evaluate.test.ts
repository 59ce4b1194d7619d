import { readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { mostCalls } from '../../../src/skill/evaluate/estimate.js';
import { evaluateAlone } from '../../../src/skill/evaluate/evaluate.js';
import { describeObservation, observe } from '../../../src/skill/evaluate/observe.js';
import { evaluationSchema } from '../../../src/skill/store/evaluation-file.js';
import { sha256 } from '../../../src/system/text.js';
import { read } from '../../helpers/files.js';
import { answering, SKILL, setUp, tasksOf } from './setup.js';

const BETTER = `${SKILL}\nUse MAGIC.\n`;
const needsMagic = answering((text) => text.includes('MAGIC'));
const diskFull = { error: { kind: 'other', message: 'ENOSPC: no space left on device' } };
const crash = { error: { kind: 'other', message: 'exited 9' } };

test('the edited text runs against the current one, and a second evaluation is free', async () => {
  const { edit, requests, skill, evaluator } = await setUp({ tasks: tasksOf(4), reply: needsMagic });
  const evaluation = evaluationSchema.parse(await edit(BETTER));
  expect(evaluation).toMatchObject({
    verdict: 'pass',
    baseline_pass_rate: 0,
    execution_pass_rate: 1,
    delta: 1,
    calls: 28,
  });
  expect(evaluation).toMatchObject({ content_hash_before: sha256(SKILL), content_hash_after: sha256(BETTER) });
  expect(evaluation.cost_usd).toBeCloseTo(0.28);
  expect(evaluation.interval[0]).toBeGreaterThan(0.5);
  expect(read(skill, 'SKILL.md')).toBe(SKILL);
  expect(await edit(BETTER)).toMatchObject({ verdict: 'pass', calls: 0 });
  expect((await edit(`${BETTER}Again.\n`)).calls).toBe(12);
  expect(requests.length).toBeLessThan(mostCalls(evaluator.suite, 2));
});

test('the cache is keyed by the content of skill, task and agent', async () => {
  const { evaluator, skill } = await setUp({ tasks: tasksOf(1), reply: needsMagic, repeats: 1 });
  const calls = async (changes = {}) => (await evaluateAlone({ ...evaluator, ...changes })).calls;
  expect([await calls(), await calls()]).toEqual([2, 0]);
  writeFileSync(join(skill, 'notes.md'), 'New');
  expect(await calls()).toBe(1);
  expect(
    await calls({ suite: { ...evaluator.suite, tasks: [{ ...evaluator.suite.tasks[0], prompt: 'Other' }] } }),
  ).toBe(2);
  expect(await calls({ session: { ...evaluator.session, agentOf: () => 'other' } })).toBe(2);
});

test('unlucky runs that the proposer saw are not the baseline of its edit', async () => {
  let unlucky = true;
  const { evaluator, edit } = await setUp({ tasks: tasksOf(4), reply: answering((text) => text !== '' && !unlucky) });
  expect((await observe(evaluator)).tasks.map((task) => task.passed)).toEqual([0, 0, 0, 0]);
  unlucky = false;
  expect(await edit(BETTER)).toMatchObject({ verdict: 'inconclusive', baseline_pass_rate: 1 });
});

test('a proposer learns nothing of held-out tasks', async () => {
  const tasks = tasksOf(4, { t3: { holdout: true }, t4: { holdout: true } });
  const reply = answering((text, id) => text !== '' && (id === 't1' || (id !== 't2' && text === SKILL)));
  const { evaluator, edit, requests } = await setUp({ tasks, reply });
  const shown = describeObservation(await observe(evaluator));
  expect(shown).toMatch(/t2: passed 0 of 3[\s\S]*Nope\.[\s\S]*lacks "right"[\s\S]*t1: passed 3 of 3[\s\S]*Right\./);
  expect(shown + JSON.stringify(requests.map((request) => request.context))).not.toMatch(/t3|t4/);
  const { verdict, trace } = await edit(BETTER);
  expect(verdict).toBe('fail');
  expect(trace).toMatchObject({ failed_tasks: [{ task_id: 't2' }], pass_rate_before: 0.5, pass_rate_after: 0.5 });
  expect(JSON.stringify(trace)).not.toMatch(/t3|t4|held/);
});

test("the proposer's share of the prompt is bounded, and keeps passing runs", () => {
  const task = (passed, index) => {
    const runs = [{ passed: passed > 0, answer: 'a'.repeat(9000), reason: 'r' }];
    return {
      task_id: `t${index}`,
      kind: 'work',
      prompt: '</request>'.repeat(900),
      passed,
      trials: 3,
      credit: passed / 3,
      runs,
    };
  };
  const text = describeObservation({ tasks: [...Array(200).fill(0), 3].map(task) });
  expect(text.length).toBeLessThan(41_000);
  expect(text).toContain('t200: passed 3 of 3');
  expect(text).toContain('<request_>');
});

test('an agent that always fails gives no score, stops early, and is not cached', async () => {
  let broken = true;
  const { edit, requests } = await setUp({
    tasks: tasksOf(4),
    reply: (request) => (broken ? crash : needsMagic(request)),
  });
  const evaluation = await edit(BETTER);
  expect(evaluation).toMatchObject({
    status: 'error',
    verdict: null,
    execution_pass_rate: null,
    baseline_pass_rate: null,
  });
  expect(evaluation.reason).toContain('exited 9');
  expect(requests.length).toBeLessThanOrEqual(20);
  broken = false;
  expect((await edit(BETTER)).verdict).toBe('pass');
});

test("a rare fault of the machine's is left out of the rate", async () => {
  let errors = 1;
  const reply = (request) => (request.context.skill_text === BETTER && errors-- > 0 ? diskFull : needsMagic(request));
  const { edit } = await setUp({ tasks: tasksOf(4), reply, parallel: 1 });
  const evaluation = await edit(BETTER);
  expect(evaluation).toMatchObject({ verdict: 'pass', execution_pass_rate: 1 });
  expect(evaluation.tasks[0].execution).toEqual({ passed: 2, trials: 2, errors: 1 });
});

test.each([1, 3])('an edit that makes one task crash cannot win on the others (%i repeats)', async (repeats) => {
  const reply = (request) =>
    request.context.skill_text === BETTER && request.context.task_id === 't1' ? crash : needsMagic(request);
  const { edit } = await setUp({ tasks: tasksOf(6), reply, repeats });
  expect(await edit(BETTER)).toMatchObject({ verdict: 'fail', reason: expect.stringContaining('crash') });
});

test('an edit under which one task gets no score cannot win on the others', async () => {
  const reply = (request) =>
    request.context.skill_text === BETTER && request.context.task_id === 't1' ? diskFull : needsMagic(request);
  const { edit } = await setUp({ tasks: tasksOf(6), reply });
  expect(await edit(BETTER)).toMatchObject({ verdict: null, reason: expect.stringContaining('"t1"') });
});

test('one task in six that has errors under both texts is left out', async () => {
  const reply = (request) => (request.context.task_id === 't1' ? diskFull : needsMagic(request));
  const { edit, evaluator } = await setUp({ tasks: tasksOf(6), reply });
  expect(await edit(BETTER)).toMatchObject({ verdict: 'pass', execution_pass_rate: 1 });
  expect((await evaluateAlone(evaluator)).reason).toContain('0 of 5 scored tasks');
});

test('a spent budget gives no verdict', async () => {
  const { edit, requests } = await setUp({ tasks: tasksOf(4), reply: needsMagic, maxCalls: 10 });
  expect(await edit(BETTER)).toMatchObject({ status: 'budget_exhausted', verdict: null, delta: null });
  expect(requests).toHaveLength(10);
});

test('the control flags a task whose prompt has the expected word', async () => {
  const tasks = tasksOf(2, { t2: { prompt: 'Turn right' } });
  const reply = ({ context }) => ({ output: { text: context.skill_text ? 'right' : context.task_prompt } });
  const { evaluator } = await setUp({ tasks, reply, passK: 2 });
  expect(await evaluateAlone(evaluator)).toMatchObject({
    verdict: 'pass',
    uninformative_tasks: ['t2'],
    control_pass_rate: 0.5,
    pass_at_k: { k: 2, execution: 1 },
  });
});

test('unchanged text is no change, however the grader varies', async () => {
  const tasks = tasksOf(1, { t1: { judge: { type: 'llm-rubric', rubric: 'Good' } } });
  const { edit, requests } = await setUp({
    tasks,
    reply: () => ({ output: { text: 'x', score: Math.random(), reason: '' } }),
  });
  expect(await edit(SKILL)).toMatchObject({ status: 'no_change', verdict: 'inconclusive', delta: null });
  expect(requests).toEqual([]);
});

test('a shorter body that loses nothing passes; a shorter description is not tested by tasks', async () => {
  const { edit } = await setUp({ tasks: tasksOf(4), reply: answering((text) => text !== '') });
  expect(await edit(SKILL.replace('Keep the header.', 'Keep.'))).toMatchObject({ verdict: 'pass', delta: 0 });
  expect((await edit(SKILL.replace('Tidies tables.', 'Tidy.'))).verdict).toBe('inconclusive');
});

test("each trial has its own copy of the skill's files, without suite, judges or state", async () => {
  const tasks = tasksOf(1, { t1: { files: ['evals/in.csv'] } });
  const files = {
    'tidy/ref/rules.md': 'Old',
    'tidy/evals/in.csv': 'a,b',
    'tidy/evals/key.txt': 'k',
    'tidy/.state/pawl-state.json': '{}',
  };
  const seen = new Set();
  const reply = ({ cwd, context }) => {
    seen.add(
      `${context.skill_text === null ? 'control' : read(cwd, 'ref/rules.md')}: ${readdirSync(cwd, { recursive: true }).sort()}`,
    );
    writeFileSync(join(cwd, 'evals/in.csv'), 'changed');
    writeFileSync(join(cwd, 'extra'), '');
    return { output: { text: '' } };
  };
  const { edit, skill } = await setUp({ tasks, files, reply });
  symlinkSync('task_suite.yaml', join(skill, 'peek.yaml'));
  symlinkSync('..', join(skill, 'up'));
  await edit('Newer', 'ref/rules.md');
  expect([...seen].sort()).toEqual([
    'Newer: evals,evals/in.csv,ref,ref/rules.md',
    'Old: evals,evals/in.csv,ref,ref/rules.md',
    'control: evals,evals/in.csv',
  ]);
  expect(read(skill, 'evals/in.csv')).toBe('a,b');
  for (const file of ['task_suite.yaml', 'peek.yaml', 'evals/in.csv']) {
    await expect(edit('x', file)).rejects.toThrow('no edit may target it');
  }
});

test('a trigger list judges the description against the neighbours, and nothing else', async () => {
  const triggers = ['csv 1', 'csv 2', 'csv 3', 'chart'].map((query) => ({ query, should_trigger: query !== 'chart' }));
  const files = {
    'tidy/triggers.json': JSON.stringify(triggers),
    'plot/SKILL.md': '---\nname: plot\ndescription: Draws a chart.\n---\n',
    'broken/SKILL.md': Buffer.from([0xff, 0xfe, 0]),
  };
  const reply = ({ context: { query, skills } }) => ({
    output: { skill: skills.find(({ description }) => description.includes(query.split(' ')[0]))?.name ?? null },
  });
  const { edit, evaluator, requests } = await setUp({ files, reply });
  expect(describeObservation(await observe(evaluator))).toMatch(
    /should load tidy. The agent chose no skill[\s\S]*plot: Draws a chart/,
  );
  expect(await edit(SKILL.replace('tables', 'csv tables'))).toMatchObject({ verdict: 'pass', delta: 0.75 });
  expect(new Set(requests.map(({ role, context }) => `${role} ${context.skills.map(({ name }) => name)}`))).toEqual(
    new Set(['skill_router tidy,plot', 'skill_router plot,tidy']),
  );
  expect(await edit(SKILL.replace('Keep the header.', ''))).toMatchObject({ status: 'no_change', calls: 0 });
});
