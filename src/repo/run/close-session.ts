import { maskSecrets } from '../../system/environment.js';
import { asPawlError } from '../../system/errors.js';
import { saveConsent } from '../config/consent.js';
import { closeIterationState } from '../omc/iteration-state.js';
import type { Summary } from '../summary.js';
import { restoreBranch } from './branch.js';
import type { Session } from './session.js';
import type { Stop } from './stop-rules.js';

/** Leaves everything in order for the next start. Each step is tried even if another fails, as on a full disk. */
export async function closeSession(session: Session, stop: Stop): Promise<Summary> {
  const { topic, config, store } = session;
  const { status } = stop;
  const reason = maskSecrets(stop.reason);
  const steps: (() => unknown)[] = [
    () => session.runner.close(),
    () => session.outside.afterAgents(),
    () => session.agentsRanSinceBranchCheck && restoreBranch(session, session.measured.incumbent.commit),
    () => reportRestored(session, store.restore('all')),
    () => saveConsent(topic, config.settings, !config.isInForce()),
    () => closeIterationState(topic, status === 'error' ? 'failed' : 'interrupted'),
    () => session.saveStatus(status, reason),
    () => session.marker.end(status),
  ];
  const faults = new Set<string>();
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      const known = asPawlError(error);
      if (!known) throw error;
      faults.add(known.message);
    }
  }
  // After an error, these failures usually have the same cause, so they are not reported.
  if (status !== 'error') for (const fault of faults) session.warn(fault);
  const summary = session.summarise(status, reason);
  session.emit({ type: 'run_finished', summary });
  return summary;
}

export function reportRestored(session: Session, paths: readonly string[]): void {
  if (paths.length > 0)
    session.warn(`Something else wrote to pawl's state during the run. Put back: ${paths.slice(0, 5).join(', ')}.`);
}
