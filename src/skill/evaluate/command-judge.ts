import { writeFileSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { sandboxed, sandboxFailed } from '../../measure/sandbox/sandbox.js';
import { maskSecrets, untrustedEnv } from '../../system/environment.js';
import { findProgram, runProcess, shell } from '../../system/process.js';
import { shellQuote, tail } from '../../system/text.js';
import type { WorkTask } from '../suite/suite.js';
import { staysInside } from '../suite/suite-files.js';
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

/** Runs a `command` or `pytest` judge in the trial's folder. A check that does not finish is an error, not a fail. */
export function judgeByCommand(task: WorkTask, { output, folder, signal }: JudgeRequest): Promise<Judgement> {
  return withScratch(async (temporary) => {
    const answer = join(temporary, 'answer.txt');
    writeFileSync(answer, output);
    const localFiles = task.judgeFiles.filter(({ name }) => staysInside(name));
    writeTrialFiles(folder, localFiles);
    const seconds = Math.max(task.timeoutSeconds ?? 0, DEFAULT_TIMEOUT_S);
    const argv = await sandboxed(commandOf(task), {
      settings: { sandbox: 'auto', sandbox_network: false, writable_paths: [] },
      writable: [folder, temporary],
      readOnly: [task.home, ...task.judgeFiles.map(({ from }) => from)],
      cwd: folder,
    });
    const env = {
      ...untrustedEnv(),
      AI_OUTPUT_FILE: answer,
      PAWL_SUITE_DIR: task.home,
      TMPDIR: temporary,
      PYTHONDONTWRITEBYTECODE: '1',
    };
    const run = await runProcess({ argv, cwd: folder, env, timeoutMs: seconds * 1000, keepBytes: 65_536, signal });
    const printed = maskSecrets(tail(`${run.stdout}${run.stderr}`, 12, 800));
    if (run.ending === 'timeout') return { error: `The judge was still running after ${seconds} s.` };
    if (run.ending === 'missing') return { error: `The judge needs ${argv[0]}, which is not installed.` };
    if (run.code === 0) return { score: 1, reason: 'The check passed.' };
    const failed = task.judge.type === 'pytest' ? run.code === 1 : run.code !== null && run.code < 126;
    if (failed && !sandboxFailed(run)) return { score: 0, reason: `The check exited ${run.code}. ${printed}`.trim() };
    return { error: `The judge could not run (${run.signal ?? `exit ${run.code}`}). ${printed}`.trim() };
  });
}

function commandOf({ judge, judgeFiles }: WorkTask): string[] {
  if (judge.type === 'command' && judge.command !== undefined) return shell(judge.command);
  const file = judgeFiles[0]?.from ?? '';
  if (judge.type === 'command') return shell(`${INTERPRETERS[extname(file)] ?? ''} ${shellQuote(file)}`);
  const program = findProgram('pytest');
  const options = ['-q', '--tb=short', '--no-header', '-p', 'no:cacheprovider', '--rootdir', dirname(file)];
  return [...(program ? [program] : ['python3', '-c', RUN_PYTEST]), ...options, file];
}
