// What is settled at the start of a round: its seats, and what its agents are told.
import { isAncestor } from '../../git/commits.js';
import { readRefs, unusedRefNames } from '../../git/refs.js';
import { leastDetectableGain } from '../../measure/verdict/noise.js';
import { attemptsIn } from '../attempt-details.js';
import { readInstructions } from '../config/instructions.js';
import { concealerAt } from '../pawl-folder/conceal.js';
import type { Briefing } from '../prompts/briefing.js';
import { digestOf } from '../prompts/digest.js';
import { chooseSeats } from '../rules/seats.js';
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

async function seatsOf({ topic, config, store, measured }: Session): Promise<Seat[]> {
  const history = sinceBaseline(store.history, measured.baseline);
  const last = history.at(-1);
  // If the user has dropped the last round's base from the branch, merging one of its attempts would bring that back.
  const isOnBranch = last?.base && (await isAncestor(topic.repo, last.base, measured.incumbent.commit));
  const commits = isOnBranch ? attemptsIn(last).flatMap(({ commit }) => commit ?? []) : [];
  const present = await readRefs(topic.repo, commits);
  return chooseSeats({
    history,
    seats: config.settings.number_of_agents,
    hasUserIdeas: config.ideas.length > 0,
    direction: config.settings.benchmark_direction,
    canStartFrom: (commit) => present.has(commit),
  });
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
