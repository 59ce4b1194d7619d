import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import {
  defaultSuitePath,
  findSuite,
  hiddenPaths,
  isAmong,
  loadSuite,
  protectedPaths,
  readSuite,
} from '../../../src/skill/suite/suite.js';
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
      judge: { expected_output: 'A table', assertions: [{ text: 'Has a header' }], pass_threshold: 0.7 },
    },
    { id: '2', judge: { assertions: [{ type: 'llm-rubric', rubric: 'Is short' }] } },
    { kind: 'trigger', prompt: 'Tidy this', shouldTrigger: true },
  ]);
  expect(loadSuite(tempFolder())).toBeUndefined();
});

test('notes still load, and those that may be requirements are named', () => {
  const notes = { comment: 'x', order: 1, assertions: ['Is short'], must_not: 'Swear' };
  const { tasks, warnings } = suiteOf(stringify({ setup: 'make', tasks: tasksOf(5, { t1: notes, t2: notes }) }));
  expect(tasks[0]).toMatchObject({ judge: { type: 'contains' } });
  expect(warnings.map((line) => line.replace(/^.*yaml/, ''))).toEqual([
    ': the field setup is not used.',
    ...['order', 'assertions', 'must_not'].map((key) => `, task "t1", task "t2": the field ${key} is not used.`),
  ]);
});

test('a task may name a folder and a commit to work in', () => {
  const tasks = tasksOf(3, { t1: { folder: 'app' }, t2: { commit: 'v1.0' } });
  const skill = tempFolder({ 'evals/task_suite.yaml': stringify({ tasks }), 'evals/app/a.txt': '' });
  const workspaces = loadSuite(skill).tasks.map((task) => task.kind === 'work' && task.workspace);
  expect(workspaces).toEqual([{ folder: join(skill, 'evals/app') }, { commit: 'v1.0' }, undefined]);
  const wrong = { t1: { folder: 'gone' }, t2: { commit: '--all' }, t3: { folder: 'task_suite.yaml' } };
  for (const fault of ['"t1", folder: gone does not exist', '"t2", commit: found "--all"', 'task_suite.yaml is a file'])
    expect(() => suiteOf(stringify({ tasks: tasksOf(3, wrong) }))).toThrow(fault);
});

test('a broken assertion is refused with its place', () => {
  const tasks = [{ id: 'a', prompt: 'Go', assertions: ['Fine', { type: 'regex', pattern: 'a', wieght: 2 }] }];
  expect(() => suiteOf(stringify({ tasks }))).toThrow('task "a", assertions.1: unknown field wieght');
});

test('an instruction file has its own suite, or else one of the usual names', () => {
  const suite = (id) => stringify({ tasks: tasksOf(1, { t1: { id, folder: '.' } }) });
  const top = tempFolder({
    'reviewer.md': 'Review.',
    'AGENTS.md': 'Build.',
    'reviewer.task_suite.yaml': suite('own'),
    'tests/task_suite.yaml': suite('usual'),
  });
  const [reviewer, agents] = [join(top, 'reviewer.md'), join(top, 'AGENTS.md')];
  expect([reviewer, agents].map((file) => loadSuite(file).tasks[0].id)).toEqual(['own', 'usual']);
  expect([agents, top].map(defaultSuitePath)).toEqual([
    join(top, 'AGENTS.task_suite.yaml'),
    join(top, 'task_suite.yaml'),
  ]);
  expect(isAmong(hiddenPaths(agents), join(top, 'reviewer.task_suite.yaml'))).toBe(true);
  expect(isAmong(protectedPaths(reviewer, loadSuite(reviewer)), reviewer)).toBe(false);
});

test("a judge's files are all protected, and hidden unless they are part of the skill", () => {
  const own = ['scripts/unnamed.py', 'tools/named.py', 'tools/beside.py', 'lint.sh'];
  const kept = ['checks/check.py', 'other/named.py', 'scripts/test_it.py', 'evals/named.py', 'answers.txt'];
  const command = [...own, ...kept].map((name) => `cat ${name}`).join(' && ');
  const skill = tempFolder({
    ...Object.fromEntries([...own, ...kept].map((name) => [name, ''])),
    'SKILL.md': 'Run `tools/named.py`, check the answers, and read [more](ref/more.md).',
    'ref/more.md': 'Run {baseDir}/lint.sh.',
    'task_suite.yaml': stringify({ tasks: tasksOf(1, { t1: { judge: { type: 'command', command } } }) }),
  });
  const among = (paths) => [...own, ...kept].filter((name) => isAmong(paths, join(skill, name)));
  expect(among(hiddenPaths(skill, loadSuite(skill)))).toEqual(kept);
  expect(among(protectedPaths(skill, loadSuite(skill)))).toEqual([...own, ...kept]);
});
