import { commitTree, treeOf } from '../../git/commits.js';
import { countLines } from '../../git/diff.js';
import { unusedRefNames } from '../../git/refs.js';
import { formatScore } from '../../measure/score.js';
import { describeRatio, formatScores } from '../../measure/verdict/rejections.js';
import type { TournamentResult } from '../../measure/verdict/select-winners.js';
import type { Measured, Winner } from '../../measure/verdict/types.js';
import { formatNumber, pluralize } from '../../system/text.js';
import type { RoundDecision } from '../state/checkpoint.js';
import type { AttemptRecord, LostAttemptRecord } from '../state/records.js';
import { attemptRef } from '../state/topic.js';
import { type Attempt, attemptsOf, hypothesisOf, useOtherTry } from './attempt.js';
import { attemptRecordOf, lostRecordsOf } from './attempt-record.js';
import type { Round } from './context.js';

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
    const members = attemptsOf(winner, attempts);
    const { scored, estimate, secondChance } = winner;
    const earlier = secondChance?.kind === 'earlier' && secondChance.changes[0]?.commit;
    if (earlier && members[0]) await useOtherTry(round.session.topic.repo, members[0], earlier);
    const checks = await checksOf(round, tip.commit, winner);
    tip = { ...scored, commit: await mergeCommit(round, tip.commit, members, winner) };
    const together = members.length > 1 ? members.map(({ planId }) => planId) : undefined;
    for (const [at, attempt] of members.entries()) {
      kept.push({
        ...attemptRecordOf({ ...attempt, measured: scored.commit }, winner.samples),
        score: scored.score,
        sub_scores: scored.sub_scores,
        ...(at === 0 && { estimate, checks }),
        together,
        merge_commit: tip.commit,
      });
    }
  }
  const lost = attempts.filter(({ planId }) => !kept.some(({ plan_id }) => plan_id === planId));
  const losers = await lostRecordsOf(round, lost, result.losers);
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
  checkpoint.decision = {
    from: incumbent.commit,
    to: tip.commit,
    record,
    samples: samplesOf(result),
    ideas_done: ideasDone(checkpoint.ideas, attempts[0]),
  };
  round.save();
  return checkpoint.decision;
}

/** By plan id. The record has the end of one run's output, which is enough of the runs that gave a score. */
function samplesOf({ winners, losers }: TournamentResult): RoundDecision['samples'] {
  const measured = [...winners.flatMap((winner): Measured[] => winner.secondChance?.changes ?? [winner]), ...losers];
  return Object.fromEntries(
    measured.map(({ id, samples }) => [id, samples.map((run) => (run.ok ? { ...run, output: undefined } : run))]),
  );
}

async function checksOf(round: Round, tip: string, { scored, memory }: Winner): Promise<AttemptRecord['checks']> {
  const lines = await countLines(round.session.topic.repo, tip, scored.commit);
  return { guard: round.settings.guard_command !== null, ...(await round.outputChecks()).matched, memory, lines };
}

/** A merge of the attempts whose tree is exactly the one that was confirmed. */
async function mergeCommit(
  round: Round,
  tip: string,
  attempts: readonly Attempt[],
  { scored, estimate }: Winner,
): Promise<string> {
  const { repo } = round.session.topic;
  const { gain, interval, pairs } = estimate;
  const ratio = describeRatio(estimate);
  const evidence =
    interval[0] === interval[1]
      ? `Gain ${formatScore(gain, estimate.unit)}, confirmed by a fresh run.`
      : `${ratio ? `Ratio ${ratio}` : `Gain ${formatNumber(gain, 3)} (95% interval ${formatNumber(interval[0], 3)} to ${formatNumber(interval[1], 3)})`}, from ${pluralize(pairs, 'fresh pair')} of runs.`;
  const subject = `Iteration ${round.number}: ${hypothesisOf(attempts, 240)} (score: ${formatScores(estimate)})`;
  const tree = await treeOf(repo, scored.commit);
  const unaudited = attempts[0]?.audit?.verdict === 'unaudited' ? ' The change is unaudited.' : '';
  const together =
    attempts.length > 1 ? ` These ${attempts.length} edits were proved together, and not one by one.` : '';
  const trailers = attempts.map(({ planId }) => `Pawl-Plan: ${planId}`).join('\n');
  const message = `${subject}\n\n${evidence}${together}${unaudited}\n\n${trailers}`;
  return commitTree(repo, { tree, parents: [tip, ...attempts.flatMap(({ commit }) => commit ?? [])], message });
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
