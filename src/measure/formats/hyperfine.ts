import { isRecord } from '../../system/json.js';
import type { CleanOutput } from './reader.js';
import { objectsWith, type Timing, toSeconds } from './timings.js';

/** Each command's mean. The JSON export has more digits than the text, so it comes first. */
export function hyperfineTimings(output: CleanOutput): Timing[] {
  // An export to standard output is written again after each command, so only the last one is complete.
  const exported = objectsWith(output, 'results').map(fromExport);
  return exported.findLast((timings) => timings.length > 0) ?? fromText(output.lines());
}

function fromExport({ results }: Record<string, unknown>): Timing[] {
  if (!Array.isArray(results)) return [];
  return results.filter(isRecord).flatMap(({ command, mean, times }) => {
    if (typeof command !== 'string' || !Array.isArray(times)) return [];
    return [{ name: command, seconds: toSeconds(mean, 's') }];
  });
}

function fromText(lines: string[]): Timing[] {
  const timings: Timing[] = [];
  let name: string | undefined;
  for (const line of lines) {
    name = /^Benchmark #?\d+: (.*)/.exec(line)?.[1] ?? name;
    const time = /^Time \((?:mean ± σ|abs ≡)\):\s+(\S+) (\S+)/.exec(line);
    if (!time || name === undefined) continue;
    timings.push({ name, seconds: toSeconds(time[1], time[2]) });
    name = undefined;
  }
  return timings;
}
