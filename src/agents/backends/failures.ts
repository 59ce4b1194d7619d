import { oneLine } from '../../system/text.js';
import type { AgentFailure } from '../agent.js';
import { waitInHeaders, waitInMessage } from './wait-time.js';

type Kind = AgentFailure['kind'];

/** These words mean the same under any status. */
const OVER_STATUS: [RegExp, Kind][] = [
  [/insufficient.(quota|credits|balance)|out of credits|credit balance|Quota exceeded\. Check your plan/i, 'no_credit'],
  // OpenAI's words for that. Google uses the same for a limit that passes, and then says more.
  [/^(?!.*(rate-limits|retry in|RESOURCE_EXHAUSTED)).*check your plan and billing details/is, 'no_credit'],
  // Moderation refuses one request, with the status of a failed log-in.
  [/moderation|was flagged|content.(policy|filter)/i, 'other'],
  // A local server answers 500 when its model writes a broken tool call.
  [/failed to parse (input|tool)|error parsing tool call|does not match the expected .*format/i, 'invalid'],
  [
    /self.signed certificate|certificate has expired|unable to (verify the first|get local issuer) certificate/i,
    'missing',
  ],
];

const BY_STATUS = new Map<number | undefined, Kind>([
  [401, 'auth'],
  [402, 'no_credit'],
  [403, 'auth'],
  [404, 'missing'],
  [408, 'outage'],
  [429, 'rate_limit'],
  // Anthropic's "overloaded".
  [529, 'rate_limit'],
]);

const BY_WORDS: [RegExp, Kind][] = [
  [
    /unauthori[sz]ed|not logged in|(log|sign) ?in again|(invalid|incorrect|missing) (x-)?api.key|api.key (is )?(not valid|missing)/i,
    'auth',
  ],
  [
    /rate.?limit|usage limit|hit your( [\w-]+)* limit|too many requests|quota|resource.exhausted|overloaded/i,
    'rate_limit',
  ],
  [
    /at capacity|high demand|service unavailable|(internal )?server.error|bad gateway|gateway time|(cannot|unable to) connect|connection (error|failed|refused|reset|closed)|stream disconnected|fetch failed|socket hang up|other side closed|request timed out|\bE(CONN[A-Z]+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH|HOSTUNREACH)\b/i,
    'outage',
  ],
];

const FULL_CONTEXT =
  /context.(length|window|size)|(prompt|input) is too long|maximum (number of|prompt) (tokens|length)|request.too.large|exceed_context/i;

/** What is known of a provider's error besides its message. */
export interface ErrorDetails {
  status?: number | undefined;
  headers?: Record<string, string> | undefined;
  /** The response as it came, which may hold a code that the message lacks. */
  body?: string | undefined;
}

/** Whether the conversation was too long for the model. */
export function isFullContext(message: string, { status, body = '' }: ErrorDetails): boolean {
  return status === 413 || (status !== 429 && FULL_CONTEXT.test(message + body));
}

/**
 * Classifies a provider's error by its HTTP status and its words. Pass only text that a back end marked as an error, since
 * a good reply may also mention rate limits. `login` says how to log in.
 */
export function providerFailure(message: string, details: ErrorDetails, login: string): AgentFailure {
  const kind = kindOf(`${message}\n${details.body ?? ''}`.slice(0, 4000), details.status);
  const text = oneLine(message, 1000);
  if (kind === 'auth') return { kind, message: `${text}\n${login}` };
  if (kind === 'missing') return { kind, message: `${text}\nCheck the model's name and the server's address.` };
  if (!passesWithTime({ kind })) return { kind, message: text };
  return { kind, message: text, retry_after_s: waitInHeaders(details.headers) ?? waitInMessage(message) };
}

function kindOf(words: string, status: number | undefined): Kind {
  const byWords = (table: [RegExp, Kind][]): Kind | undefined => table.find(([pattern]) => pattern.test(words))?.[1];
  const known = byWords(OVER_STATUS) ?? BY_STATUS.get(status);
  if (known) return known;
  if (status !== undefined && status >= 500) return FULL_CONTEXT.test(words) ? 'other' : 'outage';
  return byWords(BY_WORDS) ?? 'other';
}

/** Whether the failure is the provider's, and waiting mends it. */
export function passesWithTime({ kind }: Pick<AgentFailure, 'kind'>): boolean {
  return kind === 'rate_limit' || kind === 'outage';
}
