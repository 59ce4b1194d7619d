import { PawlError } from '../../system/errors.js';
import { duration, oneLine } from '../../system/text.js';
import type { AgentFailure } from '../agent.js';

/** A limit or an outage lasts longer than this command may wait. Whatever it interrupts is left as after a stop. */
export class ProviderUnavailable extends PawlError {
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
