// How long a provider says to wait, in its words or its headers.

const SECONDS: Record<string, number> = { ms: 0.001, milli: 0.001, s: 1, m: 60, h: 3600, d: 86_400 };
const MONTHS = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');

/** As in "resets Dec 29, 3:08pm (UTC)" and "try again at Dec 28th, 2026 3:09 PM". */
const CLOCK_TIME =
  /(?:resets?|again)(?: at| on)? (?:(?<month>[a-z]{3})[a-z]* (?<day>\d{1,2})[a-z]*,? (?:(?<year>\d{4}),? )?(?:at )?)?(?<hour>\d{1,2})(?::(?<minute>\d\d))?\s?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?/i;

/** A reset is given to the minute, and clocks differ. So a time this far in the past does not mean tomorrow. */
const JUST_PASSED_MS = 30 * 60_000;

/** The seconds until the limit that a message describes has passed. */
export function waitInMessage(message: string, now = Date.now()): number | undefined {
  const span = /(?:again|retry|resets?) (?:in|after) ((?:[\d.]+ ?[a-z]+,? ?){1,4})/i.exec(message)?.[1] ?? '';
  const parts = [...span.toLowerCase().matchAll(/(\d+(?:\.\d+)?) ?(ms|milli|[smhd])/g)];
  if (parts.length > 0)
    return parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * (SECONDS[unit] ?? 0), 0);
  const [, date, time] = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(message) ?? [];
  const reset = date ? Date.parse(`${date}T${time}Z`) : nextClockTime(message, now);
  return reset !== undefined && reset > now ? (reset - now) / 1000 : undefined;
}

/** The first moment that fits the message's time. One with no zone is in this machine's. */
function nextClockTime(message: string, now: number): number | undefined {
  const { month, day, year, hour, minute = '0', half, zone } = CLOCK_TIME.exec(message)?.groups ?? {};
  if (hour === undefined) return undefined;
  const today = new Date(now + offsetMs(zone, now));
  const moments = [-1, 0, 1].map((ahead) => {
    const onClock = Date.UTC(
      year ? Number(year) : today.getUTCFullYear() + (month ? ahead : 0),
      month ? MONTHS.indexOf(month.toLowerCase()) : today.getUTCMonth(),
      day ? Number(day) : today.getUTCDate() + ahead,
      (Number(hour) % 12) + (half?.toLowerCase() === 'p' ? 12 : 0),
      Number(minute),
    );
    return onClock - offsetMs(zone, onClock - offsetMs(zone, onClock));
  });
  return moments.find((moment) => moment > now - JUST_PASSED_MS);
}

/** How far a zone's clocks are ahead of UTC at a moment. A zone that is not known counts as this machine's. */
function offsetMs(zone: string | undefined, moment: number): number {
  try {
    const name = new Intl.DateTimeFormat('en', { timeZone: zone, timeZoneName: 'longOffset' }).format(moment);
    return Date.parse('2000-01-01T00:00Z') - Date.parse(`2000-01-01T00:00${/GMT(.+)/.exec(name)?.[1] ?? 'Z'}`);
  } catch {
    return offsetMs(undefined, moment);
  }
}

/** The same from a response's headers. `Retry-After` holds seconds or a date, and the others a moment since 1970. */
export function waitInHeaders(headers: Record<string, string> = {}): number | undefined {
  const given = headers['retry-after'];
  if (given && /^[\d.]+$/.test(given)) return Number(given);
  const stamp = Number(headers['anthropic-ratelimit-unified-reset'] ?? headers['x-ratelimit-reset']);
  const reset = given ? Date.parse(given) : stamp * (stamp < 1e11 ? 1000 : 1);
  return reset > Date.now() ? (reset - Date.now()) / 1000 : undefined;
}
