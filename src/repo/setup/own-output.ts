// Builds and tests write into sealed folders, and `./configure` rewrites a Makefile. That is output, not tampering.
import { listTree } from '../../git/commits.js';
import type { Repo } from '../../git/git.js';
import { pathMatcher } from '../../git/patterns.js';
import { isSourceFile } from '../../measure/command-words.js';
import type { Runner } from '../../measure/runner.js';
import { fromSubfolder } from '../../measure/shared-paths.js';
import type { Settings } from '../config/settings.js';

/** One for set-up and one for each command. Names that are new every time would go on for ever. */
const MOST_LESSONS = 4;

/** A runner that adds to `settings.output_paths` what the user's own `commit` writes under the seals, and tries again. */
export function learningOutput(runner: Runner, repo: Repo, commit: string, settings: Settings): Runner {
  let lessons = 0;
  const run: Runner['run'] = async (job, signal) => {
    const samples = await runner.run({ ...job, bench: { ...job.bench, output_paths: settings.output_paths } }, signal);
    const written = samples.flatMap((sample) => (!sample.ok && sample.commit === commit && sample.written) || []);
    if (written.length === 0 || lessons++ >= MOST_LESSONS) return samples;
    const tracked = (await listTree(repo, commit)).map(({ path }) => path);
    // A run that could rewrite a test's code could be made to pass it.
    if (written.some((path) => isSourceFile(path) && tracked.includes(path))) return samples;
    const patterns = written.map((path) => patternFor(path, tracked, settings.subfolder));
    settings.output_paths = [...new Set([...settings.output_paths, ...patterns])];
    return run(job, signal);
  };
  return { distributed: runner.distributed, width: () => runner.width(), close: () => runner.close(), run };
}

/** The topmost folder that holds nothing tracked, with dates and counters left open if that frees no tracked file. */
function patternFor(path: string, tracked: readonly string[], subfolder: string): string {
  const parts = path.split('/');
  const ways = parts.map((_, at) => parts.slice(0, at + 1).join('/'));
  const top = ways.find((way) => !tracked.some((file) => file.startsWith(`${way}/`))) ?? path;
  const exact = fromSubfolder(subfolder, top);
  const open = exact.replace(/(?<=^|\/)[^/]*[a-z][^/]*$/i, (name) => name.replace(/\d+/g, '*'));
  return tracked.some(pathMatcher([open], subfolder)) ? exact : open;
}
