import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

/** The kill tests take a minute each, and would leave the other cores idle if they came last. */
class KillsFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => Number(!moduleId.endsWith('-kills.test.ts'));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/real-agents/**'],
    globalSetup: 'test/helpers/build.ts',
    setupFiles: 'test/helpers/isolate.ts',
    // Most tests wait on child processes, so one worker per core leaves the machine idle.
    maxWorkers: '150%',
    sequence: { sequencer: KillsFirst },
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
