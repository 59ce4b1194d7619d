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
function kindOf(step) {
  const [, kind, command, file] = step.match(/^(\w+) (?:\[(?:"-[^"]*",)*"([\w-]+)|"[^"]*\/[\d.]*([^/"]*?)[\d.]*")/);
  return `${kind} ${command ?? file.replace(/^[0-9a-f]{20,}/, '')}`;
}

async function survivesKills(options) {
  const [undisturbed, interrupted] = [await sums(options), await sums(options)];
  const firstRun = await withSteps(['run'], { cwd: undisturbed.repo, env });
  expect(firstRun.code, firstRun.stderr).toBe(0);

  // An agent that is left to finish must never be called again. Ending one early is tested in repo-faults.
  const agentsDone = () => until(() => processesWith(interrupted.log).length === 0);
  const last = await killedAtEachStep(['run'], { cwd: interrupted.repo, env }, agentsDone);
  expect(last.code, last.stderr).toBe(0);
  expect(outcomeOf(interrupted)).toEqual(outcomeOf(undisturbed));
  expect(outcomeOf(interrupted)).toMatchObject({ locks: [], chart: true });
  expect(interrupted.refs('refs/heads')).toEqual(['improve/smaller_sum', 'trunk']);
  expect(interrupted.json('state/agent-settings.json')).toMatchObject({ status: 'max_iterations', iterations: 1 });
  expect(processesWith(interrupted.repo)).toEqual([]);
  git(interrupted.repo, 'fsck', '--no-dangling');

  // Some steps are taken only by a process that has got far without a restart.
  const killed = new Set(last.steps.map(kindOf));
  for (const [at, kind] of firstRun.steps.map(kindOf).entries()) {
    if (killed.has(kind)) continue;
    killed.add(kind);
    const once = await sums(options);
    expect((await killedAt(at + 1, ['run'], { cwd: once.repo, env })).signal).toBe('SIGKILL');
    await once.run();
    expect(outcomeOf(once), kind).toEqual(outcomeOf(undisturbed));
  }
  return [undisturbed, interrupted];
}

test.concurrent('a full round with a winner, a stacked winner and a loser', { timeout }, async () => {
  const [, interrupted] = await survivesKills({ guard: 'sh guard.sh', settings: { workflow: 'full' } });
  expect(interrupted.merges()).toEqual(FIRST_MERGES);
  expect(interrupted.refs('refs/tags')).toEqual(['archive/round_1_executor_3']);
  expect(interrupted.calls()).toHaveLength(15);
});

test.concurrent("the tuner's round", { timeout }, async () => {
  const both = await survivesKills({
    files: { 'knob.sh': 'size=90 # tune: 1..99\n', 'bench.sh': '. ./knob.sh && echo $((size + 100))\n' },
    agent: 'tuner',
    scope: ['knob.sh'],
    settings: { tuner_trials: 3, tuner_seed: 1 },
  });
  const [undisturbed, interrupted] = both.map(({ root }) =>
    read(root, 'state/tuner_trials.jsonl').match(/^.*"trial".*$/gm),
  );
  expect(interrupted).toEqual(undisturbed);
  expect(both[1].merges()).toHaveLength(1);
});
