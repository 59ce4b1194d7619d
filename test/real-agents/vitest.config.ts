import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/real-agents/*.test.ts'],
    globalSetup: ['test/real-agents/isolation.ts', 'test/helpers/build.ts'],
    setupFiles: 'test/helpers/isolate.ts',
    maxWorkers: '100%',
    testTimeout: 900_000,
  },
});
