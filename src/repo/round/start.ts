// What is settled at the start of a round: its seats, and what its agents are told.
import { isAncestor, tryMerge } from '../../git/commits.js';
import { unusedRefNames } from '../../git/refs.js';
import { leastDetectableGain } from '../../measure/verdict/noise.js';
import { messageOrRethrow } from '../../system/errors.js';
import { readInstructions } from '../config/instructions.js';
import { concealerAt } from '../pawl-folder/conceal.js';
import type { Briefing } from '../prompts/briefing.js';
import { digestOf } from '../prompts/digest.js';
import { chooseSeats, findParent, type Parent, possibleFollowUps } from '../rules/seats.js';
import { profileOf } from '../run/profile.js';
import type { Session } from '../run/session.js';
import { type Checkpoint, dropCheckpoint, type Seat, saveCheckpoint } from '../state/checkpoint.js';
import { clearPlans } from '../state/plans.js';
import { attemptRef } from '../state/topic.js';
import { sinceBaseline } from '../state/totals.js';

export async function newCheckpoint(session: Session, iteration: number): Promise<Checkpoint> {
  const { topic, config } = session;
  const entrants = session.agentFor ? config.settings.number_of_agents : 0;
  const wanted = Array.from({ length: entrants }, (_, index) => ({
    name: attemptRef(topic, 'experiment', iteration, index + 1),
  }));
  const checkpoint: Checkpoint = {
    iteration,
    started_at: new Date().toISOString(),
    base: session.measured.incumbent.commit,
    workflow: config.settings.workflow,
    ideas: session.agentFor ? config.ideas : [],
    branches: await unusedRefNames(topic.repo, 'refs/heads/', wanted),
    seats: entrants > 0 && config.settings.follow_ups ? await seatsOf(session) : [],
    started: {},
    earlier: {},
    commits: {},
    salvaged: {},
  };
  // A new round must never reuse the answers of an abandoned round with the same number.
  session.client.forget(`round_${iteration}`);
  dropCheckpoint(topic);
  clearPlans(topic);
  saveCheckpoint(topic, checkpoint);
  return checkpoint;
}

async function seatsOf(session: Session): Promise<Seat[]> {
  const { config, store, measured } = session;
  const history = sinceBaseline(store.history, measured.baseline);
  const followUps: Seat[] = [];
  for (const seat of possibleFollowUps(history, config.settings.benchmark_direction)) {
    const parent = findParent(seat.parent, history);
    if (parent && (await canStartFrom(session, parent))) followUps.push(seat);
  }
  return chooseSeats(history, followUps, config.settings.number_of_agents, config.ideas.length > 0);
}

/** If the user has dropped the attempt or its base from the branch, a follow-up would bring that back. */
async function canStartFrom(session: Session, { attempt, record }: Parent): Promise<boolean> {
  const { repo } = session.topic;
  const tip = session.measured.incumbent.commit;
  const needed = attempt.merge_commit ?? record.base;
  if (!attempt.commit || !needed || !(await isAncestor(repo, needed, tip))) return false;
  try {
    await tryMerge(repo, tip, attempt.commit);
    return true;
  } catch (error) {
    session.warn(`${attempt.plan_id} gets no follow-up, since it cannot be merged. ${messageOrRethrow(error)}`);
    return false;
  }
}

export async function briefingFor(session: Session, { iteration, base, branches }: Checkpoint): Promise<Briefing> {
  const { topic, config, store } = session;
  const { settings } = config;
  const { baseline, incumbent, noise } = session.measured;
  const hasModels = branches.length > 0;
  const conceal = await concealerAt(topic.repo, base, hasModels ? settings : { ...settings, hidden_files: [] });
  return {
    round: iteration,
    settings,
    goal: config.goal.text,
    phase: session.phase,
    harness: config.harness,
    instructions: hasModels ? readInstructions(topic, settings, session.warnOnce) : [],
    baseline: { score: baseline.baseline_score, sub_scores: baseline.sub_scores },
    incumbent,
    method: baseline.method,
    detectable: leastDetectableGain(noise, incumbent.score, { ...settings, min_gain: 0 }, baseline.method),
    benchmarkSeconds: baseline.samples.at(-1)?.seconds,
    profile: hasModels ? await profileOf(session, base) : undefined,
    hasProbes: config.probes.length > 0,
    digest: hasModels ? conceal(digestOf(store.history, baseline.after_round, settings.benchmark_direction)) : '',
    conceal,
  };
}
