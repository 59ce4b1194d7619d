import { maskSecrets } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import { attemptsIn } from '../attempt-details.js';
import { countersOf, sinceBaseline } from '../state/totals.js';
import type { Session } from './session.js';
import { type Stop, stopRule } from './stop-rules.js';

/** Between rounds: reads the config again, records what changed, and returns the stop rule that holds, if any. */
export function reloadAndCheckStop(session: Session, resuming: boolean): Stop | undefined {
  const { config, store, tracking } = session;
  const changes = config.reload();
  if (changes.length > 0) tracking.addEvents('config_change', store.rounds + 1, changes);
  notePhase(session);
  const { baseline, incumbent } = session.measured;
  const overBudget = session.agentFor ? session.client.exhausted() : undefined;
  // An interrupted round may hold finished work, which is measured even when nothing more can be paid for.
  const exhausted = Date.now() >= session.deadline ? 'time' : resuming ? undefined : overBudget;
  const counters = countersOf(sinceBaseline(store.history, baseline), config.settings);
  return stopRule(config.settings, {
    ...counters,
    rounds: store.rounds,
    best: incumbent.score,
    unit: store.baseline?.method?.unit,
    exhausted,
  });
}

/** An agent that has neither answered nor left an edit by the end of a round is broken, and more rounds would only fail. */
export function requireWorkingAgents({ client, store }: Session): void {
  const hasEdited = (name: string): boolean =>
    store.history.flatMap(attemptsIn).some(({ agent = '', commit }) => commit && maskSecrets(agent) === name);
  const broken = client.neverAnswered().find(({ agent }) => !hasEdited(agent));
  if (!broken) return;
  throw new PawlError(
    `The agent ${oneLine(broken.agent)} has never answered or left an edit. Its last call failed: ${broken.message}\nFix that or choose another agent. \`pawl doctor --live\` tries it with one small call.`,
  );
}

function notePhase({ store, tracking, phase, emit }: Session): void {
  const [old_value, new_value] = [store.topicStatus.current_phase, phase?.name ?? null];
  if (old_value === new_value) return;
  store.topicStatus.current_phase = new_value;
  if (old_value === null) return;
  tracking.addEvents('phase_transition', store.rounds, [{ field: 'current_phase', old_value, new_value }]);
  const message = new_value ? `The goal's phase is now ${new_value}.` : "All the goal's phases are met.";
  emit({ type: 'notice', message });
}
