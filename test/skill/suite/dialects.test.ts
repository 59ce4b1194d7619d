import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { mostCalls } from '../../../src/skill/evaluate/estimate.js';
import { hiddenPaths, isAmong, loadSuite, runsCommands } from '../../../src/skill/suite/suite.js';
import { tempFolder } from '../../helpers/files.js';

const asFiles = (files) =>
  Object.fromEntries(
    Object.entries(files).map(([name, value]) => [name, typeof value === 'string' ? value : JSON.stringify(value)]),
  );
const load = (files) => loadSuite(tempFolder(asFiles({ 'SKILL.md': '---\nname: tidy\n---\n', ...files })));
const loadEntry = (entry) => load({ 'evals/evals.json': { evals: [{ id: 1, prompt: 'Go', ...entry }] } });
const assertionsOf = (suite) => suite.tasks[0].judge.assertions;
const outline = (suite) =>
  suite?.tasks.map((task) => (task.kind === 'work' ? task.id : `${task.shouldTrigger ? '+' : '-'}${task.prompt}`));

/** A plugin with these skills. The result loads the suite of one. */
function plugin(skills, files) {
  const own = Object.fromEntries(skills.map((name) => [`skills/${name}/SKILL.md`, `---\nname: ${name}\n---\n`]));
  const top = tempFolder(asFiles({ '.claude-plugin/plugin.json': {}, ...own, ...files }));
  return Object.assign((name) => loadSuite(join(top, 'skills', name)), { top });
}

const ENTRY = { name: 'one', prompt: 'Go', expectations: ['Is short'] };

test.each([
  ['bare', [ENTRY]],
  ['alone', ENTRY],
  ['under another key', { skill: 'tidy', test_cases: [ENTRY] }],
  ['under tasks', { tasks: [ENTRY] }],
  ['nested', { suites: [{ name: 'basics', cases: [ENTRY] }] }],
  ['with other names', [{ eval_name: 'one', question: 'Go', expected_behavior: ['Is short'] }]],
])('a list of evals is read %s', (_, value) => {
  expect(load({ 'evals/evals.json': value })).toMatchObject({
    tasks: [{ id: 'one', prompt: 'Go', judge: { assertions: [{ text: 'Is short' }], pass_threshold: 0.7 } }],
    warnings: [],
  });
});

test.each([
  [
    { name: 'pads', check: 'Pads rows' },
    { type: 'llm-rubric', text: 'Pads rows', rubric: 'Pads rows' },
  ],
  [
    { type: 'content_contains', value: 'a', description: 'Has a', weight: 2 },
    { expected: ['a'], text: 'Has a', weight: 2 },
  ],
  [
    { type: 'not-contains', phrase: 'a' },
    { type: 'not_contains', expected: ['a'] },
  ],
  [
    { type: 'not_contains_pattern', pattern: 'a|b' },
    { type: 'not_regex', pattern: 'a|b' },
  ],
  [
    { type: 'file_contains', path: 'o.csv', value: 'a' },
    { type: 'contains', file: 'o.csv' },
  ],
  [
    { type: 'file_not_exists', path: 'o.csv' },
    { type: 'file_exists', exists: false },
  ],
  [
    { type: 'tool_not_called', tool: 'Bash' },
    { type: 'tool_used', max: 0 },
  ],
  [{ type: 'contains', value: 'a', negate: true }, { rubric: '{"type":"contains","value":"a","negate":true}' }],
  [{ type: 'file_contains', value: 'a' }, { type: 'llm-rubric' }],
  [{ type: 'regex', pattern: '(' }, { type: 'llm-rubric' }],
  [
    { type: 'max_words', text: 'Short', limit: 9 },
    { text: 'Short', rubric: 'Short {"type":"max_words","limit":9}' },
  ],
])('the assertion %j', (assertion, read) => {
  expect(assertionsOf(loadEntry({ assertions: [assertion] }))).toMatchObject([read]);
});

test('every requirement is used or warned of', () => {
  const suite = loadEntry({
    expected_output: 'A table',
    must_have: ['total\\s+\\d', 'sum'],
    must_not_have: ['TODO'],
    must_include: ['A note on rounding'],
    expected_script: 'sum.py',
    max_tokens: 100,
    difficulty: 'hard',
  });
  expect(assertionsOf(suite).map(({ type, text }) => `${type} ${text}`)).toEqual([
    'regex must_have: total\\s+\\d',
    'regex must_have: sum',
    'not_contains must_not_have: TODO',
    'llm-rubric must_include: A note on rounding',
    'llm-rubric expected_script: sum.py',
  ]);
  expect(suite.warnings).toEqual(
    ['as regular expressions', 'as exact text', 'max_tokens is not used'].map((part) => expect.stringContaining(part)),
  );
  const mixed = loadEntry({ expected_output: 'A table', must_not_have: ['TODO'] });
  expect(assertionsOf(mixed).map(({ text }) => text)).toEqual(['must_not_have: TODO', 'A table']);
});

test('a command needs consent, and code that nothing runs is warned of', () => {
  expect(runsCommands(loadEntry({ assertions: [{ type: 'shell', cmd: 'true' }] }))).toBe(true);
  const unknown = loadEntry({ assertions: [{ type: 'python', code: 'assert 1' }] });
  expect([runsCommands(unknown), unknown.warnings]).toEqual([false, [expect.stringContaining('nothing runs it')]]);
});

test.each([
  [
    'trigger-eval.json',
    {
      queries: [
        { query: 'a', should_trigger: true },
        { query: 'b', should_trigger: false },
      ],
    },
  ],
  [
    'trigger_eval.json',
    {
      evals: [
        { prompt: 'a', expected_trigger: true, expected_command: '/x' },
        { prompt: 'b', expected_trigger: false },
      ],
    },
  ],
  ['triggers.json', { should_trigger: ['a'], should_not_trigger: ['b'] }],
  ['triggers.json', { triggers: { positive: [{ prompt: 'a' }], negative: ['b'] } }],
  [
    'trigger_queries.json',
    [
      { prompt: 'a', expect: 'pack:tidy' },
      { prompt: 'b', expect: null },
    ],
  ],
  [
    'evals.json',
    [
      { question: 'a', expected_skill: 'tidy' },
      { question: 'b', expected_skill: null, ground_truth: 'Chat' },
    ],
  ],
])('triggers are read from %s as %j', (name, value) => {
  expect(outline(load({ [`evals/${name}`]: value }))).toEqual(['+a', '-b']);
});

test("a trigger with a task's prompt is held out with it, and ids may repeat between files", () => {
  const evals = [1, 2, 3, 4, 5, 6].map((id) => ({ id, prompt: `Do ${id}`, expected_output: 'Done' }));
  const held = (suite) => suite.tasks.flatMap((task) => (task.holdout ? task.prompt : []));
  const plain = held(load({ 'evals.json': evals }));
  const suite = load({
    'evals.json': evals.map((entry) => ({ ...entry, should_trigger: true })),
    'triggers.json': [{ id: 1, query: 'Other', should_trigger: true }],
  });
  expect(held(suite)).toEqual([...plain, ...plain]);
  expect(new Set(suite.tasks.map(({ id }) => id)).size).toBe(13);
});

test("a plugin's suite gives each skill its own entries", () => {
  const entry = (name, more = {}) => ({ ...ENTRY, name, ...more });
  const suiteOf = plugin(['tidy', 'chart', 'mail'], {
    'evals/evals.json': [entry('t', { skill: 'tidy' }), entry('c', { skill: 'chart', files: ['gone'] }), entry('x')],
    'evals/triggers.json': [
      { query: 'a', expect: 'tidy' },
      { query: 'b', expect: 'chart' },
      { query: 'c', expect: null },
    ],
  });
  expect(outline(suiteOf('tidy'))).toEqual(['t', '+a', '-c']);
  expect(suiteOf('tidy').warnings).toEqual([expect.stringMatching(/task "x": .* left out/)]);
  expect(suiteOf('chart').warnings).toContainEqual(expect.stringContaining('gone does not exist'));
  expect(suiteOf('mail')).toBeUndefined();
  expect(isAmong(hiddenPaths(join(suiteOf.top, 'skills/mail')), join(suiteOf.top, 'evals/key.txt'))).toBe(true);
  expect(
    outline(plugin(['tidy', 'chart'], { 'evals.json': { tidy: [entry('t')], chart: [entry('c')] } })('chart')),
  ).toEqual(['c']);
  expect(outline(plugin(['tidy'], { 'evals/evals.json': [ENTRY] })('tidy'))).toEqual(['one']);
  expect(() => plugin(['tidy'], { 'evals/evals.json': '{' })('tidy')).toThrow('not valid JSON');
});

const grader = (fields, body = '') => `\ufeff---\n${stringify(fields)}---\n${body}\n`.replaceAll('\n', '\r\n');

test("a case's files are merged, and its graders become assertions", () => {
  const suite = plugin(['tidy'], {
    'evals/dates/case.yaml': stringify({
      context: { add_dirs: ['data'], scaffold_script: 'make.sh' },
      execution: { prompt: 'Old', timeout_seconds: 5, env: { EVAL_X: '1' } },
      graders: [{ name: 'twice', type: 'regex', pattern: 'a', match: 'count:2', weight: 3 }],
    }),
    'evals/dates/prompt.md': grader({ timeout_seconds: 9, max_turns: 4 }, 'Fix it'),
    'evals/dates/data/a.csv': '',
    'evals/dates/make.sh': '',
    'evals/dates/graders/a.md': grader({ type: 'llm', focus: 'trace' }, 'Is careful'),
    'evals/dates/graders/b.md': grader(
      { type: 'regex', match: 'not_contains', target: { source: 'file', path: 'o' } },
      '\\d/',
    ),
    'evals/dates/graders/c.md': grader({ type: 'file_exists', path: '*.csv' }),
    'evals/dates/graders/d.md': grader({ type: 'tool_used', tool: 'Skill' }),
    'evals/dates/graders/e.md': grader({ type: 'baseline', baseline_file: 'x.jsonl' }),
    'evals/results/old/case.yaml': '',
  })('tidy');
  expect(outline(suite)).toEqual(['dates', '+Fix it']);
  expect(suite.tasks[0]).toMatchObject({ timeoutSeconds: 9, inputs: [{ name: 'data' }], judge: { pass_threshold: 1 } });
  expect(assertionsOf(suite)).toMatchObject([
    { text: 'twice', type: 'regex', count: 2, weight: 3 },
    { text: 'a', rubric: 'Is careful', target: 'steps' },
    { text: 'b', type: 'not_regex', pattern: '\\d/', file: 'o' },
    { text: 'c', type: 'file_exists', created: true },
  ]);
  expect(runsCommands(suite)).toBe(true);
  expect(suite.warnings).toEqual(['max_turns', 'field env', 'grader e'].map((part) => expect.stringContaining(part)));
});

test('a case belongs to the skill that its Skill check, tag or folder names, and may be only a trigger', () => {
  const llm = { name: 'good', type: 'llm', criteria: 'Good' };
  const loads = (input_match, more = {}) => ({ type: 'tool_used', tool: 'Skill', input_match, ...more });
  const one = (prompt, graders, more = {}) => stringify({ execution: { prompt }, graders, ...more });
  const suiteOf = plugin(['tidy', 'tidy-up', 'mail'], {
    'evals/a/case.yaml': one('A', [llm, loads('"skill":"(pack:)?tidy"')]),
    'evals/b/case.yaml': one('B', [llm], { tags: ['tidy-up'] }),
    'evals/c/case.yaml': one('C', [llm, loads('tidy"', { min: 0, max: 0 })]),
    'evals/01-tidy-up-rows/case.yaml': one('D', [llm]),
    'evals/mail/e/case.yaml': one('E', [llm], { context: { history_file: 'h.jsonl' } }),
  });
  expect(outline(suiteOf('tidy'))).toEqual(['a', '-C', '+A']);
  expect(outline(suiteOf('tidy-up'))).toEqual(['01-tidy-up-rows', 'b']);
  expect(() => suiteOf('mail')).toThrow('cannot resume the conversation');
});

test("a skill's own suite may know it by an earlier name", () => {
  const entries = [
    { ...ENTRY, expected_skill: 'old-name' },
    { prompt: 'Chat', expected_skill: null },
  ];
  expect(outline(load({ 'evals.json': entries }))).toEqual(['one', '-Chat', '+Go']);
});

test('the estimate counts one call of the grader for a trial with statements, and none without', () => {
  const calls = (assertions) => mostCalls(loadEntry({ assertions }), 0, { repeats: 1 });
  expect([calls(['a', 'b']), calls([{ type: 'contains', value: 'a' }])]).toEqual([8, 4]);
});
