import type { Run, Runner } from '../../measure/runner.js';
import { duration } from '../../system/text.js';

const FIRST_WAIT_MS = 15_000;
const LONGEST_WAIT_MS = 120_000;

const NAMES: Record<Run['command'], string> = {
  benchmark: 'the benchmark',
  guard: 'the guard',
  holdout: 'the holdout',
  same_output: 'the output command',
};

/** Until it is closed, this runner says from time to time what it is running, and less often as time goes on. */
export function sayingWhatRuns(runner: Runner, say: (message: string) => void): Runner {
  const began = Date.now();
  const ended = new Set<Run['command']>();
  let running: Run['command'] = 'benchmark';
  const report = (): void => {
    const elapsed = Date.now() - began;
    const first = ended.has(running) ? '' : ' for the first time, which may include a build';
    say(`  After ${duration(Math.round(elapsed / 1000))}: running ${NAMES[running]}${first}`);
    timer = setTimeout(report, Math.min(LONGEST_WAIT_MS, Math.max(FIRST_WAIT_MS, elapsed / 4))).unref();
  };
  let timer = setTimeout(report, FIRST_WAIT_MS).unref();
  return {
    distributed: runner.distributed,
    width: () => runner.width(),
    run(job, signal) {
      const command = job.runs[0]?.command ?? running;
      running = command;
      return runner.run(job, signal).finally(() => ended.add(command));
    },
    close() {
      clearTimeout(timer);
      return runner.close();
    },
  };
}
