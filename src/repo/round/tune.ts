import { commitTree, treeOf } from '../../git/commits.js';
import { deriveSeed } from '../../stats/random.js';
import { count } from '../../system/text.js';
import { tune } from '../../tuner/entry.js';
import { workingPath } from '../state/topic.js';
import type { Checkpoint } from './checkpoint.js';
import type { Round } from './context.js';
import { type Entry, newEntry } from './entry.js';
import { adoptPlan } from './plan.js';
import { APPROVED } from './plan-rules.js';
import { conclude } from './review.js';

type Tuned = NonNullable<Checkpoint['tuned']>;

/** The tuner's entry, if there are knobs. It searches after the agents are done, so that they disturb no trial. */
export async function enterTuner(round: Round, position: number): Promise<Entry[]> {
  const { session, checkpoint, settings } = round;
  const entry = newEntry(round.number, position, 'tuner', 'tuner');
  checkpoint.tuned ??= await search(round, entry);
  const { tuned } = checkpoint;
  if (!tuned) return [];
  round.save();
  if ('none' in tuned) {
    entry.loss = { category: 'no_change', why: tuned.none };
    round.report(entry, 'out');
    return [entry];
  }
  const { hypothesis, files, trials } = tuned;
  entry.commit = tuned.commit;
  entry.summary = `The best point after ${count(trials, 'trial')} this round.`;
  const plan = adoptPlan(round, entry, {
    hypothesis,
    approach_family: 'optimization/tuner',
    target_files: files,
    steps: files.map((file, index) => ({ step: index + 1, file, change: 'Set the knobs as the hypothesis says.' })),
    expected_outcome: { metric: settings.primary_metric, estimated_impact: '', rationale: entry.summary },
    history_reference: {
      builds_on: session.store.rounds > 0 ? 'the trials of earlier rounds' : 'none',
      avoids: 'none',
    },
  });
  conclude(round, Object.assign(entry, { plan }), APPROVED);
  return [entry];
}

async function search(round: Round, entry: Entry): Promise<Tuned | undefined> {
  const { session, settings, checkpoint } = round;
  const { repo } = session.topic;
  const { incumbent, original, noise } = session.measured;
  const { knobs, faults } = await session.knobs.at(incumbent.commit, settings);
  for (const fault of faults) session.warn(`The tuner leaves out a knob: ${fault}`);
  if (knobs.length === 0) return session.cast ? undefined : { none: 'There are no knobs.' };
  round.enter('tuning');
  round.report(entry, 'tuning');
  const found = await tune({
    repo,
    referee: session.referee(deriveSeed(round.seed, 'tuner')),
    incumbent,
    baseline: original,
    noisy: !noise.deterministic,
    knobs,
    trials: settings.tuner_trials,
    seed: settings.tuner_seed ?? round.seed,
    round: round.number,
    memoryFile: workingPath(session.topic, 'tuner_trials.jsonl'),
  });
  if ('none' in found) return found;
  // A trial's commit has no message or date of its own, and this one may enter the user's history.
  const attempt = { tree: await treeOf(repo, found.commit), parents: [incumbent.commit], message: found.hypothesis };
  return { ...found, commit: await commitTree(repo, { ...attempt, date: new Date(checkpoint.started_at) }) };
}
