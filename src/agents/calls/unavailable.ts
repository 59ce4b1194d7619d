import { PawlError } from '../../system/errors.js';
import { duration, oneLine } from '../../system/text.js';
import type { AgentFailure } from '../agent.js';

/** No call of an agent can work for now. The work that this interrupts is left so that it can resume. */
export class AgentUnavailable extends PawlError {}

/** A limit or an outage lasts longer than this command may wait. */
export class ProviderUnavailable extends AgentUnavailable {
  constructor(agent: string, { kind, message, retry_after_s: wait }: AgentFailure) {
    const name = oneLine(agent);
    const what =
      kind === 'outage' ? `The server of ${name} is failing` : `The agent ${name} is at its provider's limit`;
    const when = wait ? `after ${localTime(Date.now() + wait * 1000)} (in ${duration(wait)})` : 'when that has passed';
    super(`${what}: ${oneLine(message, 500)}\nRun the same command again ${when}. It will resume where it stopped.`);
  }
}

/** Rounded up to the minute, as in `Tue, Dec 29, 2026, 15:08 UTC`. */
function localTime(moment: number): string {
  const date = { weekday: 'short', year: 'numeric', month: 'short', day: 'numeric' } as const;
  const time = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23', timeZoneName: 'short' } as const;
  return new Date(Math.ceil((moment - 2000) / 60_000) * 60_000).toLocaleString('en-US', { ...date, ...time });
}
