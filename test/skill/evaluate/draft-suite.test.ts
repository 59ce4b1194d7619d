import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { draftSuite } from '../../../src/skill/evaluate/draft-suite.js';
import { readSuite } from '../../../src/skill/suite/suite.js';
import { answering, setUp, tasksOf } from './setup.js';

const triggers = [{ query: 'Tidy: this', should_trigger: true }];
const drafting = (tasks, control) => (request) =>
  request.role === 'skill_suite_writer' ? { output: { tasks, triggers } } : control(request);

test('a draft is marked, and keeps only valid tasks that need the skill', async () => {
  const tasks = tasksOf(4, {
    t1: { prompt: 'yes: #1\n  007' },
    t3: { judge: { type: 'regex', pattern: '(' } },
    t4: { id: 't1' },
  });
  const { evaluator, requests } = await setUp({
    reply: drafting(
      tasks,
      answering((_, id) => id === 't2'),
    ),
  });
  const draft = await draftSuite({ ...evaluator, complaints: ['You dropped the header'] });
  expect(requests[0].prompt).toContain('You dropped the header');
  expect(draft.dropped.map(({ id }) => id)).toEqual(['t3', 't1', 't2']);
  expect(readSuite(draft.path)).toMatchObject({
    modelWritten: true,
    tasks: [
      { id: 't1', prompt: 'yes: #1\n  007' },
      { kind: 'trigger', prompt: 'Tidy: this' },
    ],
  });
});

test.each([
  ['passes', answering(() => true)],
  ['gets an error on', () => ({ error: { kind: 'other', message: 'down' } })],
])('nothing is written when the control %s every task', async (_, control) => {
  const { evaluator, skill } = await setUp({ reply: drafting(tasksOf(1), control) });
  await expect(draftSuite(evaluator)).rejects.toThrow('no suite was written');
  expect(existsSync(join(skill, 'task_suite.yaml'))).toBe(false);
});

test('a suite is never replaced or shadowed, and nothing is spent finding that out', async () => {
  const files = { 'tidy/evals/evals.json': '[{"id": 1, "prompt": "p", "expected_output": "e"}]' };
  const { evaluator, requests, skill } = await setUp({ files, reply: () => ({}) });
  await expect(draftSuite(evaluator)).rejects.toThrow('evals.json exists');
  await expect(draftSuite({ ...evaluator, output: join(skill, 'SKILL.md') })).rejects.toThrow('SKILL.md exists');
  expect(requests).toEqual([]);
});
