import { join, resolve } from 'node:path';
import { listTree, type TreeEntry } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pluralize } from '../../system/text.js';
import type { Baseline } from '../baseline/baseline.js';
import { readCommand } from '../parse-command.js';
import type { Bench } from '../runner.js';
import { namePaths } from '../seals/check-diff.js';
import type { MeasureContext } from '../verdict/types.js';
import type { CheckResult } from './check.js';
import { installedPythonRoots, likelyPythonRoots, workspaceInstalls } from './editable-installs.js';
import { type Editable, type EmptyingEffect, effectOfEmptying, emptiedCommit } from './empty-files-probe.js';
import { explainFailedRun } from './explain-failure.js';

interface CheckoutProbe {
  repo: Repo;
  context: MeasureContext;
  commit: string;
  baseline: Baseline;
  files: Editable;
}

/** `pythonPath` is the value of `python_path` that the result assumes. */
type CheckoutCheck = CheckResult & { pythonPath: string[] };

const OWN_INSTALL = 'Give each checkout an install of its own with setup_command (--setup)';

export function withPythonPath(context: MeasureContext, python_path: string[]): MeasureContext {
  return { ...context, bench: { ...context.bench, python_path } };
}

/** Whether the benchmark measures the checkout that it runs in, and not the user's own or a server left running. */
export async function checkMeasuresWorktree(probe: CheckoutProbe): Promise<CheckoutCheck> {
  const { repo, context, baseline, files } = probe;
  const { bench } = context;
  const editable = files.all.map(({ path }) => path);
  const refuse = (message: string): CheckoutCheck => ({ status: 'failed', message, pythonPath: bench.python_path });
  if (editable.length === 0) {
    return refuse('No tracked file may be edited, so nothing can be improved. Widen editable_files, or seal less.');
  }
  const linked = workspaceInstalls(repo, bench, editable).filter((path) => !bench.copied_paths?.includes(path));
  if (linked.length > 0) {
    return refuse(
      `The benchmark would not read the checkout that it runs in: the workspace links in ${namePaths(linked)} lead back to your own. Add that to copied_paths.`,
    );
  }
  const pythonPath = [...new Set([...bench.python_path, ...(await installedPythonRoots(repo, bench, editable))])];
  if (baseline.format === 'pass_fail' && baseline.scored.score === 0) {
    const message = 'The benchmark fails already, so emptying files would show nothing.';
    return { status: 'skipped', message, pythonPath };
  }
  return checkByEmptying(probe, pythonPath);
}

/** Returns, without a run, the settings that keep the benchmark from measuring the user's own checkout for both commits. */
export async function avoidOwnCheckout(
  repo: Repo,
  bench: Bench,
  commit: string,
  warn: (message: string) => void,
): Promise<Pick<Bench, 'python_path' | 'copied_paths'>> {
  const files = (await listTree(repo, commit)).map(({ path }) => path);
  if (namesOwnCheckout(repo, bench))
    warn(`The benchmark names ${repo.top}. What it reads there is the same for both sides: use relative paths.`);
  return {
    python_path: [...new Set([...bench.python_path, ...(await installedPythonRoots(repo, bench, files))])],
    copied_paths: [...new Set([...(bench.copied_paths ?? []), ...workspaceInstalls(repo, bench, files)])],
  };
}

async function checkByEmptying(probe: CheckoutProbe, known: string[]): Promise<CheckoutCheck> {
  const { repo, context, commit, baseline, files } = probe;
  const { bench } = context;
  const tryEmptying = async (entries: TreeEntry[], pythonPath: string[]): Promise<EmptyingEffect> => {
    const emptied = await emptiedCommit(repo, commit, entries);
    return effectOfEmptying(withPythonPath(context, pythonPath), commit, emptied, baseline.noise.deterministic);
  };
  const first = files.code.length > 0 ? files.code : files.wider;
  const effect = await tryEmptying(first, known);
  if (typeof effect === 'object') {
    const cause = await explainFailedRun(repo, withPythonPath(context, known), effect.broken);
    const install = `An editable Python install points at your own checkout, and the benchmark fails with ${namePaths(known)} put ahead of it. ${OWN_INSTALL}.\n`;
    const message = (known.length > bench.python_path.length ? install : '') + cause;
    return { status: 'failed', message, pythonPath: bench.python_path };
  }
  if (effect !== 'none') return passingCheck(probe, effect, first, known);

  const paths = files.all.map(({ path }) => path);
  const guessed = [...new Set([...known, ...likelyPythonRoots(bench.subfolder, paths)])];
  const second = guessed.length > known.length ? await tryEmptying(first, guessed) : 'none';
  if (second === 'failed' || second === 'moved') return passingCheck(probe, second, first, guessed);

  const absolute = namesOwnCheckout(repo, bench);
  const last = !absolute && files.wider.length > first.length ? await tryEmptying(files.wider, known) : 'none';
  if (last === 'failed' || last === 'moved') {
    const message = `The benchmark reacts to its own script or data being emptied, but not to ${namePaths(first.map(({ path }) => path))}. If it should measure that code, it is reading another copy.`;
    return { status: 'warning', message, pythonPath: known };
  }
  const causes = absolute
    ? `It names ${repo.top}, which is your own checkout. Use relative paths.`
    : `Look for an absolute path, an installed copy of the project, a server that was already running, or editable_files that miss the measured code. For an installed copy: ${OWN_INSTALL.toLowerCase()}.`;
  const message = `The benchmark does not read the checkout that it runs in: with ${pluralize(first.length, 'editable file')} emptied, it scores the same. ${causes}`;
  return { status: 'failed', message, pythonPath: bench.python_path };
}

function passingCheck(
  { repo, context }: CheckoutProbe,
  effect: 'failed' | 'moved',
  emptied: TreeEntry[],
  pythonPath: string[],
): CheckoutCheck {
  const seen = `With ${pluralize(emptied.length, 'editable file')} emptied, ${effect === 'failed' ? 'the benchmark fails' : 'the score moves'}`;
  if (namesOwnCheckout(repo, context.bench)) {
    const message = `${seen}, but it also names ${repo.top}. What it reads there is never a candidate's: use relative paths.`;
    return { status: 'warning', message, pythonPath };
  }
  const python =
    pythonPath.length > 0 ? ` PYTHONPATH starts with ${namePaths(pythonPath)}, ahead of the installed copy.` : '';
  return { status: 'ok', message: `${seen}, so it reads the checkout that it runs in.${python}`, pythonPath };
}

/** Whether the benchmark names the absolute path of the user's checkout, other than to reach a shared path. */
function namesOwnCheckout(repo: Repo, bench: Bench): boolean {
  const here = join(repo.top, bench.subfolder);
  const { text } = readCommand(bench.benchmark_command, here);
  const rest = bench.shared_paths.reduce((left, path) => left.replaceAll(resolve(here, path), ''), text);
  return rest.split(repo.top).some((after, at) => at > 0 && !/^[\w.-]/.test(after));
}
