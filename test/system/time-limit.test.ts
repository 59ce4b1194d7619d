import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { startTimeLimit } from '../../src/system/process.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test.each([0, 200, 4900])('a pause after %i ms does not use up a limit of five seconds', (before) => {
  const expire = vi.fn();
  startTimeLimit(5000, expire);
  vi.advanceTimersByTime(before);
  // In a stopped process the clock goes on, and no timer fires.
  const now = performance.now.bind(performance);
  vi.spyOn(performance, 'now').mockImplementation(() => now() + 60_000);
  vi.advanceTimersByTime(5000 - before);
  expect(expire).not.toHaveBeenCalled();
  vi.advanceTimersByTime(500);
  expect(expire).toHaveBeenCalledOnce();
});

test('with no pause a limit ends on time, unless it is cancelled', () => {
  const [expire, never] = [vi.fn(), vi.fn()];
  startTimeLimit(1234, expire);
  const cancel = startTimeLimit(1234, never);
  vi.advanceTimersByTime(1233);
  cancel();
  expect(expire).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect([expire.mock.calls.length, never.mock.calls.length]).toEqual([1, 0]);
});
