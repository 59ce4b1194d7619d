// Edits that must not count as proven.
import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { openAgentSession } from '../../../src/skill/agent-session.js';
import { evaluateAlone } from '../../../src/skill/evaluate/evaluate.js';
import { deriveSeed, seededRandom } from '../../../src/stats/random.js';
import { answering, SKILL, setUp, tasksOf } from './setup.js';

const EDITED = `${SKILL}\nA further line.\n`;
const crash = { error: { kind: 'other', message: 'exited 9' } };
const text = (words) => ({ output: { text: words } });
const isEdited = ({ context }) => context.skill_text === EDITED;

describe('partial credit', () => {
  const FIELDS = 'title date owner risks budget status summary next approver deadline'.split(' ');
  const tasks = [1, 2, 3].map((id) => ({
    id,
    prompt: `Report ${id}`,
    assertions: FIELDS.map((field) => `Has ${field}`),
  }));
  const files = { 'tidy/evals/evals.json': JSON.stringify({ evals: tasks }) };
  const grade = ({ answer }, withList) => {
    const assertions = FIELDS.map((field, index) => ({ number: index + 1, passed: answer.includes(field) }));
    const score = assertions.filter(({ passed }) => passed).length / FIELDS.length;
    return { output: { score, reason: 'Counted.', assertions: withList ? assertions : undefined } };
  };
  const setUpWith = (answer, withList = true) =>
    setUp({
      files,
      reply: (request) =>
        request.role === 'skill_grader' ? grade(request.context, withList) : text(answer(request).join()),
    });

  test.each([true, false])(
    'dropping two of ten fields is a loss, though every trial passes (list: %s)',
    async (withList) => {
      const { edit } = await setUpWith((request) => FIELDS.slice(0, isEdited(request) ? 8 : 10), withList);
      const evaluation = await edit(EDITED);
      expect(evaluation).toMatchObject({
        verdict: 'fail',
        execution_pass_rate: 1,
        execution_score: expect.closeTo(0.8),
      });
    },
  );

  test('gaining two fields does not excuse losing one that always held', async () => {
    const { edit } = await setUpWith((request) => (isEdited(request) ? FIELDS.slice(1) : FIELDS.slice(0, 8)));
    expect(await edit(EDITED)).toMatchObject({ verdict: 'fail', reason: expect.stringContaining('"Has title"') });
  });

  test('an assertion that one task loses is lost, though other tasks gain it', async () => {
    const hasTitle = (request) => (request.context.task_id === '1') !== isEdited(request);
    const { edit } = await setUpWith((request) => (hasTitle(request) ? FIELDS.slice(0, 9) : FIELDS.slice(1)));
    expect(await edit(EDITED)).toMatchObject({ verdict: 'fail', reason: expect.stringContaining('"Has title"') });
  });

  test('a higher score is a gain, though the pass rate stays', async () => {
    const { edit } = await setUpWith((request) => FIELDS.slice(0, isEdited(request) ? 9 : 8));
    expect(await edit(EDITED)).toMatchObject({ verdict: 'pass', delta: 0 });
  });
});

describe('crashes', () => {
  test.each([1, 2, 3])(
    'turning wrong answers into crashes is no gain, and gets no second try (seed %i)',
    async (seed) => {
      const random = seededRandom(deriveSeed('crashes', seed));
      const reply = (request) => (random() < 0.68 ? text('right') : isEdited(request) ? crash : text('no'));
      const { edit, requests } = await setUp({ tasks: tasksOf(6), reply, repeats: 3, parallel: 1 });
      expect((await edit(EDITED)).verdict).toMatch(/fail|inconclusive/);
      expect(requests.some(({ prompt }) => prompt.includes('Second try'))).toBe(false);
    },
  );

  test.each(['other', 'timeout'])('an edit under which every call fails (%s) is a loss', async (kind) => {
    const reply = (request) => (isEdited(request) ? { error: { kind, message: 'No.' } } : text('right'));
    const { edit } = await setUp({ tasks: tasksOf(8), reply });
    await edit(`${SKILL}\nAnother edit, which leaves a baseline.\n`);
    const evaluation = await edit(EDITED);
    expect(evaluation).toMatchObject({ verdict: 'fail', execution_pass_rate: 0 });
    expect(evaluation.tasks[0].execution.crashes).toBe(evaluation.tasks[0].execution.trials);
  });

  test('an agent that broke after the baseline ran is not held against the edit', async () => {
    let isBroken = false;
    const { edit } = await setUp({ tasks: tasksOf(8), reply: () => (isBroken ? crash : text('right')), repeats: 3 });
    await edit(`${SKILL}\nAnother edit, which leaves a baseline.\n`);
    isBroken = true;
    expect(await edit(EDITED)).toMatchObject({ status: 'error', verdict: null });
    isBroken = false;
    expect(await edit(EDITED)).toMatchObject({ verdict: 'inconclusive', execution_pass_rate: 1 });
  });

  test('there is no verdict if the unedited text mostly crashes', async () => {
    const reply = (request) => (isEdited(request) || request.context.task_id === 't1' ? text('right') : crash);
    const { edit } = await setUp({ tasks: tasksOf(4), reply });
    expect(await edit(EDITED)).toMatchObject({ verdict: null, reason: expect.stringContaining('unedited text') });
  });

  test('an answer in prose is an answer', async () => {
    const { evaluator } = await setUp({ tasks: tasksOf(1), reply: () => ({ output: 'That is right.' }) });
    expect((await evaluateAlone(evaluator)).verdict).toBe('pass');
  });
});

describe('trials from an earlier command', () => {
  const ofBaseline = (requests) => requests.filter(({ context }) => context.skill_text === SKILL).length;

  test('are used once a fresh sample agrees with them', async () => {
    const { edit, requests, nextCommand } = await setUp({
      tasks: tasksOf(6),
      reply: answering((skill) => skill.includes('MAGIC')),
    });
    await edit(`${SKILL}MAGIC\n`);
    await nextCommand();
    expect((await edit(`${SKILL}More MAGIC\n`)).verdict).toBe('pass');
    expect(ofBaseline(requests)).toBe(6);
    await nextCommand();
    expect(await edit(`${SKILL}More MAGIC\n`)).toMatchObject({ verdict: 'pass', calls: 6 });
  });

  test('prove nothing after the model has changed', async () => {
    let isBetter = false;
    const { edit, evaluator, nextCommand } = await setUp({
      tasks: tasksOf(6),
      reply: answering(() => isBetter),
      repeats: 3,
    });
    await edit(`${SKILL}Something else.\n`);
    await evaluateAlone(evaluator);
    isBetter = true;
    await nextCommand();
    expect(await edit(EDITED)).toMatchObject({ verdict: 'inconclusive', baseline_pass_rate: 1 });
    await nextCommand();
    expect((await evaluateAlone(evaluator)).verdict).toBe('pass');
  });

  test('include those of the same run from before a long pause', async () => {
    let isBetter = false;
    const { edit, evaluator, top } = await setUp({ tasks: tasksOf(6), reply: answering(() => isBetter), repeats: 3 });
    await edit(`${SKILL}Something else.\n`);
    isBetter = true;
    const folder = join(top, '.state/run');
    utimesSync(join(folder, 'calls/ledger.jsonl'), 1, 1);
    const agent = evaluator.session.agentOf('skill_task');
    evaluator.session = await openAgentSession({ agent, folder, maxCostUsd: 25, maxCalls: 1000, onEvent() {} });
    expect(await edit(EDITED)).toMatchObject({ verdict: 'inconclusive', baseline_pass_rate: 1 });
  });

  test('prove nothing after a change that the sample misses', async () => {
    let isBetter = false;
    let unlucky = 1;
    const reply = answering((_, id) => id === 't1' && isBetter && unlucky-- <= 0);
    const { edit, nextCommand } = await setUp({ tasks: tasksOf(4), reply, repeats: 9 });
    await edit(`${SKILL}Something else.\n`);
    isBetter = true;
    await nextCommand();
    expect(await edit(EDITED)).toMatchObject({ verdict: 'inconclusive', baseline_pass_rate: 0.25 });
  });
});
