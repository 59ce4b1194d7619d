import { oneLine } from '../../system/text.js';
import type { AgentFailure } from '../agent.js';

const BY_STATUS = new Map<number | undefined, AgentFailure['kind']>([
  [401, 'auth'],
  [402, 'auth'],
  [403, 'auth'],
  [404, 'missing'],
  [429, 'rate_limit'],
  // Anthropic's "overloaded".
  [529, 'rate_limit'],
]);

const RATE_LIMIT_WORDS =
  /rate.?limit|usage limit|hit your( \w+)? limit|too many requests|quota|resource.exhausted|overloaded/i;
const AUTH_WORDS =
  /unauthori[sz]ed|not logged in|(log|sign) ?in again|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|missing)|credit balance/i;

/**
 * Classifies a provider's error by its HTTP status, or else by its words. Pass only text that a back end marked as an
 * error, since a good reply may also mention rate limits. `login` says how to log in.
 */
export function providerFailure(message: string, status: number | undefined, login: string): AgentFailure {
  const byWords = AUTH_WORDS.test(message) ? 'auth' : RATE_LIMIT_WORDS.test(message) ? 'rate_limit' : 'other';
  const kind = BY_STATUS.get(status) ?? byWords;
  const text = oneLine(message, 1000);
  if (kind === 'auth') return { kind, message: `${text}\n${login}` };
  if (kind === 'missing') return { kind, message: `${text}\nCheck the model's name and the server's address.` };
  return { kind, message: text, retry_after_s: kind === 'rate_limit' ? parseWaitSeconds(message) : undefined };
}

/** The seconds in "try again in 1m30s" or "retry after 20 seconds". */
function parseWaitSeconds(message: string): number | undefined {
  const span = /(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?){1,4})/i.exec(message)?.[1] ?? '';
  const parts = [...span.toLowerCase().matchAll(/(\d+(?:\.\d+)?) ?(ms|milli|[smhd])/g)];
  const units: Record<string, number> = { ms: 0.001, milli: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };
  if (parts.length === 0) return undefined;
  return parts.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (units[unit] ?? 0), 0);
}

/** A `Retry-After` header in seconds. It holds a number or a date. */
export function retryAfter(headers: Record<string, string> | undefined): number | undefined {
  const given = headers?.['retry-after'];
  if (!given) return undefined;
  const seconds = /^[\d.]+$/.test(given) ? Number(given) : (Date.parse(given) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}
