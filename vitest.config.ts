import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    projects: [
      {
        extends: true,
        test: { name: 'quick', include: ['test/**/*.test.ts'], exclude: ['test/{slow,real-agents}/**'] },
      },
      { extends: true, test: { name: 'slow', include: ['test/slow/**/*.test.ts'] } },
    ],
    globalSetup: 'test/helpers/build.ts',
    setupFiles: 'test/helpers/isolate.ts',
    // Most tests wait on child processes, so one worker per core leaves the machine idle.
    maxWorkers: '150%',
    testTimeout: 180_000,
    hookTimeout: 180_000,
    coverage: { include: ['src/**/*.ts'], reporter: ['text-summary', 'html'], reportsDirectory: '.cache/coverage' },
  },
});
