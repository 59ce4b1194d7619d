import { commitTree, treeOf } from '../../git/commits.js';
import { freeNames } from '../../git/refs.js';
import type { Winner } from '../../measure/verdict.js';
import { maskSecrets } from '../../system/environment.js';
import { clip, count, figure, oneLine } from '../../system/text.js';
import type { Attempt, LostAttempt } from '../state/records.js';
import { attemptRef } from '../state/topic.js';
import type { Decision } from './checkpoint.js';
import type { Round } from './context.js';
import type { Entry } from './entry.js';
import { LESSONS } from './lessons.js';
import type { Contest } from './tournament.js';

/** Turns the contest into merge commits, tag names and a record, and stores that intent before any ref moves. */
export async function decide(
  round: Round,
  entries: readonly Entry[],
  contest: Contest,
  researched: boolean,
): Promise<Decision> {
  round.enter('recording');
  const { checkpoint } = round;
  const { incumbent } = round.session.measured;
  const kept: Attempt[] = [];
  let tip = incumbent;
  for (const winner of contest.winners) {
    const entry = entries.find(({ planId }) => planId === winner.id);
    if (!entry) continue;
    const { standing, estimate } = winner;
    tip = { ...standing, commit: await mergeCommit(round, tip.commit, entry, winner) };
    kept.push({
      ...attemptOf(entry),
      score: standing.score,
      sub_scores: standing.sub_scores,
      estimate,
      merge_commit: tip.commit,
    });
  }
  const lost = entries.filter(({ planId }) => !kept.some(({ plan_id }) => plan_id === planId));
  const record = {
    iteration: round.number,
    baseline_score: incumbent.score,
    research_brief_id: researched ? `round_${round.number}` : null,
    winner: kept[0] ?? null,
    also_merged: kept.slice(1),
    losers: await withTags(
      round,
      lost.map((entry) => loserOf(entry, contest)),
    ),
    base: checkpoint.base,
    tip,
    noise: contest.noise,
    started_at: checkpoint.started_at,
    finished_at: new Date().toISOString(),
  };
  const samples = Object.fromEntries(
    [...contest.winners, ...contest.losers].map((result) => [result.id, result.samples]),
  );
  checkpoint.decision = {
    from: incumbent.commit,
    to: tip.commit,
    record,
    samples,
    ideas_done: ideasDone(checkpoint.ideas, entries[0]),
  };
  round.save();
  return checkpoint.decision;
}

/** A merge of the attempt whose tree is exactly the one that was confirmed. */
async function mergeCommit(round: Round, tip: string, entry: Entry, { standing, estimate }: Winner): Promise<string> {
  const { repo } = round.session.topic;
  const { before, after, gain, interval, pairs } = estimate;
  const evidence =
    interval[0] === interval[1]
      ? `Gain ${figure(gain)}, confirmed by a fresh run.`
      : `Gain ${figure(gain, 3)} (95% interval ${figure(interval[0], 3)} to ${figure(interval[1], 3)}), from ${count(pairs, 'fresh pair')} of runs.`;
  const subject = `Iteration ${round.number}: ${oneLine(entry.plan?.hypothesis ?? '', 240)} (score: ${figure(before)} → ${figure(after)})`;
  const tree = await treeOf(repo, standing.commit);
  return commitTree(repo, {
    tree,
    parents: [tip, entry.commit ?? standing.commit],
    message: `${subject}\n\n${evidence}\n\nPawl-Plan: ${entry.planId}`,
  });
}

function attemptOf({ planId, plan, position, agent, summary, commit, audit, cost }: Entry): Attempt {
  return {
    plan_id: planId,
    score: null,
    approach_family: plan ? clip(plan.approach_family, 100) : agent === 'tuner' ? 'optimization/tuner' : 'other',
    hypothesis: clip(plan?.hypothesis ?? '', 2000),
    sub_scores: {},
    entrant: position,
    agent: maskSecrets(agent),
    summary: summary && clip(summary, 2000),
    commit,
    audit,
    cost_usd: cost,
  };
}

function loserOf(entry: Entry, contest: Contest): LostAttempt {
  const measured = contest.losers.find(({ id }) => id === entry.planId);
  const loss = entry.loss ?? measured;
  if (!loss) throw new Error(`${entry.planId} neither won nor lost`);
  const { what, lesson } = LESSONS[loss.category];
  return {
    ...attemptOf(entry),
    ...(measured && { score: measured.score, sub_scores: measured.sub_scores, estimate: measured.estimate }),
    failure_analysis: { what, why: clip(maskSecrets(loss.why), 2000), category: loss.category, lesson },
  };
}

async function withTags({ session: { topic }, number }: Round, losers: LostAttempt[]): Promise<LostAttempt[]> {
  const changed = losers.filter(({ commit }) => commit);
  const wanted = changed.map(({ entrant = 0, commit }) => ({
    name: attemptRef(topic, 'archive', number, entrant),
    object: commit,
  }));
  const tags = await freeNames(topic.repo, 'refs/tags/', wanted);
  return losers.map((loser) => ({ ...loser, tag: tags[changed.indexOf(loser)] }));
}

/** An idea is cleared only once its plan was executed or rejected. A planner that names the ones it took leaves the rest. */
function ideasDone(ideas: readonly string[], first: Entry | undefined): string[] {
  if (!first?.plan) return [];
  const settled = !first.loss || !['agent_error', 'timeout', 'infrastructure'].includes(first.loss.category);
  const used = first.plan.user_ideas_used;
  return settled ? ideas.filter((_, index) => used === undefined || used.includes(index + 1)) : [];
}
