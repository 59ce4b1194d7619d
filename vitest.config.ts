import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/real-agents/**'],
    globalSetup: 'test/helpers/build.ts',
    setupFiles: 'test/helpers/isolate.ts',
    // Most tests wait on child processes, so one worker per core leaves the machine idle.
    maxWorkers: '150%',
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
