import { commitTree, treeOf } from '../../git/commits.js';
import { countLines } from '../../git/diff.js';
import { unusedRefNames } from '../../git/refs.js';
import { formatScore } from '../../measure/score.js';
import { describeRatio, formatScores } from '../../measure/verdict/rejections.js';
import type { TournamentResult } from '../../measure/verdict/select-winners.js';
import type { Winner } from '../../measure/verdict/types.js';
import { maskSecrets } from '../../system/environment.js';
import { clip, formatNumber, oneLine, pluralize } from '../../system/text.js';
import type { RoundDecision } from '../state/checkpoint.js';
import type { AttemptRecord, LostAttemptRecord } from '../state/records.js';
import { attemptRef } from '../state/topic.js';
import type { Attempt } from './attempt.js';
import type { Round } from './context.js';
import { LESSONS } from './lessons.js';

/** Turns the tournament's result into merge commits, tag names and a record. Stores them before any ref moves. */
export async function buildDecision(
  round: Round,
  attempts: readonly Attempt[],
  result: TournamentResult,
  researched: boolean,
): Promise<RoundDecision> {
  round.enter('recording');
  const { checkpoint } = round;
  const { incumbent } = round.session.measured;
  const kept: AttemptRecord[] = [];
  let tip = incumbent;
  for (const winner of result.winners) {
    const attempt = attempts.find(({ planId }) => planId === winner.id);
    if (!attempt) continue;
    const { scored, estimate } = winner;
    const checks = await checksOf(round, tip.commit, winner);
    tip = { ...scored, commit: await mergeCommit(round, tip.commit, attempt, winner) };
    kept.push({
      ...attemptRecordOf(attempt),
      score: scored.score,
      sub_scores: scored.sub_scores,
      estimate,
      checks,
      merge_commit: tip.commit,
    });
  }
  const lost = attempts.filter(({ planId }) => !kept.some(({ plan_id }) => plan_id === planId));
  const losers = lost.map((attempt) => loserOf(attempt, result));
  const record = {
    iteration: round.number,
    baseline_score: incumbent.score,
    metric: round.settings.primary_metric,
    unit: round.session.measured.baseline.method?.unit,
    research_brief_id: researched ? `round_${round.number}` : null,
    winner: kept[0] ?? null,
    also_merged: kept.slice(1),
    losers: await withTags(round, losers),
    base: checkpoint.base,
    tip,
    noise: result.noise,
    started_at: checkpoint.started_at,
    finished_at: new Date().toISOString(),
  };
  const samples = Object.fromEntries([...result.winners, ...result.losers].map(({ id, samples }) => [id, samples]));
  checkpoint.decision = {
    from: incumbent.commit,
    to: tip.commit,
    record,
    samples,
    ideas_done: ideasDone(checkpoint.ideas, attempts[0]),
  };
  round.save();
  return checkpoint.decision;
}

async function checksOf(round: Round, tip: string, { scored, memory }: Winner): Promise<AttemptRecord['checks']> {
  const lines = await countLines(round.session.topic.repo, tip, scored.commit);
  return { guard: round.settings.guard_command !== null, ...(await round.outputChecks()).matched, memory, lines };
}

/** A merge of the attempt whose tree is exactly the one that was confirmed. */
async function mergeCommit(round: Round, tip: string, attempt: Attempt, { scored, estimate }: Winner): Promise<string> {
  const { repo } = round.session.topic;
  const { gain, interval, pairs } = estimate;
  const ratio = describeRatio(estimate);
  const evidence =
    interval[0] === interval[1]
      ? `Gain ${formatScore(gain, estimate.unit)}, confirmed by a fresh run.`
      : `${ratio ? `Ratio ${ratio}` : `Gain ${formatNumber(gain, 3)} (95% interval ${formatNumber(interval[0], 3)} to ${formatNumber(interval[1], 3)})`}, from ${pluralize(pairs, 'fresh pair')} of runs.`;
  const subject = `Iteration ${round.number}: ${oneLine(attempt.plan?.hypothesis ?? '', 240)} (score: ${formatScores(estimate)})`;
  const tree = await treeOf(repo, scored.commit);
  const unaudited = attempt.audit?.verdict === 'unaudited' ? ' The change is unaudited.' : '';
  const message = `${subject}\n\n${evidence}${unaudited}\n\nPawl-Plan: ${attempt.planId}`;
  return commitTree(repo, { tree, parents: [tip, attempt.commit ?? scored.commit], message });
}

function attemptRecordOf(attempt: Attempt): AttemptRecord {
  const { kind, planId, plan, position, agent, summary, commit, audit, cost } = attempt;
  return {
    plan_id: planId,
    score: null,
    approach_family: plan ? clip(plan.approach_family, 100) : kind === 'tuner' ? 'optimization/tuner' : 'other',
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

function loserOf(attempt: Attempt, result: TournamentResult): LostAttemptRecord {
  const measured = result.losers.find(({ id }) => id === attempt.planId);
  const rejection = attempt.rejection ?? measured;
  if (!rejection) throw new Error(`${attempt.planId} neither won nor lost`);
  const { what, lesson } = LESSONS[rejection.category];
  return {
    ...attemptRecordOf(attempt),
    ...(measured && { score: measured.score, sub_scores: measured.sub_scores, estimate: measured.estimate }),
    failure_analysis: { what, why: clip(maskSecrets(rejection.why), 2000), category: rejection.category, lesson },
  };
}

async function withTags(round: Round, losers: LostAttemptRecord[]): Promise<LostAttemptRecord[]> {
  const { topic } = round.session;
  const changed = losers.filter(({ commit }) => commit);
  const wanted = changed.map(({ entrant = 0, commit }) => ({
    name: attemptRef(topic, 'archive', round.number, entrant),
    object: commit,
  }));
  const tags = await unusedRefNames(topic.repo, 'refs/tags/', wanted);
  return losers.map((loser) => ({ ...loser, tag: tags[changed.indexOf(loser)] }));
}

/** The user's ideas to clear, once their plan was executed or rejected. If the plan names some, the others stay. */
function ideasDone(ideas: readonly string[], first: Attempt | undefined): string[] {
  if (!first?.plan) return [];
  const wasTried = !first.rejection || !['agent_error', 'timeout', 'infrastructure'].includes(first.rejection.category);
  const used = first.plan.user_ideas_used;
  return wasTried ? ideas.filter((_, index) => used === undefined || used.includes(index + 1)) : [];
}
