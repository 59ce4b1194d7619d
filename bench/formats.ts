// Reading a score takes time in proportion to the output, whatever a candidate prints.
import { readScore } from '../src/measure/formats/read-score.js';
import { hostileOutputs } from './formats/hostile.js';

/** For eight times the output, 8 is linear and 64 is quadratic. The margin above 8 is for the garbage collector. */
const MOST_GROWTH = 24;
/** Below this, a ratio says more about the clock than about the parser. */
const RESOLUTION_MS = 10;

/** `auto` tries every format, so it is the slowest. */
function cpuMs(stdout: string): number {
  const times = [1, 2, 3].map(() => {
    const before = process.cpuUsage();
    readScore({ format: 'auto', metric: 'primary' }, { stdout, exitCode: 0, seconds: 1 });
    const { user, system } = process.cpuUsage(before);
    return (user + system) / 1000;
  });
  return Math.min(...times);
}

const large = new Map(hostileOutputs(8 * 2 ** 20));
const rows = hostileOutputs(2 ** 20).map(([output, text]) => {
  const [small, big] = [cpuMs(text), cpuMs(large.get(output) ?? '')];
  const growth = Number((big / Math.max(small, RESOLUTION_MS)).toFixed(1));
  return { output, '1 MiB, ms': Math.round(small), '8 MiB, ms': Math.round(big), growth };
});
console.table(rows);
const worst = Math.max(...rows.map(({ growth }) => growth));
console.log(`Worst growth: ${worst} times (target: at most ${MOST_GROWTH})`);
process.exitCode = worst <= MOST_GROWTH ? 0 : 1;
