// Plays the part of GitHub's runner for action.yml: its expressions, variables, files and workflow commands.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parse } from 'yaml';
import { read, tempFolder } from './files.js';
import { commit, git, makeRepo } from './git.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const ACTION = parse(read(ROOT, 'action.yml'));

/** The workspace as actions/checkout leaves it for a pull request of two commits, whose target has moved on. */
export function pullRequest(base, change, depth = 2) {
  const origin = makeRepo(base);
  git(origin, 'checkout', '-q', '-b', 'change');
  commit(origin, change);
  commit(origin, { 'notes.txt': 'The second commit.\n' });
  git(origin, 'checkout', '-q', 'trunk');
  commit(origin, { 'later.txt': 'The target moved on.\n' });
  git(origin, 'checkout', '-q', '--detach');
  git(origin, 'merge', '-q', '--no-ff', '-m', 'Merge', 'change');
  git(origin, 'update-ref', 'refs/pull/1/merge', 'HEAD');
  const workspace = tempFolder();
  git(workspace, 'init', '-q');
  git(workspace, 'fetch', '-q', `--depth=${depth}`, `file://${origin}`, 'refs/pull/1/merge');
  git(workspace, 'checkout', '-q', 'FETCH_HEAD');
  return workspace;
}

/** As on GitHub, an expression is replaced by its text wherever it stands, in a script too. */
const expand = (text, values) =>
  text.replace(/\$\{\{ *(.*?) *\}\}/g, (_, name) => {
    if (name in values || name.startsWith(`steps.${ACTION.runs.steps[0].id}.outputs.`)) return values[name] ?? '';
    throw new Error(`action.yml uses ${name}, which does not exist.`);
  });

/** The lines of a log that the runner would obey. */
function workflowCommands(log) {
  const active = log.replace(/^::stop-commands::(.+)\n[\s\S]*?^::\1::$/gm, '');
  return active.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));
}

/** Starts the action's step. Steps that share `temp` are in one job. */
export function startAction(workspace, inputs, { temp, env = {} }) {
  if (ACTION.runs.steps.length !== 1) throw new Error('This runner plays only one step.');
  const [step] = ACTION.runs.steps;
  const values = Object.fromEntries(
    Object.entries(ACTION.inputs).map(([name, input]) => [`inputs.${name}`, inputs[name] ?? input.default ?? '']),
  );
  for (const name of Object.keys(inputs)) if (!(name in ACTION.inputs)) throw new Error(`There is no input ${name}.`);
  const files = tempFolder({ script: expand(step.run, values), summary: '', output: '', env: '', path: '' });
  const child = spawn(step.shell, ['--noprofile', '--norc', '-eo', 'pipefail', join(files, 'script')], {
    cwd: workspace,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: {
      ...process.env,
      GITHUB_ACTION_PATH: ROOT,
      GITHUB_WORKSPACE: workspace,
      GITHUB_EVENT_NAME: 'pull_request',
      GITHUB_SHA: git(workspace, 'rev-parse', 'HEAD'),
      GITHUB_STEP_SUMMARY: join(files, 'summary'),
      GITHUB_OUTPUT: join(files, 'output'),
      GITHUB_ENV: join(files, 'env'),
      GITHUB_PATH: join(files, 'path'),
      RUNNER_TEMP: temp,
      ...Object.fromEntries(Object.entries(step.env).map(([name, text]) => [name, expand(text, values)])),
      ...env,
    },
  });
  const logs = { stdout: '', stderr: '' };
  for (const name of Object.keys(logs))
    child[name].setEncoding('utf8').on('data', (text) => {
      logs[name] += text;
    });
  const done = new Promise((resolve) => child.on('close', resolve)).then((code) => {
    for (const [, name, value] of read(files, 'output').matchAll(/^(.+?)=(.*)$/gm))
      values[`steps.${step.id}.outputs.${name}`] = value;
    return {
      code,
      log: logs.stdout + logs.stderr,
      commands: Object.values(logs).flatMap(workflowCommands),
      summary: read(files, 'summary'),
      outputs: Object.fromEntries(
        Object.entries(ACTION.outputs).map(([name, { value }]) => [name, expand(value, values)]),
      ),
      forLaterSteps: read(files, 'env') + read(files, 'path'),
    };
  });
  return { child, done };
}
