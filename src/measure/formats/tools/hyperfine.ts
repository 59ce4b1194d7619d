import { type CleanOutput, objectsWith, recordsIn } from '../reader.js';
import type { Case, Report } from '../suite/case.js';
import { figureOf } from '../units.js';

/** Each command's mean. The JSON export has more digits than the text, so it comes first. */
export function hyperfineReport(output: CleanOutput): Report {
  // An export to standard output is written again after each command, so only the last one is complete.
  const exported = objectsWith(output, 'results').map(fromExport);
  return exported.findLast(({ cases }) => cases.length > 0) ?? fromText(output.lines());
}

function fromExport({ results }: Record<string, unknown>): Report {
  const report: Report = { cases: [] };
  for (const { command, mean, times, exit_codes: codes } of recordsIn(results)) {
    if (typeof command !== 'string' || !Array.isArray(times)) continue;
    report.cases.push({ name: command, figure: figureOf(mean, 's') });
    const code: unknown = Array.isArray(codes) ? codes.find((each) => each !== 0) : undefined;
    if (code !== undefined) report.failure ??= `The exit_codes of "${command}" include ${JSON.stringify(code)}.`;
  }
  return report;
}

function fromText(lines: string[]): Report {
  const cases: Case[] = [];
  let name: string | undefined;
  let run = 0;
  for (const line of lines) {
    const heading = /^Benchmark #?(\d+): (.*)/.exec(line);
    if (heading?.[1] === '1') run++;
    name = heading?.[2] ?? name;
    const time = /Time \((?:mean ± σ|abs ≡)\):\s+(\S+) (\S+)/.exec(line);
    if (!time || name === undefined) continue;
    cases.push({ name, run, figure: figureOf(time[1], time[2]) });
    name = undefined;
  }
  return { cases, failure: lines.find((line) => line.startsWith('Warning: Ignoring non-zero exit code')) };
}
