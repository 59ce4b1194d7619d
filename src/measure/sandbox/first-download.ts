// Go, Cargo and Maven download what they need as they build. In a new clone, the sandbox would stop that.
import type { Repo } from '../../git/git.js';
import type { MeasureEvent, Runner, Sample } from '../runner.js';
import { usesSandbox } from './sandbox.js';
import { projectHas } from './shared-paths.js';
import { cachesFilledByBuilds } from './tool-caches.js';

/**
 * If a command's first run on one of the user's own `commits` fails, this runner runs it once with the network and
 * the build tool's download cache, as `setup_command` would have them. That run is never scored. If it passes, the
 * job starts again under the usual rules.
 */
export function allowingFirstDownload(
  runner: Runner,
  repo: Repo,
  commits: readonly string[],
  onEvent: ((event: MeasureEvent) => void) | undefined,
): Runner {
  if (runner.distributed) return runner;
  const seen = new Set<string>();
  const keyOf = ({ commit, command }: Sample): string => `${commit} ${command}`;
  const run: Runner['run'] = async (job, signal) => {
    const { bench } = job;
    const samples = await runner.run(job, signal);
    const first = samples.filter((sample) => commits.includes(sample.commit) && !seen.has(keyOf(sample)));
    const failed = first.find((sample) => !sample.ok && ['logic_error', 'guard_failed'].includes(sample.failure));
    for (const sample of failed ? [failed] : first) seen.add(keyOf(sample));
    if (!failed || bench.sandbox !== 'auto' || !(await usesSandbox(bench))) return samples;
    const caches = cachesFilledByBuilds((file) => projectHas(repo.top, bench.subfolder, file));
    if (caches.length === 0) return samples;

    const { commit, command, seed } = failed;
    const message = `The ${command} failed. It runs once more with the network, in case its build has to download something.`;
    onEvent?.({ type: 'warning', message });
    const online = { ...bench, sandbox_network: true, writable_paths: [...bench.writable_paths, ...caches] };
    const [again] = await runner.run({ bench: online, runs: [{ commit, command, seed }] }, signal);
    return again?.ok ? run(job, signal) : samples;
  };
  return { distributed: false, width: () => runner.width(), close: () => runner.close(), run };
}
