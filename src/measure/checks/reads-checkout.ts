import { join, resolve } from 'node:path';
import type { TreeEntry } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { count } from '../../system/text.js';
import type { Baseline } from '../baseline.js';
import { readCommand } from '../command-text.js';
import type { Bench } from '../runner.js';
import { namePaths } from '../seals.js';
import type { Referee } from '../verdict.js';
import type { Finding } from './check.js';
import { type Editable, emptiedCommit, type Reaction, reactionTo } from './emptied.js';
import { explainFailedRun } from './explain.js';
import { installedPythonRoots, likelyPythonRoots, linkedPackages } from './installs.js';

interface Subject {
  repo: Repo;
  referee: Referee;
  commit: string;
  baseline: Baseline;
  files: Editable;
}

/** `pythonPath` is what the finding holds for. */
type Result = Finding & { pythonPath: string[] };

const OWN_INSTALL = 'Give each checkout an install of its own with setup_command (--setup)';

export function linkedPackageFault(linked: string[]): string {
  return `The benchmark would not read the checkout that it runs in: the shared workspace link ${namePaths(linked)} leads back to your own. ${OWN_INSTALL}, such as "npm ci", and take node_modules out of shared_paths.`;
}

export function withPythonPath(referee: Referee, python_path: string[]): Referee {
  return { ...referee, bench: { ...referee.bench, python_path } };
}

/** Whether the benchmark measures the checkout that it runs in, and not the user's own or a server left running. */
export async function checkReadsCheckout(subject: Subject): Promise<Result> {
  const { repo, referee, baseline, files } = subject;
  const { bench } = referee;
  const editable = files.all.map(({ path }) => path);
  const refuse = (message: string): Result => ({ status: 'failed', message, pythonPath: bench.python_path });
  if (editable.length === 0) {
    return refuse('No tracked file may be edited, so nothing can be improved. Widen editable_files, or seal less.');
  }
  const linked = linkedPackages(repo, bench, editable);
  if (linked.length > 0) return refuse(linkedPackageFault(linked));
  const pythonPath = [...new Set([...bench.python_path, ...(await installedPythonRoots(repo, bench, editable))])];
  if (baseline.format === 'pass_fail' && baseline.standing.score === 0) {
    return {
      status: 'skipped',
      message: 'The benchmark fails already, so emptying files would show nothing.',
      pythonPath,
    };
  }
  return emptyAndSee(subject, pythonPath);
}

async function emptyAndSee(subject: Subject, known: string[]): Promise<Result> {
  const { repo, referee, commit, baseline, files } = subject;
  const { bench } = referee;
  const react = async (entries: TreeEntry[], pythonPath: string[]): Promise<Reaction> => {
    const emptied = await emptiedCommit(repo, commit, entries);
    return reactionTo(withPythonPath(referee, pythonPath), commit, emptied, baseline.noise.deterministic);
  };
  const first = files.code.length > 0 ? files.code : files.wider;
  const reaction = await react(first, known);
  if (typeof reaction === 'object') {
    const cause = await explainFailedRun(repo, withPythonPath(referee, known), reaction.broken);
    const install = `An editable Python install points at your own checkout, and the benchmark fails with ${namePaths(known)} put ahead of it. ${OWN_INSTALL}.\n`;
    const message = (known.length > bench.python_path.length ? install : '') + cause;
    return { status: 'failed', message, pythonPath: bench.python_path };
  }
  if (reaction !== 'none') return passed(subject, reaction, first, known);

  const paths = files.all.map(({ path }) => path);
  const guessed = [...new Set([...known, ...likelyPythonRoots(bench.subfolder, paths)])];
  const second = guessed.length > known.length ? await react(first, guessed) : 'none';
  if (second === 'failed' || second === 'moved') return passed(subject, second, first, guessed);

  const absolute = namesOwnCheckout(repo, bench);
  const last = !absolute && files.wider.length > first.length ? await react(files.wider, known) : 'none';
  if (last === 'failed' || last === 'moved') {
    const message = `The benchmark reacts to its own script or data being emptied, but not to ${namePaths(first.map(({ path }) => path))}. If it should measure that code, it is reading another copy.`;
    return { status: 'warning', message, pythonPath: known };
  }
  const causes = absolute
    ? `It names ${repo.top}, which is your own checkout. Use relative paths.`
    : `Look for an absolute path, an installed copy of the project, a server that was already running, or editable_files that miss the measured code. For an installed copy: ${OWN_INSTALL.toLowerCase()}.`;
  const message = `The benchmark does not read the checkout that it runs in: with ${count(first.length, 'editable file')} emptied, it scores the same. ${causes}`;
  return { status: 'failed', message, pythonPath: bench.python_path };
}

function passed(
  { repo, referee }: Subject,
  reaction: 'failed' | 'moved',
  emptied: TreeEntry[],
  pythonPath: string[],
): Result {
  const seen = `With ${count(emptied.length, 'editable file')} emptied, ${reaction === 'failed' ? 'the benchmark fails' : 'the score moves'}`;
  if (namesOwnCheckout(repo, referee.bench)) {
    const message = `${seen}, but it also names ${repo.top}. What it reads there is never a candidate's: use relative paths.`;
    return { status: 'warning', message, pythonPath };
  }
  const python =
    pythonPath.length > 0 ? ` PYTHONPATH starts with ${namePaths(pythonPath)}, ahead of the installed copy.` : '';
  return { status: 'ok', message: `${seen}, so it reads the checkout that it runs in.${python}`, pythonPath };
}

/** Whether the benchmark holds the absolute path of the user's checkout, other than to reach a shared path. */
export function namesOwnCheckout(repo: Repo, bench: Bench): boolean {
  const here = join(repo.top, bench.subfolder);
  const { text } = readCommand(bench.benchmark_command, here);
  const rest = bench.shared_paths.reduce((left, path) => left.replaceAll(resolve(here, path), ''), text);
  return rest.split(repo.top).some((after, at) => at > 0 && !/^[\w.-]/.test(after));
}
