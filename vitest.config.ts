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
    // The default leaves one core unused.
    maxWorkers: '100%',
    testTimeout: 180_000,
    hookTimeout: 180_000,
    coverage: { include: ['src/**/*.ts'], reporter: ['text-summary', 'html'], reportsDirectory: '.cache/coverage' },
  },
});
