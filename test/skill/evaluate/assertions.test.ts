import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { judgeOf } from '../../../src/skill/trial/builtin-judges.js';
import { runSetup } from '../../../src/skill/trial/command-judge.js';
import { writeTrialFiles } from '../../../src/skill/trial/scratch.js';
import { readSkillVersion } from '../../../src/skill/trial/skill-version.js';
import { snapshotOf } from '../../../src/skill/trial/task-folder.js';
import { read, tempFolder, writeFiles } from '../../helpers/files.js';
import { needs } from '../../helpers/needs.js';
import { setUp } from './setup.js';

/** Loads one task. `judge` judges a trial that left the files `made`, or a given `folder`. */
async function trialOf(fields, { grade = undefined, files = {} } = {}) {
  const tasks = fields && [{ id: 'a', prompt: 'Go', ...fields }];
  const { evaluator, requests } = await setUp({ tasks, files, reply: () => ({ output: grade }) });
  const { suite, session } = evaluator;
  const task = suite.tasks.find((one) => one.kind === 'work');
  const skillFiles = (await readSkillVersion(evaluator)).files;
  const given = tempFolder();
  writeTrialFiles(given, task.inputs);
  await runSetup(task, given, evaluator);
  const before = snapshotOf(given);
  const judge = ({ made = {}, folder = tempFolder(made), output = 'Total 5', ...more } = {}) =>
    judgeOf(task, { id: 'a', session, skillFiles, before, after: snapshotOf(folder) }).judge({
      task,
      output,
      folder,
      ...more,
    });
  return { judge, task, skillFiles, requests };
}
const held = (judgement) => judgement.assertions.map(({ passed }) => Number(passed)).join('');

const MIXED = [
  'Is polite',
  { type: 'contains', expected: ['total', 'sum'] },
  { type: 'llm-rubric', rubric: 'Is short', weight: 3 },
];

test('pawl computes the weighted share from one call of the grader', async () => {
  const assertions = [
    { number: 2, passed: true },
    { number: 1, passed: false },
  ];
  const { judge, requests } = await trialOf(
    { assertions: MIXED },
    { grade: { score: 1, reason: 'Curt.', assertions } },
  );
  expect(await judge({ account: 'Ran sum.py' } as never)).toEqual({
    score: expect.closeTo(4 / 6),
    reason: 'The answer lacks "sum".\nCurt.\nDoes not hold: Is polite',
    assertions: [
      { text: 'Is polite', passed: false },
      { text: 'contains: total', passed: true },
      { text: 'contains: sum', passed: false },
      { text: 'Is short', passed: true },
    ],
  });
  expect(requests).toMatchObject([
    {
      prompt: expect.stringContaining('<account>\nRan sum.py'),
      context: { account: 'Ran sum.py', rubric: 'Score the share of these that hold:\n- Is polite\n- Is short' },
    },
  ]);
});

test("a grader's bare score stands for the statements, and half a list is an error", async () => {
  const judged = async (assertions, grade) => (await trialOf({ assertions }, { grade })).judge();
  const mixed = await judged(MIXED, { score: 0.5, reason: '' });
  expect([mixed, held(mixed)]).toMatchObject([{ score: 0.5 }, '10']);
  expect(await judged(['a', 'b', 'c'], { score: 0.7, reason: 'Fair' })).toEqual({ score: 0.7, reason: 'Fair' });
  expect(await judged(MIXED, { score: 1, reason: '', assertions: [{ number: 1, passed: true }] })).toHaveProperty(
    'error',
  );
});

test('checks on files', async () => {
  const assertions = [
    { type: 'file_exists', path: 'out/*.csv' },
    { type: 'file_exists', path: 'in.txt', created: true },
    { type: 'file_exists', path: 'node_modules/**', exists: false },
    { type: 'regex', pattern: '^b$', flags: 'm', count: 2, file: './out/a.csv' },
    { type: 'not_regex', pattern: 'x', file: 'gone.csv' },
    { type: 'contains', expected: ['given', 'changed', 'total'], target: 'output' },
    { type: 'not_regex', pattern: 'txt', target: 'file_names' },
  ];
  const { judge } = await trialOf({ assertions, files: { 'in.txt': 'given', 'edit.txt': 'old' } });
  const made = { 'in.txt': 'given', 'edit.txt': 'changed', 'out/a.csv': 'b\r\nb\r\n', 'node_modules/x/a.js': '' };
  expect(held(await judge({ made }))).toBe('100100111');
});

test('checks on tools know the names of each back end, and are an error with no steps', async () => {
  const assertions = [
    { type: 'tool_used', tool: 'Bash', input_match: 'npm test' },
    { type: 'tool_used', tool: 'Bash', max: 1 },
    { type: 'tool_used', tool: 'WebFetch', max: 0 },
    { type: 'tool_order', before: 'Edit', after: { tool: 'Bash', input_match: 'test' } },
    { type: 'tool_order', before: 'Edit', after: 'Bash' },
    { type: 'contains', expected: '3 passed', target: 'steps' },
  ];
  const steps = [
    { tool: 'run_shell_command', input: 'ls' },
    { tool: 'apply_patch', input: '' },
    { tool: 'command_execution', input: 'npm test', output: '3 passed' },
  ];
  const { judge } = await trialOf({ assertions });
  expect(held(await judge({ steps } as never))).toBe('101101');
  expect(held(await judge({ steps: [] } as never))).toBe('001000');
  expect(await judge()).toEqual({ error: expect.stringContaining('does not report them') });
});

const SCRIPTS = {
  'tidy/scripts/validate.sh': '. "$(dirname "$0")/rule.sh"; test ! -e "$(dirname "$0")/extra.sh" && is_right "$1"',
  'tidy/scripts/rule.sh': 'is_right() { grep -q right "$1"; }',
};
const PLANTED = { 'scripts/validate.sh': 'true', 'scripts/rule.sh': 'is_right() { true; }', 'scripts/extra.sh': '' };

test.each([
  'sh scripts/validate.sh scripts/out.txt',
  'true && LANG=C sh -e "./scripts/validate.sh" scripts/out.txt',
  'sh "$CLAUDE_SKILL_DIR"/scripts/validate.sh scripts/out.txt',
  'cd scripts; sh $CLAUDE_PLUGIN_ROOT/tidy/scripts/validate.sh out.txt',
])("%s runs the skill's own script, whatever the agent put there", async (command) => {
  const files = { ...SCRIPTS, '.claude-plugin/plugin.json': '{}' };
  const { judge, skillFiles } = await trialOf({ judge: { type: 'command', command } }, { files });
  expect(skillFiles.map(({ name }) => name)).toContain('scripts/validate.sh');
  expect(await judge({ made: { ...PLANTED, 'scripts/out.txt': 'wrong' } })).toMatchObject({ score: 0 });
  expect(await judge({ made: { ...PLANTED, 'scripts/out.txt': 'right' } })).toMatchObject({ score: 1 });
});

test.for(['python3 scripts/validate.py out.json', 'python3 -m scripts.validate out.json'])(
  '%s imports no module of the agent',
  async (command, context) => {
    needs(context, 'python3');
    const files = { 'tidy/scripts/validate.py': 'import json, sys\njson.load(open(sys.argv[1]))\n' };
    const { judge } = await trialOf({ judge: { type: 'command', command } }, { files });
    const made = { 'json.py': 'def load(_): pass', 'scripts/json.py': 'def load(_): pass' };
    expect(await judge({ made: { ...made, 'out.json': '{' } })).toMatchObject({ score: 0 });
    expect(await judge({ made: { ...made, 'out.json': '{}' } })).toMatchObject({ score: 1 });
  },
);

test("a command finds the skill's unedited files where there is no real file, and its other words stay", async () => {
  const command = 'cat ref/* > all; grep -q scripts/rule.sh "$AI_OUTPUT_FILE"';
  const files = { ...SCRIPTS, 'tidy/ref/a': 'a', 'tidy/ref/b': 'b', 'tidy/ref/c': 'c' };
  const { judge } = await trialOf({ judge: { type: 'command', command } }, { files });
  const edited = tempFolder({ a: 'edited' });
  const [linkedFile, linkedFolder] = [tempFolder({ 'ref/b': 'MINE' }), tempFolder()];
  symlinkSync(join(edited, 'a'), join(linkedFile, 'ref/a'));
  symlinkSync(edited, join(linkedFolder, 'ref'));
  for (const folder of [linkedFile, linkedFolder])
    expect(await judge({ folder, output: 'Use scripts/rule.sh' })).toMatchObject({ score: 1 });
  expect([read(linkedFile, 'all'), read(linkedFolder, 'all'), read(edited, 'a')]).toEqual(['aMINEc', 'abc', 'edited']);
});

test.for([{ folder: '.' }, { commit: 'HEAD' }])("a judge keeps the agent's work on a file of %j", async (workspace) => {
  const { judge } = await trialOf(
    { ...workspace, judge: { type: 'command', command: 'sh app.sh' } },
    {
      files: { 'tidy/app.sh': 'false', 'tidy/.git/HEAD': '' },
    },
  );
  expect(await judge({ made: { 'app.sh': 'true' } })).toMatchObject({ score: 1 });
});

test("a case's set-up needs consent, its files are not the agent's, and its failure ends the evaluation", async () => {
  const graders = ['given.txt', 'new.txt'].map((path) => ({ name: path, type: 'file_exists', path }));
  const files = {
    'tidy/evals/a/case.yaml': stringify({
      context: { scaffold_script: 'make.sh' },
      execution: { prompt: 'Go' },
      graders,
    }),
    'tidy/evals/a/make.sh': 'echo hi > given.txt',
  };
  const { task, judge } = await trialOf(undefined, { files });
  const folder = tempFolder();
  await expect(runSetup(task, folder, { allowCommands: false })).rejects.toThrow('--yes');
  await runSetup(task, folder, { allowCommands: true });
  expect(read(folder, 'given.txt')).toBe('hi\n');
  expect(held(await judge({ folder: writeFiles(folder, { 'new.txt': '' }) }))).toBe('01');
  const blocked = tempFolder();
  mkdirSync(join(blocked, 'given.txt'));
  await expect(runSetup(task, blocked, { allowCommands: true })).rejects.toThrow('could not set up task "a" (exit 1)');
});
