// Where a trial runs, what it is given, and what is told of it.
import { execFileSync } from 'node:child_process';
import { statSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { evaluateAlone } from '../../../src/skill/evaluate/evaluate.js';
import { describeObservation, observe } from '../../../src/skill/evaluate/observe.js';
import { APIS } from '../../agents/helpers/apis.js';
import { connect } from '../../agents/helpers/back-end-cases.js';
import { read, readJson, tempFolder, writeFiles } from '../../helpers/files.js';
import { git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { pawl } from '../../helpers/pawl.js';
import { SKILL, setUp, tasksOf } from './setup.js';

const contains = (...expected) => ({ type: 'contains', expected });
const ALONE = ['skill', 'evaluate', '--standalone', '--repeats', '1', '--skill-path'];

/** A `command:` agent whose answer is what a shell script prints. */
function shellAgent(script) {
  const program = `const request = JSON.parse(require('fs').readFileSync(0, 'utf8'));
const text = require('child_process').spawnSync('sh', ['-c', ${JSON.stringify(script)}], { encoding: 'utf8' }).stdout;
require('fs').appendFileSync(__dirname + '/log', JSON.stringify({ text, ...request }) + '\\n');
console.log(JSON.stringify({ output: { text } }));`;
  const folder = tempFolder({ 'agent.cjs': program });
  const calls = () => read(folder, 'log').trim().split('\n').map(JSON.parse);
  return { flags: ['--agent', `command:node ${folder}/agent.cjs`], calls };
}

test("a model finds the skill and its plugin where the host's variables lead, and only the task's files in its folder", async () => {
  const [api] = APIS;
  const skill = `${SKILL}\nRun \${CLAUDE_PLUGIN_ROOT}/tools/a.sh and {baseDir}/scripts/b.sh on $ARGUMENTS.\n`;
  const cwd = tempFolder({
    '.claude-plugin/plugin.json': '{}',
    'tools/a.sh': 'echo plugin tool',
    'skills/tidy/SKILL.md': skill,
    'skills/tidy/scripts/b.sh': 'echo own script',
    'skills/tidy/README.md': 'Of the skill',
    'skills/tidy/task_suite.yaml': stringify({
      tasks: [
        {
          id: 'a',
          prompt: 'the $& table',
          files: { 'README.md': 'Of the user' },
          judge: contains('plugin tool', 'own script', 'Of the skill', 'Of the user', 'files: README.md.'),
        },
      ],
    }),
  });
  const model = await connect(api, ({ prompt, results }) => {
    const [, tool, script] = /Run (\S+) and (\S+) on the \$& table/.exec(prompt) ?? [];
    const command = `sh ${tool}; sh ${script}; cat $CLAUDE_SKILL_DIR/README.md README.md; echo files: $(ls -A).; find $CLAUDE_PLUGIN_ROOT -name 'task_*'`;
    return results.length === 0 && tool ? api.shell(command) : { reply: { text: results[0] ?? 'No skill.' } };
  });
  const run = await pawl([...ALONE, 'skills/tidy', '--agent', api.spec], { cwd });
  expect(readJson(run.stdout.trim()).evaluation.verdict, run.stderr).toBe('pass');
  expect(model.turns.flatMap(({ results }) => results).join()).not.toContain('task_suite');
});

test("a command: agent still finds the skill's files in its folder, where the task has none of that name", async () => {
  const task = {
    id: 'a',
    prompt: 'Go',
    files: { 'README.md': 'Of the user' },
    judge: contains('A note', 'Of the user', 'Of the skill'),
  };
  const cwd = tempFolder({
    'tidy/SKILL.md': SKILL,
    'tidy/notes/a.md': 'A note',
    'tidy/README.md': 'Of the skill',
    'tidy/task_suite.yaml': stringify({ tasks: [task] }),
  });
  const agent = shellAgent('cat notes/a.md README.md "$CLAUDE_SKILL_DIR/README.md"');
  expect((await pawl([...ALONE, 'tidy', '--strict', ...agent.flags], { cwd })).code).toBe(0);
  expect(agent.calls().at(-1)).toMatchObject({ text: 'Of the user', context: { skill_text: null, skill_dir: null } });
});

test('installed skills are out of sight, even the one under test and its state root', async (context) => {
  needs(context, 'a sandbox', (await sandboxFault()) === undefined);
  const home = tempFolder({
    '.agents/skills/tidy/SKILL.md': SKILL,
    '.agents/skills/tidy/task_suite.yaml': stringify({ tasks: tasksOf(1) }),
  });
  vi.stubEnv('HOME', home);
  context.onTestFinished(() => vi.unstubAllEnvs());
  const agent = shellAgent('echo right; cat ~/.agents/skills/tidy/*');
  const run = await pawl([...ALONE, 'tidy', '--strict', ...agent.flags], { cwd: join(home, '.agents/skills') });
  expect(run.code, run.stderr).toBe(0);
  expect(new Set(agent.calls().map(({ text }) => text))).toEqual(new Set(['right\n']));
});

test.each([{ folder: '.' }, { commit: 'v1' }, { folder: 'app', commit: 'v1' }])(
  'a task works in a copy of %j, which has the instructions under test and neither suite nor secrets',
  async (workspace) => {
    const home = workspace.folder === 'app' ? 'app/' : '';
    const cwd = makeRepo({
      '.gitignore': '.env\n',
      [`${home}AGENTS.md`]: 'Old rules\n',
      [`${home}a.txt`]: 'first\n',
      'suite.yaml': 'tasks: []',
    });
    symlinkSync('AGENTS.md', join(cwd, home, 'CLAUDE.md'));
    git(cwd, 'add', '.');
    git(cwd, 'commit', '-qm', 'Link');
    git(cwd, 'tag', 'v1');
    const suite = stringify({ tasks: [{ id: 'a', prompt: 'Go', ...workspace, judge: contains('New rules') }] });
    writeFiles(cwd, {
      [`${home}AGENTS.md`]: 'New rules\n',
      [`${home}a.txt`]: 'second\n',
      '.env': 'KEY=1\n',
      'suite.yaml': suite,
    });
    const status = git(cwd, 'status', '--porcelain');
    const agent = shellAgent(
      'cat AGENTS.md CLAUDE.md a.txt .env suite.yaml; git log --format=%s; git status --short; echo changed > a.txt',
    );
    const run = await pawl([...ALONE, `${home}AGENTS.md`, '--task-suite', 'suite.yaml', '--strict', ...agent.flags], {
      cwd,
    });
    expect(run.code, run.stderr).toBe(0);
    const content = `${workspace.commit ? 'first' : 'second'}\nStart\n`;
    expect(agent.calls().map(({ text, context }) => [context.skill_text, text])).toEqual([
      ['New rules\n', `New rules\nNew rules\n${content}`],
      [null, content],
    ]);
    expect(git(cwd, 'status', '--porcelain')).toBe(status);
  },
);

test('a commit that does not exist is refused before any call', async () => {
  const cwd = makeRepo({
    'AGENTS.md': 'Rules\n',
    'task_suite.yaml': stringify({ tasks: tasksOf(1, { t1: { commit: 'v9' } }) }),
  });
  const run = await pawl([...ALONE, 'AGENTS.md', '--agent', 'command:touch "$OLDPWD/called"'], { cwd });
  expect(run).toMatchObject({ code: 2, stderr: expect.stringMatching(/"t1".*v9.*no such commit/s) });
  expect(run.stderr).toContain('0 agent calls');
});

test('the grader and the proposer are told of tool calls and files, within bounds', async () => {
  const tasks = tasksOf(1, {
    t1: { judge: { type: 'llm-rubric', rubric: 'Good' }, files: { 'old.csv': 'a', 'kept.csv': 'b' } },
  });
  const reply = ({ role, cwd, context }) => {
    if (role === 'skill_grader') return { output: { score: 0, reason: 'Bad.' } };
    writeFileSync(join(cwd, 'out.csv'), `total,NaN\n${'x'.repeat(50_000)}`);
    execFileSync('rm', [join(cwd, 'old.csv')]);
    const failed = {
      tool: 'shell',
      input: `python ${context.skill_dir}/sum.py`,
      output: 'KeyError: price',
      failed: true,
    };
    return { output: { text: 'Done' }, steps: [failed, ...Array(500).fill({ tool: 'read', input: 'y'.repeat(900) })] };
  };
  const { evaluator, requests } = await setUp({ tasks, reply, repeats: 1, files: { 'tidy/sum.py': '' } });
  const forProposer = describeObservation(await observe(evaluator));
  const grading = requests.find(({ role }) => role === 'skill_grader');
  for (const told of [grading.prompt, forProposer]) {
    expect(told).toMatch(/python \$CLAUDE_SKILL_DIR\/sum\.py \[failed\]\s+-> KeyError: price/);
    expect(told).toMatch(/created out\.csv \(50,?010 bytes\), which starts "total,NaN.*deleted old\.csv/s);
    expect(told.length).toBeLessThan(8000);
  }
  expect(grading.prompt).toContain('in the current folder: kept.csv, out.csv.');
});

test.each(['/tidy', 'tools:tidy', '/tools:Tidy', '$tidy'])('the router may answer %s', async (skill) => {
  const files = { 'tidy/triggers.json': JSON.stringify([{ query: 'Tidy this', should_trigger: true }]) };
  const { evaluator } = await setUp({ files, reply: () => ({ output: { skill } }) });
  expect((await evaluateAlone(evaluator)).verdict).toBe('pass');
});

test('an edited script keeps its mode', async () => {
  const reply = ({ context }) => ({
    output: { text: context.skill_dir && statSync(join(context.skill_dir, 'go.sh')).mode & 0o100 ? 'right' : 'no' },
  });
  const { edit } = await setUp({ tasks: tasksOf(4), reply, files: { 'tidy/go.sh': '#!/bin/sh\n' } });
  expect(await edit('#!/bin/sh\n# A comment\n', 'go.sh')).toMatchObject({ execution_pass_rate: 0 });
});

test('a huge file or a link to itself in the folder ends nothing', async () => {
  const reply = ({ cwd }) => {
    writeFileSync(join(cwd, 'huge'), '');
    truncateSync(join(cwd, 'huge'), 2 ** 32);
    symlinkSync('loop', join(cwd, 'loop'));
    return { output: { text: 'right' } };
  };
  expect((await evaluateAlone((await setUp({ tasks: tasksOf(1), reply, repeats: 1 })).evaluator)).verdict).toBe('pass');
});

test("a judge finds the project's files as the agent left them", async () => {
  const judge = { type: 'command', command: 'git diff --quiet && test -f evals/harness.py && test -f AGENTS.md' };
  const cwd = makeRepo({
    'AGENTS.md': 'Rules\n',
    'evals/harness.py': '',
    'task_suite.yaml': stringify({ tasks: tasksOf(1, { t1: { folder: '.', judge } }) }),
  });
  const run = await pawl([...ALONE, 'AGENTS.md', '--yes', '--strict', ...shellAgent('echo Done').flags], { cwd });
  expect(run.code, run.stderr).toBe(0);
});
