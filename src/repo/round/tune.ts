import { commitTree, treeOf } from '../../git/commits.js';
import { deriveSeed } from '../../stats/random.js';
import { pluralize } from '../../system/text.js';
import { tune } from '../../tuner/tune.js';
import { APPROVED } from '../rules/plan-rules.js';
import type { Checkpoint } from '../state/checkpoint.js';
import { holdCommit } from '../state/held-commits.js';
import { workingPath } from '../state/topic.js';
import { type Attempt, newAttempt } from './attempt.js';
import type { Round } from './context.js';
import { adoptPlan } from './plan.js';
import { recordReview } from './review.js';

type Tuned = NonNullable<Checkpoint['tuned']>;

/** The tuner's attempt, if there are knobs. It searches after the agents are done, so that they disturb no trial. */
export async function makeTunerAttempt(round: Round, position: number): Promise<Attempt[]> {
  const { session, checkpoint, settings } = round;
  const base = session.measured.incumbent.commit;
  const attempt = newAttempt(round.number, { kind: 'tuner', base, position, agent: 'tuner' });
  checkpoint.tuned ??= await search(round, attempt);
  const { tuned } = checkpoint;
  if (!tuned) return [];
  round.save();
  if ('none' in tuned) {
    attempt.rejection = { category: 'no_change', why: tuned.none };
    round.report(attempt, 'out');
    return [attempt];
  }
  const { hypothesis, files, trials, failed = '' } = tuned;
  attempt.commit = tuned.commit;
  // A resumed round may have searched from an earlier incumbent.
  attempt.base = `${tuned.commit}^`;
  attempt.summary = `The best point after ${pluralize(trials, 'trial')} this round.${failed}`;
  if (failed)
    session.emit({
      type: 'notice',
      message: `Not all of the tuner's trials worked, so a range may be too wide.${failed}`,
    });
  const plan = adoptPlan(round, attempt, {
    hypothesis,
    approach_family: 'optimization/tuner',
    target_files: files,
    steps: files.map((file, index) => ({ step: index + 1, file, change: 'Set the knobs as the hypothesis says.' })),
    expected_outcome: { metric: settings.primary_metric, estimated_impact: '', rationale: attempt.summary },
    history_reference: {
      builds_on: session.store.rounds > 0 ? 'the trials of earlier rounds' : 'none',
      avoids: 'none',
    },
  });
  recordReview(round, Object.assign(attempt, { plan }), APPROVED);
  round.report(attempt, 'ready');
  return [attempt];
}

async function search(round: Round, attempt: Attempt): Promise<Tuned | undefined> {
  const { session, settings, checkpoint } = round;
  const { repo } = session.topic;
  const { incumbent, original, noise } = session.measured;
  const { knobs, faults } = await session.knobs.at(incumbent.commit, settings);
  for (const fault of faults) session.warn(`The tuner leaves out a knob: ${fault}`);
  if (knobs.length === 0) return session.agentFor ? undefined : { none: 'There are no knobs.' };
  round.enter('tuning');
  round.report(attempt, 'tuning');
  const outputs = await round.outputChecks();
  const { seeds, probes } = outputs.matched;
  const found = await tune({
    repo,
    context: session.context(deriveSeed(round.seed, 'tuner')),
    incumbent,
    baseline: original,
    noisy: !noise.deterministic,
    knobs,
    trials: settings.tuner_trials,
    seed: settings.tuner_seed ?? round.seed,
    round: round.number,
    historyFile: workingPath(session.topic, 'tuner_trials.jsonl'),
    checkOutputs: seeds + probes > 0 ? (commit) => outputs.rejectionOf(commit) : undefined,
  });
  if ('none' in found) return found;
  // A trial's commit has no real message or date. Make one that has, since it may enter the user's history.
  const change = { tree: await treeOf(repo, found.commit), parents: [incumbent.commit], message: found.hypothesis };
  const commit = await commitTree(repo, { ...change, date: new Date(checkpoint.started_at) });
  await holdCommit(session.topic, 'round', commit);
  return { ...found, commit };
}
