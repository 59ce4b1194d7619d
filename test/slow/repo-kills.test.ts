import { expect, test } from 'vitest';
import { read } from '../helpers/files.js';
import { git } from '../helpers/git.js';
import { KILL_STEPS, killedAt, killedAtEachStep, withSteps } from '../helpers/kills.js';
import { outcomeOf } from '../helpers/outcome.js';
import { until } from '../helpers/pawl.js';
import { processesWith } from '../helpers/processes.js';
import { FIRST_MERGES, sums } from '../helpers/sums.js';

const env = KILL_STEPS;
const timeout = 1_200_000;

/** A step's kind, with its git command or its file's name. */
function sortOf(step) {
  const [, kind, command, file] = step.match(/^(\w+) (?:\[(?:"-[^"]*",)*"([\w-]+)|"[^"]*\/[\d.]*([^/"]*?)[\d.]*")/);
  return `${kind} ${command ?? file.replace(/^[0-9a-f]{20,}/, '')}`;
}

async function survivesKills(options) {
  const [calm, rough] = [await sums(options), await sums(options)];
  const undisturbed = await withSteps(['run'], { cwd: calm.repo, env });
  expect(undisturbed.code, undisturbed.stderr).toBe(0);

  // An agent that is left to finish must never be called again. Ending one early is tested in repo-faults.
  const agentsDone = () => until(() => processesWith(rough.log).length === 0);
  const last = await killedAtEachStep(['run'], { cwd: rough.repo, env }, agentsDone);
  expect(last.code, last.stderr).toBe(0);
  expect(outcomeOf(rough)).toEqual(outcomeOf(calm));
  expect(outcomeOf(rough)).toMatchObject({ locks: [], chart: true });
  expect(rough.refs('refs/heads')).toEqual(['improve/smaller_sum', 'trunk']);
  expect(rough.json('state/agent-settings.json')).toMatchObject({ status: 'max_iterations', iterations: 1 });
  expect(processesWith(rough.repo)).toEqual([]);
  git(rough.repo, 'fsck', '--no-dangling');

  // Some steps are taken only by a process that has got far without a restart.
  const killed = new Set(last.steps.map(sortOf));
  for (const [at, sort] of undisturbed.steps.map(sortOf).entries()) {
    if (killed.has(sort)) continue;
    killed.add(sort);
    const once = await sums(options);
    expect((await killedAt(at + 1, ['run'], { cwd: once.repo, env })).signal).toBe('SIGKILL');
    await once.run();
    expect(outcomeOf(once), sort).toEqual(outcomeOf(calm));
  }
  return [calm, rough];
}

test.concurrent('a full round with a winner, a stacked winner and a loser', { timeout }, async () => {
  const [, rough] = await survivesKills({ guard: 'sh guard.sh', settings: { workflow: 'full' } });
  expect(rough.merges()).toEqual(FIRST_MERGES);
  expect(rough.refs('refs/tags')).toEqual(['archive/round_1_executor_3']);
  expect(rough.calls()).toHaveLength(13);
});

test.concurrent("the tuner's round", { timeout }, async () => {
  const both = await survivesKills({
    files: { 'knob.sh': 'size=90 # tune: 1..99\n', 'bench.sh': '. ./knob.sh && echo $((size + 100))\n' },
    agent: 'tuner',
    scope: ['knob.sh'],
    settings: { tuner_trials: 3, tuner_seed: 1 },
  });
  const [calm, rough] = both.map(({ root }) => read(root, 'state/tuner_trials.jsonl').match(/^.*"trial".*$/gm));
  expect(rough).toEqual(calm);
  expect(both[1].merges()).toHaveLength(1);
});
