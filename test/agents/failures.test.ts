import { afterEach, expect, test, vi } from 'vitest';
import { providerFailure } from '../../src/agents/backends/failures.js';
import { waitInHeaders, waitInMessage } from '../../src/agents/backends/wait-time.js';

afterEach(() => vi.unstubAllEnvs());

test.each([
  ['Selected model is at capacity. Please try a different model.', undefined, 'outage'],
  ["We're currently experiencing high demand, which may cause temporary errors.", undefined, 'outage'],
  ['stream disconnected before completion', undefined, 'outage'],
  ['terminated: other side closed', 200, 'outage'],
  ['<html>Cloudflare</html>', 524, 'outage'],
  ["You've hit your 5-hour limit · resets 6:08pm (UTC)", undefined, 'rate_limit'],
  ['You have reached your specified API usage limits.', 400, 'rate_limit'],
  [
    'You exceeded your current quota, please check your plan and billing details. Please retry in 9s.',
    429,
    'rate_limit',
  ],
  ['Your workspace is out of credits. Add credits to continue.', undefined, 'no_credit'],
  ['Your credit balance is too low', 400, 'no_credit'],
  ['Quota exceeded. Please retry in 250ms', undefined, 'rate_limit'],
  ['No such model', 404, 'missing'],
  ['Payment required', 402, 'no_credit'],
  ['Cannot connect to API: self-signed certificate', undefined, 'missing'],
  ['Forbidden', 403, 'auth'],
  ['context length exceeded', 500, 'other'],
  ['Unknown parameter', 400, 'other'],
])('"%s" with the status %s is %s', (message, status, kind) => {
  expect(providerFailure(message, { status }, '').kind).toBe(kind);
});

const NOW = Date.parse('2026-12-28T13:08:00Z');

test.each([
  ['Please try again in 1m30.5s.', '2026-12-28T13:09:30.5Z'],
  ['Try again in 2 hours 5 minutes.', '2026-12-28T15:13Z'],
  ['Please retry in 250ms', '2026-12-28T13:08:00.25Z'],
  ["You've hit your 5-hour limit · resets 6:08pm (UTC)", '2026-12-28T18:08Z'],
  ["You've hit your limit · resets 12am (Asia/Kolkata)", '2026-12-28T18:30Z'],
  ['resets 1:30am (UTC)', '2026-12-29T01:30Z'],
  ['weekly limit · resets Dec 29, 3:08pm (UTC)', '2026-12-29T15:08Z'],
  ['weekly limit · resets Jan 2 at 9am (America/New_York)', '2027-01-02T14:00Z'],
  ['resets Jan 2, 2027, 1:42am (UTC)', '2027-01-02T01:42Z'],
  ['or try again at Dec 28th, 2026 3:09 PM.', '2026-12-28T14:09Z'],
  ['Try again at 3:09 PM.', '2026-12-28T14:09Z'],
  ['resets 3pm (Nowhere/Land)', '2026-12-28T14:00Z'],
  ['You will regain access on 2027-01-01 at 00:00 UTC.', '2027-01-01T00:00Z'],
])('in Berlin, "%s" means %s', (message, reset) => {
  vi.stubEnv('TZ', 'Europe/Berlin');
  expect(NOW + 1000 * waitInMessage(message, NOW)).toBe(Date.parse(reset));
});

test('a reset that has just passed does not mean tomorrow', () => {
  expect(waitInMessage('resets 1:07pm (UTC)', NOW)).toBeUndefined();
});

test('headers give seconds, a date, or a moment in seconds or milliseconds', () => {
  const later = Date.now() + 3_600_000;
  const headers = [
    { 'retry-after': '3600' },
    { 'retry-after': new Date(later).toUTCString() },
    { 'anthropic-ratelimit-unified-reset': String(later / 1000) },
    { 'x-ratelimit-reset': String(later) },
  ];
  expect(headers.map((each) => Math.round(waitInHeaders(each) / 60))).toEqual([60, 60, 60, 60]);
  expect(waitInHeaders({ 'retry-after': 'soon' })).toBeUndefined();
});
