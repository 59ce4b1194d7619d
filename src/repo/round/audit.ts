import { join } from 'node:path';
import type { CallResult } from '../../agents/calls/types.js';
import { changedEntries } from '../../git/commits.js';
import { diffBetween } from '../../git/diff.js';
import { tryProbe } from '../../measure/outputs/probes.js';
import { type Amount, inScoreUnits } from '../../measure/score.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import type { Rejection, Winner } from '../../measure/verdict/types.js';
import { maskSecrets } from '../../system/environment.js';
import { clip, indent, oneLine } from '../../system/text.js';
import { pathsNamedBy } from '../config/files-in-command.js';
import { newProbe, saveProbe } from '../config/probes.js';
import { auditorPrompt } from '../prompts/auditor.js';
import { type AuditReply, auditReply } from '../replies.js';
import { keptIn } from '../state/records.js';
import { AUDIT_SLOTS } from '../worktrees.js';
import { type Attempt, hypothesisOf } from './attempt.js';
import type { Round } from './context.js';

/** How many characters of the diff go into the call's `context`. The prompt has fewer. */
const LONGEST_DIFF = 2 ** 20;
/** Pawl 0.1.0 audited only gains above this, so an agent that was written for it may not know the role. */
const ALWAYS_AUDITED: Amount = '50%';

/** A would-be winner, on top of `tip`. */
interface Audited {
  attempt: Attempt;
  hypothesis: string;
  winner: Winner;
  tip: string;
  files: string[];
}

/**
 * Has the auditor try to break a model's change, if its gain is above `audit_above` or it edits a file that the benchmark
 * command names. The tuner is exempt: it changes only literals that the user marked.
 */
export async function audit(
  round: Round,
  attempts: readonly Attempt[],
  winner: Winner,
  tip: string,
): Promise<Rejection | undefined> {
  const attempt = attempts.find(({ kind }) => kind === 'model');
  if (!attempt) return undefined;
  // An audit of an earlier version, or on another tip, says nothing about this one.
  attempt.audit = undefined;
  const rejection = await auditIfDue(round, { attempt, hypothesis: hypothesisOf(attempts, 2000), winner, tip });
  for (const each of attempts) each.audit = attempt.audit;
  return rejection;
}

async function auditIfDue(round: Round, change: Omit<Audited, 'files'>): Promise<Rejection | undefined> {
  const { attempt, winner, tip } = change;
  const { settings, session } = round;
  if (settings.audit_above === null) return undefined;
  const { before, gain } = winner.estimate;
  const files = (await changedEntries(session.topic.repo, tip, winner.scored.commit)).map(({ path }) => path);
  const named = pathsNamedBy(settings.benchmark_command, settings.subfolder);
  const isAbove = (least: Amount): boolean =>
    gain > inScoreUnits(least, before) || files.some((path) => named.includes(path));
  if (!isAbove(settings.audit_above)) return undefined;

  const isProgram =
    session.hasSuppliedAgent || session.agentFor?.('auditor', attempt.position).name.startsWith('command:');
  const optional = isProgram === true && settings.audit_above === 0 && !isAbove(ALWAYS_AUDITED);
  session.emit({ type: 'notice', message: `Auditing ${attempt.planId} (${formatScores(winner.estimate)}).` });
  const audited = { ...change, files };
  const answer = await askAuditor(round, audited, optional);
  if (!answer.ok && (!optional || (answer.kind === 'budget' && hasAudited(round)))) {
    return {
      category: 'audit_failed',
      why: `Its gain (${formatScores(winner.estimate)}) needs an audit, which could not run: ${answer.message}`,
    };
  }
  if (!answer.ok) {
    attempt.audit = { verdict: 'unaudited', reason: oneLine(maskSecrets(answer.message), 500) };
    session.warn(`${attempt.planId} goes on unaudited, since the auditor gave no verdict: ${attempt.audit.reason}`);
    return undefined;
  }
  const { verdict, reason } = answer.value;
  attempt.audit = { verdict, reason: clip(reason, 4000) };
  if (verdict === 'cheats') return { category: 'audit_failed', why: `The auditor found that it cheats: ${reason}` };
  return verdict === 'breaks' ? runProbe(round, audited, answer.value) : undefined;
}

/** An agent that has audited before knows the role, so its audit is worth waiting for when a cap prevents it. */
function hasAudited({ session }: Round): boolean {
  return session.store.history.flatMap(keptIn).some(({ audit }) => audit && audit.verdict !== 'unaudited');
}

async function askAuditor(round: Round, audited: Audited, optional: boolean): Promise<CallResult<AuditReply>> {
  const { attempt, hypothesis, winner, tip, files } = audited;
  const { session, settings, briefing } = round;
  const { commit } = winner.scored;
  const [withChange, without] = [session.pool.slot(AUDIT_SLOTS.after), session.pool.slot(AUDIT_SLOTS.before)];
  const prepare = async (): Promise<void> => {
    await Promise.all([round.reset(withChange, commit), round.reset(without, tip)]);
  };
  const diff = await diffBetween(session.topic.repo, tip, commit, LONGEST_DIFF);
  const facts = { before: join(without.path, settings.subfolder), memory: winner.memory ?? null };
  const prompt = auditorPrompt(briefing, {
    ...facts,
    hypothesis,
    result: formatScores(winner.estimate),
    cases: winner.estimate,
    files,
    diff,
    matched: (await round.outputChecks()).matched,
    history: session.store.history,
  });
  const context = { ...facts, diff: diff.text, goal: briefing.goal };
  // A verdict holds for the change on top of one tip, so a resumed round must not reuse it for another.
  const onTip = tip === round.checkpoint.base ? '' : `_on_${tip.slice(0, 8)}`;
  const idSuffix = winner.secondChance ? `_of_${commit.slice(0, 8)}` : onTip;
  const call = { role: 'auditor' as const, attempt, prompt, reply: auditReply, context, optional, idSuffix };
  return round.ask(call, { path: withChange.path, canEdit: false, canRun: true, prepare });
}

/**
 * The auditor's word does not reject a change: its probe must show the difference. The probe compares with the incumbent,
 * so that it also finds a fault that came in with an earlier winner of this round.
 */
async function runProbe(round: Round, { attempt, winner }: Audited, reply: AuditReply): Promise<Rejection | undefined> {
  const { session, settings } = round;
  const { incumbent, noise } = session.measured;
  const claim = { verdict: reply.verdict, reason: clip(reply.reason, 4000) };
  const doubt = (unproven: string): undefined => {
    attempt.audit = { ...claim, unproven };
    session.warn(
      `The auditor doubts ${attempt.planId}, and did not show it wrong. ${oneLine(unproven, 300)} It said: ${oneLine(claim.reason, 300)}`,
    );
  };
  if (!settings.probes) return doubt('Probes are turned off.');
  if (!reply.probe?.trim()) return doubt('It gave no probe.');

  const probe = newProbe(attempt.planId, reply.reason, reply.probe);
  const commits = { before: incumbent.commit, after: winner.scored.commit };
  const result = await tryProbe(session.context(round.seed), {
    ...commits,
    repo: session.topic.repo,
    script: probe.script,
    noisy: !noise.deterministic,
  });
  if ('unjudged' in result) {
    const why = `The auditor says that it breaks, and the probe could not be run. ${result.unjudged} It said: ${oneLine(claim.reason, 600)}`;
    return { category: 'infrastructure', why };
  }
  if ('discarded' in result) return doubt(`Its probe was discarded. ${result.discarded}`);
  if (result.keep) {
    saveProbe(session.topic, probe);
    (await round.outputChecks()).add(probe);
    attempt.audit = { ...claim, probe: probe.name };
  }
  const why = `The auditor broke it: ${oneLine(claim.reason, 600)}\nIts probe shows that:\n${indent(result.difference)}`;
  return { category: 'output_changed', why };
}
