// Finds where a benchmark's time goes. A profile runs in place of the output command, as a probe does.

import { listTree } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { deriveSeed } from '../../stats/random.js';
import { maskSecrets } from '../../system/environment.js';
import { clip, indent, oneLine, printable } from '../../system/text.js';
import { runForOutputs } from '../outputs/compare-outputs.js';
import { fromSubfolder } from '../sandbox/shared-paths.js';
import { describeFailure } from '../verdict/rejections.js';
import type { MeasureContext } from '../verdict/types.js';
import { type Language, languagesOf } from './languages.js';
import { readCollected } from './recordings.js';
import { builtInScript, commandScript } from './script.js';
import { type HotFunction, sharesOf } from './shares.js';

export type { HotFunction };

/** A `failure` is for the user, and not for agents: it may quote what the benchmark printed. */
export type Profile = { functions: HotFunction[] } | { text: string } | { failure: string };

interface ProfileRequest {
  repo: Repo;
  commit: string;
  /** `profile_command`. */
  command: string | null;
  /** Whether agents may see and edit a file. */
  isOwn: (pathFromRepoTop: string) => boolean;
}

const MOST_FUNCTIONS = 12;
const LEAST_SHARE = 0.005;
const LONGEST_TEXT = 4000;
/** Time to build Go's profiler and to read the samples. */
const EXTRA_SECONDS = 60;

const REMEDY = 'Set profile_command to a command that prints a profile, or to "true" to do without one.';

/** What each language's profiler needs, for when it saw nothing. */
const NEEDS: Record<Language, string> = {
  node: 'Compiled or bundled JavaScript needs source maps.',
  python: 'Python must be 3.7 or later, run without -I, -E and -S, and import the files of the checkout.',
  go: 'A Go program that the benchmark does not build needs perf, and a binary that is not stripped.',
  native: 'Native code needs perf, and a binary that is not stripped.',
};

/** The profile of a commit, or undefined if there is nothing to profile or `profile_command` prints nothing. */
export async function takeProfile(context: MeasureContext, request: ProfileRequest): Promise<Profile | undefined> {
  const { commit, command } = request;
  return command === null ? builtInProfile(context, request) : commandProfile(context, commit, command);
}

async function commandProfile(context: MeasureContext, commit: string, command: string): Promise<Profile | undefined> {
  const run = await runScript(context, commit, commandScript(command), 0);
  if ('fault' in run) return { failure: `profile_command failed. Repair it, or remove it. ${run.fault}` };
  const text = maskSecrets(printable(run.stdout)).trimEnd();
  if (text === '') return undefined;
  if (text.length <= LONGEST_TEXT) return { text };
  return { text: `${clip(text, LONGEST_TEXT)}\n(Only the first ${LONGEST_TEXT} characters are shown.)` };
}

async function builtInProfile(context: MeasureContext, request: ProfileRequest): Promise<Profile | undefined> {
  const { repo, commit, isOwn } = request;
  const { bench } = context;
  const own = (await listTree(repo, commit)).map(({ path }) => path).filter((path) => isOwn(path));
  const languages = languagesOf(own);
  if (languages.length === 0) return undefined;

  const run = await runScript(context, commit, builtInScript(bench, languages), EXTRA_SECONDS);
  if ('fault' in run) return { failure: `The benchmark failed under the profiler. ${REMEDY} ${run.fault}` };
  const collected = readCollected(run.stdout);
  if (!collected) return { failure: `The profiler's samples could not be read. ${REMEDY}` };

  const functions = sharesOf(collected, new Set(own))
    .filter(({ share }) => share >= LEAST_SHARE)
    .slice(0, MOST_FUNCTIONS)
    .map((hot) => ({
      ...hot,
      name: oneLine(maskSecrets(hot.name), 120),
      file: fromSubfolder(bench.subfolder, hot.file),
    }));
  return functions.length > 0 ? { functions } : { failure: explainEmpty(languages, collected.perf_fault) };
}

function explainEmpty(languages: readonly Language[], perfFault: string | undefined): string {
  return [
    'The profiler saw almost no time in the files that agents may edit.',
    ...languages.map((language) => NEEDS[language]),
    ...(perfFault === undefined
      ? []
      : [`perf cannot record here (${oneLine(perfFault, 300) || 'it gave no reason'}).`]),
    REMEDY,
  ].join(' ');
}

/** Runs a script once. A profiler slows a program, so it has twice the benchmark's time limit. */
async function runScript(
  context: MeasureContext,
  commit: string,
  script: string,
  extraSeconds: number,
): Promise<{ stdout: string } | { fault: string }> {
  const seconds = 2 * context.bench.benchmark_timeout_s + extraSeconds;
  const limits = { benchmark_timeout_s: seconds, probe_timeout_s: seconds };
  const bench = { ...context.bench, ...limits, same_output_command: script };
  const [run] = await runForOutputs({ ...context, bench }, [commit], deriveSeed(context.seed, 'profile'));
  if (!run) throw new Error('The runner returned too few samples.');
  if ('failure' in run) return { fault: describeFailure(run) };
  if (run.code === 0) return { stdout: Buffer.from(run.stdout, 'latin1').toString() };
  return { fault: `It exited with code ${run.code}.${run.stderr ? ` Its output ended:\n${indent(run.stderr)}` : ''}` };
}
