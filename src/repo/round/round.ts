import type { Session } from '../run/session.js';
import type { RoundRecord } from '../state/records.js';
import type { Checkpoint } from './checkpoint.js';
import { Round } from './context.js';
import { decide } from './decide.js';
import type { Entry } from './entry.js';
import { enterLean, execute } from './execute.js';
import { assign, plan } from './plan.js';
import { publish } from './publish.js';
import { research } from './research.js';
import { review } from './review.js';
import { tournament } from './tournament.js';
import { enterTuner } from './tune.js';

/** Plays one round. If the caps left nothing to merge or measure, it returns nothing, and the round waits to be resumed. */
export async function playRound(
  session: Session,
  interrupted: Checkpoint | undefined,
): Promise<RoundRecord | undefined> {
  const round = await Round.begin(session, interrupted);
  const { entries, researched } = await enterModels(round);
  if (entries.some(({ unpaid, loss }) => unpaid && loss) && !entries.some(({ commit }) => commit)) return undefined;
  entries.push(...(await enterTuner(round, entries.length + 1)));
  const contest = await tournament(round, entries);
  // A gain that lacks only its audit is worth waiting for, unless that would hold back a merge.
  const unaudited = contest.losers.filter(({ category }) => category === 'audit_failed').map(({ id }) => id);
  if (contest.winners.length === 0 && entries.some(({ planId, unpaid }) => unpaid && unaudited.includes(planId)))
    return undefined;
  const decision = await decide(round, entries, contest, researched);
  await publish(session, round.checkpoint, decision, { moveBranch: true });
  return decision.record;
}

async function enterModels(round: Round): Promise<{ entries: Entry[]; researched: boolean }> {
  const { checkpoint, session } = round;
  if (checkpoint.branches.length === 0) return { entries: [], researched: false };
  await session.watch.beforeAgents();
  const brief = checkpoint.workflow === 'full' ? await research(round) : undefined;
  const seats = assign(round, brief);
  const entries = seats.map(({ entry }) => entry);
  if (checkpoint.workflow === 'lean') {
    await enterLean(round, seats);
  } else {
    await plan(round, seats);
    await review(round, entries);
    await execute(round, entries);
  }
  await session.watch.afterAgents();
  await session.watch.requireSharedUnchanged();
  return { entries, researched: brief !== undefined };
}
