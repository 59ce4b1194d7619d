import type { Session } from '../run/session.js';
import type { Checkpoint } from '../state/checkpoint.js';
import type { RoundRecord } from '../state/records.js';
import type { Attempt } from './attempt.js';
import { buildDecision } from './build-decision.js';
import { Round } from './context.js';
import { implement } from './implement.js';
import { assign, plan } from './plan.js';
import { publish } from './publish.js';
import { research } from './research.js';
import { review } from './review.js';
import { tournament } from './tournament.js';
import { makeTunerAttempt } from './tune.js';

/** Plays one round. Returns undefined if the caps left nothing to measure or merge. The round can then be resumed. */
export async function playRound(
  session: Session,
  interrupted: Checkpoint | undefined,
): Promise<RoundRecord | undefined> {
  const round = await Round.begin(session, interrupted);
  const { attempts, researched } = await makeModelAttempts(round);
  const cutShort = attempts.some(({ stoppedByCap, rejection }) => stoppedByCap && rejection);
  if (cutShort && !attempts.some(({ commit }) => commit)) return undefined;
  attempts.push(...(await makeTunerAttempt(round, attempts.length + 1)));
  const result = await tournament(round, attempts);
  // If a cap prevented an audit, leave the round to be resumed, unless that would delay another attempt's merge.
  const unaudited = result.losers.filter(({ category }) => category === 'audit_failed').map(({ id }) => id);
  const awaitsAudit = attempts.some(({ planId, stoppedByCap }) => stoppedByCap && unaudited.includes(planId));
  if (awaitsAudit && result.winners.length === 0) return undefined;
  const decision = await buildDecision(round, attempts, result, researched);
  await publish(session, round.checkpoint, decision, { moveBranch: true });
  return decision.record;
}

async function makeModelAttempts(round: Round): Promise<{ attempts: Attempt[]; researched: boolean }> {
  const { checkpoint, session } = round;
  if (checkpoint.branches.length === 0) return { attempts: [], researched: false };
  await session.outside.beforeAgents();
  const plans = checkpoint.workflow === 'full' && checkpoint.branches.some((_, at) => !checkpoint.seats[at]?.parent);
  const brief = plans ? await research(round) : undefined;
  const assigned = assign(round, brief);
  const attempts = assigned.map(({ attempt }) => attempt);
  if (plans) {
    await plan(round, assigned);
    await review(round, attempts);
  }
  await implement(round, assigned);
  await session.outside.afterAgents();
  session.outside.requireSharedUnchanged();
  return { attempts, researched: brief !== undefined };
}
