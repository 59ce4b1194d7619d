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

/** The kills begin after `roundsBefore` undisturbed rounds. */
async function survivesKills(options, roundsBefore = 0) {
  const topic = async () => {
    const made = await sums(options);
    if (roundsBefore > 0) await made.run({ rounds: roundsBefore });
    return made;
  };
  const [undisturbed, interrupted] = [await topic(), await topic()];
  const firstRun = await withSteps(['run'], { cwd: undisturbed.repo, env });
  expect(firstRun.code, firstRun.stderr).toBe(0);

  // An agent that is left to finish must never be called again. Ending one early is tested in repo-faults.
  const agentsDone = () => until(() => processesWith(interrupted.log).length === 0);
  const last = await killedAtEachStep(['run'], { cwd: interrupted.repo, env }, agentsDone);
  expect(last.code, last.stderr).toBe(0);
  expect(outcomeOf(interrupted)).toEqual(outcomeOf(undisturbed));
  expect(outcomeOf(interrupted)).toMatchObject({ locks: [], chart: true });
  expect(interrupted.refs('refs/heads')).toEqual(['improve/smaller_sum', 'trunk']);
  expect(interrupted.json('state/agent-settings.json')).toMatchObject({
    status: 'max_iterations',
    iterations: roundsBefore + 1,
  });
  expect(processesWith(interrupted.repo)).toEqual([]);
  git(interrupted.repo, 'fsck', '--no-dangling');

  // Some steps are taken only by a process that has got far without a restart.
  const killed = new Set(last.steps.map(kindOf));
  for (const [at, kind] of firstRun.steps.map(kindOf).entries()) {
    if (killed.has(kind)) continue;
    killed.add(kind);
    const once = await topic();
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

test.concurrent('a round with a repair and a combination', { timeout }, async () => {
  // In round 1, entrant 2 also edits the line that entrant 1 wins with. In round 2 it resolves that conflict.
  const before = `export BREAKS=1
case "$(git branch --show-current)" in
  *1_executor_2) echo 99 >a.txt; echo 101 >b.txt ;;
  *2_executor_2) [ ! -f .git/MERGE_HEAD ] || echo 97 >a.txt ;;
esac`;
  const [, interrupted] = await survivesKills({ before, guard: 'sh guard.sh', settings: { max_iterations: 2 } }, 1);
  const { winner, also_merged, losers } = interrupted.history(2);
  expect([winner, ...also_merged].map(({ job }) => job).sort()).toEqual(['combine', 'new', 'repair']);
  expect(losers).toEqual([]);
});
