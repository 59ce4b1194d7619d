import { ProviderUnavailable } from '../agents/calls/unavailable.js';
import { asPawlError, messageOf } from '../system/errors.js';
import { makeIgnoredFolder } from '../system/files.js';
import { killOrphans, trackGitCalls } from '../system/orphans.js';
import { pluralize } from '../system/text.js';
import { Config } from './config/config.js';
import { type Consent, saveConsent } from './config/consent.js';
import { resumeTopic } from './resume.js';
import { playRound } from './round/round.js';
import { reloadAndCheckStop, requireWorkingAgents } from './run/between-rounds.js';
import { pushBranch } from './run/branch.js';
import { closeSession } from './run/close-session.js';
import { preflight } from './run/preflight.js';
import { refillWarmCache } from './run/refill-cache.js';
import { measureTip, needsNewPairingTrial } from './run/remeasure.js';
import { RootDeleted, RootKeeper } from './run/root-keeper.js';
import { Session, type SessionOptions } from './run/session.js';
import { budgetStop, type Stop } from './run/stop-rules.js';
import type { RoundRecord } from './state/records.js';
import { lockTopic, pidDirOf, type Topic } from './state/topic.js';
import type { Summary } from './summary.js';
import { followMovedRepository, saveLocation } from './worktrees.js';

interface LoopOptions extends SessionOptions {
  consent?: Consent | undefined;
  /** Pause after this many more rounds. */
  rounds?: number | undefined;
  /** Runs after each round is recorded, for example to draw the chart. */
  afterRound?: (session: Session) => Promise<void>;
}

/** Runs a topic until a stop rule holds. Throws if it is refused or ends in an error. */
export async function runLoop(topic: Topic, options: LoopOptions): Promise<Summary> {
  const config = new Config(topic, (message) => options.emit({ type: 'warning', message }));
  const changes = await preflight(topic, config, options.consent);
  makeIgnoredFolder(topic.paths.root);
  const lock = await lockTopic(topic);
  const keeper = new RootKeeper(topic);
  let untrack: (() => void) | undefined;
  try {
    const orphans = await killOrphans(pidDirOf(topic));
    if (orphans > 0) {
      const message = `Ended ${pluralize(orphans, 'command')} that a killed run had left running.`;
      options.emit({ type: 'notice', message });
    }
    untrack = trackGitCalls(pidDirOf(topic));
    followMovedRepository(topic, config.settings);
    saveLocation(topic);
    const session = await Session.open(topic, config, await keeper.open(options));
    try {
      if (changes.length > 0) session.tracking.addEvents('config_change', session.store.rounds + 1, changes);
      saveConsent(topic, config.settings, true);
      return await closeSession(session, await playRounds(session, options).finally(() => keeper.throwIfDeleted()));
    } catch (error) {
      if (session.signal.aborted && !(error instanceof RootDeleted))
        return await closeSession(session, { status: 'user_stopped', reason: 'Stopped on request.' });
      if (error instanceof ProviderUnavailable)
        return await closeSession(session, { status: 'budget_exhausted', reason: error.message });
      await closeSession(session, { status: 'error', reason: messageOf(asPawlError(error) ?? error) });
      throw error;
    }
  } finally {
    untrack?.();
    await keeper.close().finally(() => lock.release());
  }
}

async function playRounds(
  session: Session,
  { rounds = Number.POSITIVE_INFINITY, afterRound }: LoopOptions,
): Promise<Stop> {
  const before = session.store.rounds;
  const last = before + rounds;
  const followUp = async (record: RoundRecord): Promise<void> => {
    await afterRound?.(session);
    if (record.winner && session.config.settings.auto_push) await pushBranch(session);
  };
  let interrupted = await resumeTopic(session);
  const { max_iterations, max_cost_usd } = session.config.settings;
  const deadline = new Date(session.deadline).toISOString();
  session.emit({ type: 'run_started', summary: session.saveStatus('running'), max_iterations, max_cost_usd, deadline });
  // The last run may have been killed after it recorded a round, but before the chart and the push.
  const latest = session.store.history.at(-1);
  if (latest && !interrupted && (session.marker.afterKill || session.store.rounds > before)) await followUp(latest);

  for (; ; interrupted = undefined) {
    const stop = reloadAndCheckStop(session, interrupted !== undefined);
    if (stop) return stop;
    if (session.store.rounds >= last)
      return {
        status: 'paused',
        reason: `Paused after ${pluralize(rounds, before > 0 ? 'more round' : 'round')}, as asked.`,
      };
    await refillWarmCache(session);
    if (needsNewPairingTrial(session.store, session.config.settings))
      await measureTip(session, session.measured.incumbent.commit);
    const record = await playRound(session, interrupted);
    if (!record) return budgetStop(session.config.settings, session.client.exhausted() ?? 'time');
    await followUp(record);
    requireWorkingAgents(session);
  }
}
