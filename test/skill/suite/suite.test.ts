import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { findSuite, loadSuite, readSuite } from '../../../src/skill/suite/suite.js';
import { UsageError } from '../../../src/system/errors.js';
import { tempFolder } from '../../helpers/files.js';
import { tasksOf } from '../evaluate/setup.js';

const suiteOf = (content, name = 'task_suite.yaml') => readSuite(join(tempFolder({ [name]: content }), name));
const heldOut = (tasks) => suiteOf(stringify({ tasks })).tasks.flatMap((task) => (task.holdout ? task.id : []));
const PLAIN =
  'tasks:\n  - id: 1\n    prompt: |\n      Café\n      two\n    judge: {type: contains, expected: [007, 1.50, no]}\n';

test.each([
  ['plain', PLAIN],
  ['in a code fence', `\`\`\`yaml\n${PLAIN}\`\`\`\n`],
  ['a type in capitals', PLAIN.replace('contains', 'Contains')],
  ['CRLF with a BOM', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${PLAIN}`, 'utf16le')],
  ['notes and blank fields', `${PLAIN}    difficulty: hard\n    files:\n    timeout_seconds: null\n`],
])('values are read as written: %s', (_, content) => {
  expect(suiteOf(content).tasks).toMatchObject([
    { id: '1', prompt: 'Café\ntwo\n', judge: { expected: ['007', '1.50', 'no'] } },
  ]);
});

test('all faults are reported at once, each with its task and field', () => {
  const tasks = tasksOf(10, {
    t1: { prompt: undefined },
    t2: { judge: { type: 'contain' } },
    t3: { judge: { type: 'contains', expected: [] } },
    t4: { judge: { type: 'regex', pattern: '(' } },
    t5: { judge: { type: 'pytest', test_file: 'gone.py' } },
    t6: { hold_out: true },
    t7: { judge: { type: 'llm-rubric', rubric: 'x', pass_threshold: 70 } },
    t8: { files: { '../escape': 'x' } },
    t9: { id: 't10' },
  });
  const reading = () => suiteOf(stringify({ tasks: [...tasks, 'text'] }));
  expect(reading).toThrow(UsageError);
  for (const fault of [
    'task "t1", prompt: missing',
    'task "t2", judge.type: found "contain"; give contains,',
    'task "t3", judge.expected: found []',
    'task "t4", judge.pattern: Invalid regular expression',
    'task "t5", judge.test_file: gone.py does not exist',
    'task "t6": unknown field hold_out',
    'task "t7", judge.pass_threshold: found 70; give a number from 0 to 1',
    'task "t8", files: ../escape leaves',
    'task "t10", id: used twice',
    'task number 11: found "text"',
  ]) {
    expect(reading).toThrow(fault);
  }
});

test.each([
  ['', 'tasks: missing'],
  ['tasks:\n  id: a\n', 'tasks: give a list'],
  ['tasks:\n  - id: a\n    prompt: a: b\n', 'line 3'],
  ['format_version: 2\n', 'Upgrade pawl'],
])('%j is refused', (content, message) => {
  expect(() => suiteOf(content)).toThrow(message);
});

test('a third of six tasks or more are held out, in any order, unless some are marked', () => {
  expect(heldOut(tasksOf(5))).toEqual([]);
  expect(heldOut(tasksOf(12))).toHaveLength(4);
  expect(heldOut(tasksOf(12).reverse()).sort()).toEqual(heldOut(tasksOf(12)).sort());
  expect(heldOut(tasksOf(12, { t2: { holdout: 'yes' } }))).toEqual(['t2']);
  const [first] = heldOut(tasksOf(6));
  expect(heldOut(tasksOf(6, { [first]: { holdout: false } }))).not.toContain(first);
});

test("skill-creator's files are found and read together", () => {
  const evals = [
    { id: 1, prompt: 'Go', expected_output: 'A table', files: ['evals/files/a.csv'], expectations: ['Has a header'] },
    { id: 2, prompt: 'Go on', assertions: [{ text: 'Is short' }] },
  ];
  const skill = tempFolder({
    'evals/evals.json': JSON.stringify({ skill_name: 'tidy', evals }),
    'evals/files/a.csv': '',
    'evals/trigger_eval.json': '[{"query": "Tidy this", "should_trigger": true},]',
  });
  expect(findSuite(skill)).toBe(join(skill, 'evals/evals.json'));
  expect(loadSuite(skill).tasks).toMatchObject([
    {
      id: '1',
      inputs: [{ name: 'evals/files/a.csv' }],
      judge: { rubric: expect.stringMatching(/A table[\s\S]*- Has a header/) },
    },
    { id: '2', judge: { type: 'llm-rubric', rubric: expect.stringContaining('- Is short') } },
    { kind: 'trigger', prompt: 'Tidy this', shouldTrigger: true },
  ]);
  expect(loadSuite(tempFolder())).toBeUndefined();
});
