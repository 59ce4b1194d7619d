import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { initRepo, runRepo } from '../../src/index.js';
import { shellQuote } from '../../src/system/text.js';
import { read, tempFolder } from './files.js';
import { makeRepo } from './git.js';
import { inspect, SUMS } from './scenario.js';

const SUMS_AGENT = shellQuote(fileURLToPath(new URL('sums-agent.sh', import.meta.url)));

/** The merges of a round that `sums-agent.sh` plays undisturbed. */
export const FIRST_MERGES = ['Iteration 1: Idea 1.1 (score: 300 → 297)', 'Iteration 1: Idea 1.2 (score: 297 → 295)'];

/** A topic that the built command can run, with `sums-agent.sh` as its agent. `before` is shell code for each call. */
export async function sums({
  files = {},
  repo = makeRepo({ ...SUMS, ...files }),
  settings = {},
  before = '',
  ...options
} = {}) {
  const log = join(tempFolder({ calls: '' }), 'calls');
  const { root } = await initRepo({
    repo,
    goal: 'Smaller sum',
    benchmark: 'sh bench.sh',
    direction: 'lower',
    agent: `command:${before}\nsh ${SUMS_AGENT} ${log}`,
    settings: { check_benchmark: false, sandbox: 'off', max_iterations: 1, workflow: 'lean', ...settings },
    consent: () => true,
    ...options,
  });
  const warnings = [];
  const onEvent = (event) => event.type === 'warning' && warnings.push(event.message);
  return {
    ...inspect(repo, root),
    log,
    warnings,
    calls: () => read(log).split('\n').filter(Boolean).sort(),
    run: (more = {}) => runRepo({ repo, onEvent, ...more }),
    /** Runs until the round reaches `step`, and stops there. */
    runUntil(step) {
      const stop = new AbortController();
      return runRepo({ repo, signal: stop.signal, onEvent: (event) => event.step === step && stop.abort() });
    },
  };
}
