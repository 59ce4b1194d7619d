import { expect, onTestFinished, test, vi } from 'vitest';
import { sayingWhatRuns } from '../../../src/repo/setup/still-running.js';

test('a slow run is reported within seconds, then at least every two minutes, until the runner is closed', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const said = [];
  const slow = { run: () => new Promise((resolve) => setTimeout(resolve, 20_000, [])), close: async () => {} };
  const runner = sayingWhatRuns(slow, (message) => said.push(message));
  for (const command of ['benchmark', 'benchmark', 'guard'])
    await Promise.all([runner.run({ runs: [{ command }] }), vi.advanceTimersByTimeAsync(20_000)]);
  expect(said.slice(0, 3)).toEqual([
    expect.stringMatching(/15 s: running the benchmark for the first time/),
    expect.stringMatching(/30 s: running the benchmark$/),
    expect.stringMatching(/45 s: running the guard for the first time/),
  ]);
  await vi.advanceTimersByTimeAsync(3_600_000);
  said.length = 0;
  await vi.advanceTimersByTimeAsync(600_000);
  await runner.close();
  await vi.advanceTimersByTimeAsync(600_000);
  expect(said).toHaveLength(5);
});
