import { basename, join, relative } from 'node:path';
import { commitTree, editTree, listTree, type TreeEntry, writeBlob } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { mean, standardDeviation } from '../../stats/summary.js';
import { isSourceFile, readCommand } from '../parse-command.js';
import type { Bench, Run } from '../runner.js';
import { type FailedSample, runJob } from '../verdict/pairs.js';
import type { MeasureContext } from '../verdict/types.js';

/** Emptying one of these breaks every command, whichever copy of the code the command reads. */
const PROJECT_FILE =
  /^(\..*|package(-lock)?\.json|[jt]sconfig.*\.json|.*\.config\.[cm]?[jt]s|pnpm-.*\.yaml|.*\.lock|pyproject\.toml|setup\.(py|cfg)|conftest\.py|(pytest|tox)\.ini|requirements.*\.txt|Cargo\.toml|build\.(rs|zig)|go\.(mod|sum|work)|(GNU)?[mM]akefile|justfile|CMakeLists\.txt|meson\.build|pom\.xml|.*\.gradle(\.kts)?|Gemfile|composer\.json)$/;

/** The files that a candidate may change. */
export interface Editable {
  all: TreeEntry[];
  /** Source files, other than the scripts that the commands start from. */
  code: TreeEntry[];
  /** What to empty if emptying `code` has no effect. It also includes data files and those scripts. */
  wider: TreeEntry[];
}

export async function editableFiles(repo: Repo, commit: string, bench: Bench, scope: string[]): Promise<Editable> {
  const [isSealed, inScope] = [pathMatcher(bench.sealed_files, bench.subfolder), pathMatcher(scope, bench.subfolder)];
  const all = (await listTree(repo, commit)).filter(
    ({ path, mode }) => mode.startsWith('100') && !isSealed(path) && (scope.length === 0 || inScope(path)),
  );
  const commands = [bench.benchmark_command, bench.guard_command, bench.same_output_command, bench.setup_command].join(
    '\n',
  );
  const named = readCommand(commands, join(repo.top, bench.subfolder)).files.map((path) => relative(repo.top, path));
  const content = all.filter(({ path }) => !PROJECT_FILE.test(basename(path)));
  const sources = content.filter(({ path }) => isSourceFile(path));
  return { all, code: sources.filter(({ path }) => !named.includes(path)), wider: sources.length > 0 ? content : all };
}

/** A commit in which the files exist but are empty. No ref points to it. */
export async function emptiedCommit(repo: Repo, commit: string, files: readonly TreeEntry[]): Promise<string> {
  const object = await writeBlob(repo, Buffer.alloc(0));
  const entries = files.map((entry) => ({ ...entry, object }));
  const tree = await editTree(repo, commit, entries);
  return commitTree(repo, { tree, parents: [commit], message: 'Empty the editable files', date: new Date(0) });
}

/** `broken`: the commit itself has no score, or the machine failed, so nothing was learnt. */
export type EmptyingEffect = 'failed' | 'moved' | 'none' | { broken: FailedSample };

/** For a number of pairs, the Student's t to exceed. Noise alone exceeds each about once in 1,000 times. */
const T_THRESHOLDS = new Map([
  [3, 31.6],
  [6, 6.87],
  [14, 4.22],
]);
const MAX_PAIRS = 14;

/** What emptying the files does to the benchmark, on pairs of runs that share a seed. */
export async function effectOfEmptying(
  context: MeasureContext,
  commit: string,
  emptied: string,
  exact: boolean,
): Promise<EmptyingEffect> {
  const shifts: number[] = [];
  while (shifts.length < MAX_PAIRS) {
    const seed = shifts.length + 1;
    const order = seed % 2 === 0 ? [emptied, commit] : [commit, emptied];
    const runs = order.map((side): Run => ({ commit: side, command: 'benchmark', seed }));
    const samples = await runJob(context, runs);
    const [original, empty] = seed % 2 === 0 ? samples.toReversed() : samples;
    if (!original || !empty) throw new Error('The runner returned too few samples.');
    if (!original.ok) return { broken: original };
    if (!empty.ok) return empty.failure === 'infrastructure' ? { broken: empty } : 'failed';
    shifts.push(empty.score - original.score);
    if (exact) return shifts[0] === 0 ? 'none' : 'moved';
    if (shifts.length >= 6 && shifts.every((shift) => shift === 0)) return 'none';
    if (studentsT(shifts) > (T_THRESHOLDS.get(shifts.length) ?? Number.POSITIVE_INFINITY)) return 'moved';
  }
  // A spike or two can hide a shift in the mean, but the signs of the shifts still show it.
  const agreeing = [1, -1].map((sign) => shifts.filter((shift) => Math.sign(shift) === sign).length);
  return Math.max(...agreeing) >= MAX_PAIRS - 1 ? 'moved' : 'none';
}

function studentsT(values: readonly number[]): number {
  return (Math.abs(mean(values)) * Math.sqrt(values.length)) / standardDeviation(values);
}
