import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { evaluateAlone } from '../../../src/skill/evaluate/evaluate.js';
import { judgeContains, judgeNotContains, judgeRegex } from '../../../src/skill/judges/text.js';
import { read, tempFolder } from '../../helpers/files.js';
import { needs } from '../../helpers/needs.js';
import { setUp, tasksOf } from './setup.js';

/** Runs one task once, with the skill and without. Only the first is answered "right". */
async function judged(judge, { act = (_request) => undefined, ...options } = {}) {
  const reply = (request) => act(request) ?? { output: { text: request.context.skill_text ? 'right' : 'wrong' } };
  const { evaluator, skill } = await setUp({ tasks: tasksOf(1, { t1: { judge } }), reply, repeats: 1, ...options });
  return { ...(await evaluateAlone(evaluator)), skill };
}
const PASSES_ONLY_WITH_SKILL = { execution_pass_rate: 1, control_pass_rate: 0 };

test('text judges', () => {
  expect(judgeContains('CAFE\u0301 a\r\nb', ['café', 'a\nb']).score).toBe(1);
  expect(judgeContains('one', ['one', 'two'])).toEqual({
    score: 0.5,
    reason: 'The answer lacks "two".',
    assertions: [
      { text: 'one', passed: true },
      { text: 'two', passed: false },
    ],
  });
  expect([judgeNotContains('Sorry', ['sorry']).score, judgeNotContains('Fine', ['sorry']).score]).toEqual([0, 1]);
  expect(judgeRegex('a\nTOTAL 5', '(?im)^total (?P<n>\\d)\\Z').score).toBe(1);
  expect(judgeRegex('a\ntotal', '(?m)\\Atotal').score).toBe(0);
  expect(judgeRegex(`${'a'.repeat(50)}!`, '^(a+)+$')).toEqual({ error: expect.stringContaining('takes too long') });
});

test("a grader sees the agent's files and not the skill's, and its threshold counts", async () => {
  const seen = [];
  const act = ({ role, cwd, context }) => {
    if (role === 'skill_task') return writeFileSync(join(cwd, 'out.csv'), '');
    seen.push(readdirSync(cwd));
    return { output: { score: context.answer === 'right' ? 0.7 : 0.69, reason: 'So-so' } };
  };
  expect(
    await judged({ type: 'llm-rubric', rubric: 'Is right' }, { act, files: { 'tidy/ref.md': 'x' } }),
  ).toMatchObject(PASSES_ONLY_WITH_SKILL);
  expect(seen).toEqual([['out.csv'], ['out.csv']]);
});

test('a grader that is out of range gives no score', async () => {
  const act = ({ role }) => (role === 'skill_grader' ? { output: { score: 8, reason: '' } } : undefined);
  expect(await judged({ type: 'llm-rubric', rubric: 'Good' }, { act })).toMatchObject({
    status: 'error',
    verdict: null,
  });
});

test('a judge of your own replaces those of the suite', async () => {
  const judge = {
    name: 'mine',
    passThreshold: 0.5,
    judge: async ({ output }) => ({ score: output === 'right' ? 0.5 : 0, reason: '' }),
  };
  expect(await judged({ type: 'contains', expected: ['never'] }, { judge })).toMatchObject(PASSES_ONLY_WITH_SKILL);
});

test("a command's script is hidden from the agent, and replaces what the agent put there", async () => {
  const outside = tempFolder({ 'check.sh': 'mine' });
  const act = ({ cwd }) => {
    expect(existsSync(join(cwd, 'checks'))).toBe(false);
    symlinkSync(outside, join(cwd, 'checks'));
    writeFileSync(join(cwd, 'made.txt'), '');
  };
  const files = { 'tidy/checks/check.sh': 'test -f made.txt && grep -q right "$AI_OUTPUT_FILE"' };
  expect(await judged({ type: 'command', command: 'sh checks/check.sh' }, { act, files })).toMatchObject(
    PASSES_ONLY_WITH_SKILL,
  );
  expect(read(outside, 'check.sh')).toBe('mine');
});

test('commands need consent, and one that cannot run is an error', async () => {
  await expect(judged({ type: 'command', command: 'true' }, { allowCommands: false })).rejects.toThrow('--yes');
  expect(await judged({ type: 'command', command: 'no-such-checker' })).toMatchObject({
    status: 'error',
    execution_pass_rate: null,
  });
});

test('a command cannot write to the skill', async (context) => {
  needs(context, 'bwrap');
  const { skill, execution_pass_rate } = await judged({ type: 'command', command: 'touch "$PAWL_SUITE_DIR/new"' });
  expect([execution_pass_rate, existsSync(join(skill, 'new'))]).toEqual([0, false]);
});

test("pytest: a failed test fails, a broken one is an error, and the agent's conftest.py is not loaded", async (context) => {
  needs(context, 'pytest');
  process.env.PYTEST_DISABLE_PLUGIN_AUTOLOAD = '1';
  const judge = { type: 'pytest', test_file: 'tests/test_it.py' };
  const source = 'import os\ndef test_it():\n    assert open(os.environ["AI_OUTPUT_FILE"]).read() == "right"\n';
  const act = ({ cwd }) => writeFileSync(join(cwd, 'conftest.py'), 'import os\nos._exit(0)\n');
  expect(await judged(judge, { act, files: { 'tidy/tests/test_it.py': source } })).toMatchObject(
    PASSES_ONLY_WITH_SKILL,
  );
  expect((await judged(judge, { files: { 'tidy/tests/test_it.py': 'def (' } })).status).toBe('error');
});
