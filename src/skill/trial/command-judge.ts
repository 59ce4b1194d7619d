import { existsSync, lstatSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, relative, sep } from 'node:path';
import { sandboxed, sandboxFailed } from '../../measure/sandbox/sandbox.js';
import { maskSecrets, untrustedEnv } from '../../system/environment.js';
import { UsageError } from '../../system/errors.js';
import { isInside, realPath } from '../../system/files.js';
import { findProgram, type ProcessResult, runProcess, shell } from '../../system/process.js';
import { shellQuote, tail } from '../../system/text.js';
import { skillFile } from '../find.js';
import { commandWords } from '../suite/command-words.js';
import type { CommandCheck } from '../suite/judge-schema.js';
import type { WorkTask } from '../suite/suite.js';
import { staysInside, type TrialFile, wordOf } from '../suite/suite-files.js';
import { type Evaluator, NoVerdict } from './evaluator.js';
import type { Judgement, JudgeRequest } from './judge.js';
import { withScratch, writeTrialFiles } from './scratch.js';

const DEFAULT_TIMEOUT_S = 120;
const INTERPRETERS: Record<string, string> = {
  '.py': 'python3',
  '.sh': 'sh',
  '.js': 'node',
  '.mjs': 'node',
  '.cjs': 'node',
};

/** `python3 -m pytest` would import the agent's files first. Without pytest it would exit 1, like a failed test. */
const RUN_PYTEST = `import sys
sys.path = [entry for entry in sys.path if entry]
try:
    import pytest
except ImportError:
    print("pytest is not installed. Install it: python3 -m pip install pytest")
    sys.exit(4)
sys.exit(pytest.main())`;

/** `python3 -m NAME`, but with the module taken from the folder that is given first, and not from the current one. */
const RUN_MODULE =
  'import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)';

/** Runs a `command` or `pytest` check in the trial's folder. One that does not finish is an error, not a fail. */
export function judgeByCommand(
  check: CommandCheck,
  task: WorkTask,
  { output, folder, signal }: JudgeRequest,
  skillFiles: readonly TrialFile[],
): Promise<Judgement> {
  return withScratch(async (temporary) => {
    const answer = join(temporary, 'answer.txt');
    writeFileSync(answer, output);
    const copy = copySkill(task, skillFiles, temporary);
    const missing = skillFiles.filter(({ name }) => !isTaken(folder, name));
    const named = task.judgeFiles.filter(({ name }) => staysInside(name));
    writeTrialFiles(folder, [...missing, ...named.map((file) => ({ ...file, from: copy.pathOf(file.from) }))]);
    const argv = commandOf(check, task, copy);
    const env = {
      AI_OUTPUT_FILE: answer,
      CLAUDE_SKILL_DIR: copy.folder,
      CLAUDE_PLUGIN_ROOT: copy.pluginRoot,
      PYTHONDONTWRITEBYTECODE: '1',
    };
    const run = await runForTask(task, argv, { folder, temporary, env, signal, readOnly: [copy.folder] });
    const printed = printedBy(run);
    if (run.ending === 'timeout') return { error: `The judge was still running after ${secondsFor(task)} s.` };
    if (run.ending === 'missing') return { error: `The judge needs ${argv[0]}, which is not installed.` };
    if (run.code === 0) return { score: 1, reason: 'The check passed.' };
    const failed = check.type === 'pytest' ? run.code === 1 : run.code !== null && run.code < 126;
    if (failed && !sandboxFailed(run)) return { score: 0, reason: `The check exited ${run.code}. ${printed}`.trim() };
    return { error: `The judge could not run (${run.signal ?? `exit ${run.code}`}). ${printed}`.trim() };
  });
}

/** Runs the task's set-up script, if it has one, in the trial's folder. If it fails, no trial of the task can count. */
export async function runSetup(
  task: WorkTask,
  folder: string,
  { allowCommands, signal }: Pick<Evaluator, 'allowCommands' | 'signal'>,
): Promise<void> {
  const script = task.setup;
  if (script === undefined) return;
  // A judge of the caller's own replaces the suite's judges and their consent, but this script would still run.
  if (!allowCommands) throw new UsageError(`${script} would run on this machine. Read it, then add --yes.`);
  const run = await withScratch((temporary) =>
    runForTask(task, ['bash', script], { folder, temporary, signal, env: {}, readOnly: [] }),
  );
  if (run.code === 0) return;
  const how = run.code === null ? run.ending : `exit ${run.code}`;
  throw new NoVerdict('error', `${script} could not set up task "${task.id}" (${how}). ${printedBy(run)}`.trim());
}

interface Place {
  folder: string;
  temporary: string;
  readOnly: string[];
  env: Record<string, string>;
  signal: AbortSignal | undefined;
}

async function runForTask(task: WorkTask, command: string[], place: Place): Promise<ProcessResult> {
  const { folder, temporary, signal } = place;
  const { owner, home, judgeFiles } = task;
  const argv = await sandboxed(command, {
    settings: { sandbox: 'auto', sandbox_network: false, writable_paths: [] },
    writable: [folder, temporary],
    readOnly: [home, owner.pluginRoot ?? owner.folder, ...judgeFiles.map(({ from }) => from), ...place.readOnly],
    cwd: folder,
  });
  const env = { ...untrustedEnv(), PAWL_SUITE_DIR: home, TMPDIR: temporary, ...place.env };
  return runProcess({ argv, cwd: folder, env, timeoutMs: secondsFor(task) * 1000, keepBytes: 65_536, signal });
}

function secondsFor(task: WorkTask): number {
  return Math.max(task.timeoutSeconds ?? 0, DEFAULT_TIMEOUT_S);
}

function printedBy(run: ProcessResult): string {
  return maskSecrets(tail(`${run.stdout}${run.stderr}`, 12, 800));
}

/** The unedited skill, in a folder that no agent has seen. */
interface SkillCopy {
  folder: string;
  pluginRoot: string;
  /** The copy of one of the skill's files. Any other file stays where it is. */
  pathOf(file: string): string;
}

/** An instruction file has no files of its own, so its real folder stands in. */
function copySkill({ owner, judgeFiles }: WorkTask, skillFiles: readonly TrialFile[], temporary: string): SkillCopy {
  if (owner.file !== undefined)
    return { folder: owner.folder, pluginRoot: owner.pluginRoot ?? owner.folder, pathOf: (file) => file };
  const folder = join(temporary, 'skill', basename(owner.folder));
  mkdirSync(folder, { recursive: true });
  const others = [skillFile(owner.folder), ...judgeFiles.map(({ from }) => from)]
    .filter((from) => isInside(owner.folder, from) && existsSync(from))
    .map((from) => ({ name: relative(owner.folder, from), from }));
  writeTrialFiles(folder, [...others, ...skillFiles]);
  const own = new Map(skillFiles.map(({ name }) => [join(owner.folder, name), join(folder, name)]));
  const pluginRoot = owner.pluginRoot === undefined || owner.pluginRoot === owner.folder ? folder : owner.pluginRoot;
  return { folder, pluginRoot, pathOf: (file) => own.get(file) ?? file };
}

/** Whether the task or the agent has put something at this path. A link that leads out of the folder is nothing. */
function isTaken(folder: string, name: string): boolean {
  let path = folder;
  for (const step of name.split(sep)) {
    path = join(path, step);
    const stats = lstatSync(path, { throwIfNoEntry: false });
    if (stats?.isSymbolicLink()) return existsSync(path) && isInside(realPath(folder), realPath(path));
    if (!stats?.isDirectory()) return stats !== undefined;
  }
  return true;
}

function commandOf(check: CommandCheck, task: WorkTask, copy: SkillCopy): string[] {
  if (check.type === 'command' && check.command !== undefined) return shell(runningCopies(check.command, task, copy));
  const file = copy.pathOf(task.judgeFiles.find(({ word }) => word === check.test_file)?.from ?? '');
  if (check.type === 'command') return shell(`${INTERPRETERS[extname(file)] ?? ''} ${shellQuote(file)}`);
  const program = findProgram('pytest');
  const options = ['-q', '--tb=short', '--no-header', '-p', 'no:cacheprovider', '--rootdir', dirname(file)];
  return [...(program ? [program] : ['python3', '-c', RUN_PYTEST]), ...options, file];
}

/**
 * The command, with each of the skill's scripts that it runs taken from the copy. In the trial's folder, a script
 * would import whatever the agent had put beside it. A checker stays there, since it may import the agent's work.
 */
function runningCopies(command: string, { judgeFiles }: WorkTask, copy: SkillCopy): string {
  return commandWords(command).reduceRight((text, word) => {
    const from = word.isRun ? judgeFiles.find((file) => file.word === wordOf(word))?.from : undefined;
    if (from === undefined || copy.pathOf(from) === from) return text;
    const path = copy.pathOf(from);
    const words = word.module ? ['-c', RUN_MODULE, path.slice(0, -word.path.length), word.module] : [path];
    return text.slice(0, word.start) + words.map(shellQuote).join(' ') + text.slice(word.end);
  }, command);
}
