import { sumBy } from '../../stats/pass-rates.js';
import { fewestCalls, mostCalls } from '../evaluate/estimate.js';
import { MOST_PROPOSER_CALLS } from '../stages/propose.js';
import type { Suite } from '../suite/suite.js';
import { MOST_AIMS, trialsOfAim } from '../verdict/screen.js';
import { CANDIDATES_PER_ATTEMPT } from './attempt.js';
import type { ImproveOptions, RunEstimate } from './options.js';
import type { PreparedSkill } from './prepare.js';
import { limitsOf } from './progress.js';

/** What a run may take, before any call is made. */
export function estimateRun(ready: readonly PreparedSkill[], options: ImproveOptions): RunEstimate {
  const { maxIterations, maxRetries } = limitsOf(options);
  const edits = maxIterations * (1 + maxRetries);
  // A trial of an aim may need a grader too.
  const perAttempt = MOST_PROPOSER_CALLS + CANDIDATES_PER_ATTEMPT * MOST_AIMS * trialsOfAim(MOST_AIMS) * 2;
  const most = (suite: Suite | undefined): number =>
    suite ? edits * perAttempt + maxIterations * mostCalls(suite, 1 + maxRetries) : edits;
  const suites = ready.flatMap(({ skill, suite }) => {
    if (!suite) return [];
    // Both texts are run, and before that the current one on the tasks that the proposer sees.
    const calls_for_verdict = 1 + fewestCalls(suite, ({ holdout }) => (holdout ? 2 : 3));
    return { skill: skill.path, paths: suite.paths, tasks: suite.tasks.length, calls_for_verdict };
  });
  return {
    calls: sumBy(ready, ({ suite }) => most(suite)),
    feedback: ready.some(({ complaints }) => complaints.length > 0),
    suites,
  };
}
