// How a step talks to GitHub's runner: through files that variables name, and through commands in its log.
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { note } from '../terminal/output.js';

export interface Outcome {
  verdict: string;
  exitCode: number;
  /** Markdown. GitHub drops a summary of over 1 MiB, so whatever makes one limits its lists and texts. */
  summary: string;
  /** Shown beside the job: as an error if the step fails, and else as a warning. */
  problem?: string | undefined;
  ratio?: number | null | undefined;
  /** What the command prints with `--json`. */
  json?: object;
}

interface StepFiles {
  summary: string;
  outputs: string;
  temp: string;
}

/** Also takes the step's files out of the environment, or a benchmark might write to them in each of its runs. */
export function takeStepFiles(): StepFiles {
  const { GITHUB_STEP_SUMMARY: summary, GITHUB_OUTPUT: outputs, RUNNER_TEMP: temp } = process.env;
  if (!summary || !outputs || !temp) throw new PawlError('This program runs only as a step of GitHub Actions.');
  for (const name of ['STEP_SUMMARY', 'OUTPUT', 'ENV', 'PATH', 'STATE']) delete process.env[`GITHUB_${name}`];
  return { summary, outputs, temp };
}

/**
 * The log quotes the benchmark and the skills, and the runner would obey a line such as `::add-mask::`. The runner
 * reads both streams, in no fixed order between them, so all of the step's log goes to stderr.
 */
export async function withoutWorkflowCommands<T>(work: () => Promise<T>): Promise<T> {
  const token = randomUUID();
  note(`::stop-commands::${token}`);
  try {
    return await work();
  } finally {
    note(`::${token}::`);
  }
}

export function publish(files: StepFiles, { verdict, exitCode, summary, problem, ratio, json }: Outcome): void {
  const resultFile = json ? join(mkdtempSync(join(files.temp, 'pawl-result-')), 'result.json') : '';
  if (json) writeFileSync(resultFile, `${JSON.stringify(json, null, 2)}\n`);
  writeFileSync(files.summary, `${summary}\n`);
  appendFileSync(files.outputs, `verdict=${verdict}\nratio=${ratio ?? ''}\nresult-file=${resultFile}\n`);
  if (problem)
    note(`::${exitCode === 0 ? 'warning' : 'error'} title=pawl::${oneLine(problem, 1000).replaceAll('%', '%25')}`);
}
