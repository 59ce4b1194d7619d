import { existsSync, readFileSync, statSync } from 'node:fs';
import { basename, join, posix, relative, resolve } from 'node:path';
import { listTree } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { isUnder, listCommit, toRaw } from '../../git/pool/listing.js';
import { indent, shellQuote } from '../../system/text.js';
import { readCommand } from '../parse-command.js';
import type { Bench, RunFailure, Sample } from '../runner.js';
import { usesSandbox } from '../sandbox/sandbox.js';
import { fromSubfolder, setupWrites, untrackedPaths } from '../sandbox/shared-paths.js';
import { isToolCache } from '../sandbox/tool-caches.js';
import { namePaths } from '../seals/check-diff.js';
import type { FailedSample } from '../verdict/pairs.js';
import type { MeasureContext } from '../verdict/types.js';
import { runOnce } from './check.js';

const REMEDIES: Partial<Record<RunFailure, string>> = {
  timeout: 'Raise benchmark_timeout_s, or move an install or a build into setup_command.',
  oom: 'Give it a smaller input, or run it on a machine with more memory.',
  sealed_file_violation:
    'If that is its output, name it or a glob in output_paths, as in --set \'output_paths=["tests/out*"]\'. A chmod belongs in setup_command.',
  infrastructure: 'Run the command again. If the sandbox keeps failing, set sandbox to "off".',
};

const SANDBOX_SETTINGS =
  'Add a folder that it writes to writable_paths; set sandbox_network to true if it needs the network or a local server; or set sandbox to "off".';

/** Why a run of the user's own code failed, and the setting that helps. May repeat the run without the sandbox. */
export async function explainFailedRun(repo: Repo, context: MeasureContext, sample: Sample): Promise<string> {
  if (sample.ok) return `The ${sample.command} did not fail.`;
  const output =
    sample.output && !sample.message.includes(sample.output) && `Its output ended with:\n${indent(sample.output)}`;
  const remedy =
    REMEDIES[sample.failure] ??
    sharedInstallWarning(repo, context.bench) ??
    scriptCause(repo, context.bench, sample) ??
    (await sandboxCause(context, sample)) ??
    (await missingCause(repo, context.bench, sample));
  return [sample.message, output, remedy].filter(Boolean).join('\n');
}

/** Warns of shared paths that set-up would write to. Without the sandbox, that would change the user's own files. */
export function sharedInstallWarning(repo: Repo, bench: Bench): string | undefined {
  const here = join(repo.top, bench.subfolder);
  const setup = readCommand(bench.setup_command ?? '', here).text;
  const written = bench.shared_paths.filter((path) => setupWrites(setup, resolve(here, path)));
  if (written.length === 0) return undefined;
  return `setup_command seems to write ${namePaths(written)}, which is shared from your own checkout, and which no command may change. Take it out of shared_paths.`;
}

/** Detects a script that is not executable, or that has Windows line endings. */
function scriptCause(repo: Repo, bench: Bench, { command, output }: FailedSample): string | undefined {
  const here = join(repo.top, bench.subfolder);
  const lines = [bench.setup_command, bench[`${command}_command`]].filter(Boolean).join('\n');
  const { files } = readCommand(lines, here);
  const notExecutable = files.find((file) => output.includes(`${basename(file)}: Permission denied`));
  if (notExecutable) {
    const path = shellQuote(relative(here, notExecutable));
    return `${path} is not committed as executable. Run \`chmod +x ${path} && git add --chmod=+x ${path}\`, and commit.`;
  }
  const crlf = files.find((file) => hasCrlfForShell(file, lines));
  if (!crlf) return undefined;
  return `${relative(here, crlf)} has CRLF line endings, which a shell cannot run. Save it with LF, and commit.`;
}

/** `python run.py` copes with CRLF. `./run.py` does not, since its first line then names no program. */
function hasCrlfForShell(file: string, command: string): boolean {
  if (statSync(file).size > 2 ** 20) return false;
  const text = readFileSync(file, 'latin1');
  const programs = command.split(/[;&|\n]/).map((step) => step.trim().split(/\s/)[0]);
  const isStarted = programs.some((program) => program?.endsWith(`/${basename(file)}`));
  return /^[^\n]*\r\n/.test(text) && (/\.(ba)?sh$/.test(file) || (isStarted && text.startsWith('#!')));
}

/** Whether the run succeeds without the sandbox. Never tried where the user requires one. */
export async function passesWithoutSandbox(
  context: MeasureContext,
  { commit, command, seed }: Sample,
): Promise<boolean> {
  const { bench } = context;
  if (bench.sandbox !== 'auto' || !(await usesSandbox(bench))) return false;
  const again = await runOnce({ ...context, bench: { ...bench, sandbox: 'off' } }, commit, command, seed);
  return again.ok && (bench.benchmark_format !== 'pass_fail' || again.score === 1);
}

export const ONLY_THE_SANDBOX = `Only the sandbox makes it fail: it passes without. ${SANDBOX_SETTINGS}`;

async function sandboxCause(context: MeasureContext, sample: FailedSample): Promise<string | undefined> {
  if (context.bench.sandbox === 'off') return undefined;
  // Running it without the sandbox would make the write that the sandbox has just refused.
  if (/Read-only file system|EROFS/i.test(sample.output)) {
    const cache = sample.output.match(/node_modules\/\.(cache|vite-temp|vitest|vite|tmp)\b/)?.[0];
    if (cache)
      return `The sandbox gives it a writable ${cache} only if your own checkout has that folder. Run \`mkdir ${cache}\` there.`;
    return `The sandbox stopped it from writing outside its checkout. Add that folder to writable_paths, as in --set 'writable_paths=["~/.cache/tool"]', or write under $TMPDIR. What is in /tmp already is read-only too.`;
  }
  return (await passesWithoutSandbox(context, sample)) ? ONLY_THE_SANDBOX : undefined;
}

/** What the user's checkout has and a fresh one lacks. */
async function missingCause(repo: Repo, bench: Bench, sample: FailedSample): Promise<string> {
  const shared = bench.shared_paths.map((path) => posix.join(bench.subfolder, path, '.'));
  // A commit of the working copy has files that git does not track.
  const { kinds } = await listCommit(repo.commonDir, sample.commit);
  const absent = (await untrackedPaths(repo)).filter(
    (path) => !isUnder([...shared, '.omc'], path) && !isToolCache(path) && !kinds.has(toRaw(path)),
  );
  const unignored = await untrackedPaths(repo, 'not ignored');
  const words = new Set(`${bench[`${sample.command}_command`]} ${sample.output}`.split(/[\s/'"`:;,=()<>]+/));
  const mentioned = absent.filter((path) => words.has(basename(path)));
  const suspects = mentioned.length > 0 ? mentioned : absent;
  const name = (paths: string[]): string => namePaths(paths.map((path) => fromSubfolder(bench.subfolder, path)));
  const ignored = suspects.filter((path) => !unignored.includes(path));
  const uncommitted = suspects.filter((path) => unignored.includes(path));
  const unfetched = (await listTree(repo, sample.commit))
    .filter(({ mode, path }) => mode === '160000' && !existsSync(join(repo.top, path, '.git')))
    .map(({ path }) => path);
  const onlyParseFailed = sample.failure === 'benchmark_parse_error';
  return [
    onlyParseFailed
      ? 'Check benchmark_format and primary_metric against that output.'
      : 'It ran in a fresh checkout, which has only the files of that version. What else it needs must come from setup_command (an install, a build) or shared_paths.',
    ignored.length > 0 && `Ignored by git, and so not there: ${name(ignored)}. shared_paths brings such a path in.`,
    uncommitted.length > 0 && `Not committed, and so not there: ${name(uncommitted)}. Commit what it needs.`,
    unfetched.length > 0 &&
      `Submodules that you have not fetched: ${name(unfetched)}. Run \`git submodule update --init\`.`,
    !onlyParseFailed && bench.sandbox === 'required' && `The sandbox may also be the cause. ${SANDBOX_SETTINGS}`,
  ]
    .filter(Boolean)
    .join('\n');
}
