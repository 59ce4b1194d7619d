import { type CleanOutput, fieldsOf, linesIfHas, objectsWith, recordsIn } from '../reader.js';
import type { Case, Report } from '../suite/case.js';
import { figureOf, isFiniteNumber } from '../units.js';

const MEAN = 'Mean +- std dev: ';

/** Each benchmark's mean, from pyperf's JSON or else from what it prints. */
export function pyperfReport(output: CleanOutput): Report {
  const reports = objectsWith(output, 'runs').map(fromJson);
  return { cases: reports.findLast((cases) => cases.length > 0) ?? fromText(linesIfHas(output, MEAN)) };
}

function fromJson({ benchmarks, metadata: common }: Record<string, unknown>): Case[] {
  const shared = fieldsOf(common);
  return recordsIn(benchmarks).flatMap(({ metadata, runs }) => {
    const { name = shared.name, unit = shared.unit ?? 'second' } = fieldsOf(metadata);
    if (typeof name !== 'string' || !Array.isArray(runs)) return [];
    // A run that only calibrates has no values.
    const values = recordsIn(runs).flatMap((run): unknown[] => (Array.isArray(run.values) ? run.values : []));
    const sum = values.reduce<number>((total, value) => total + (isFiniteNumber(value) ? value : Number.NaN), 0);
    return [{ name, figure: figureOf(sum / values.length, unit === 'integer' ? '' : unit) }];
  });
}

function fromText(lines: string[]): Case[] {
  const cases: Case[] = [];
  // `pyperf timeit` prints no name, and pyperformance prints it as a heading.
  let heading = 'timeit';
  for (const line of lines) {
    heading = /^### (.{1,500}) ###$/.exec(line)?.[1] ?? heading;
    const at = line.indexOf(MEAN);
    if (at < 0) continue;
    const [amount, unit] = line.slice(at + MEAN.length).split(' ', 2);
    cases.push({
      name: line.slice(0, at).replace(/: $/, '') || heading,
      figure: figureOf(amount, unit === '+-' ? '' : unit),
    });
  }
  return cases;
}
