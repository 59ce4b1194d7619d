import { type CleanOutput, invalidScore, notThisFormat, type ReaderResult, type ScoreSettings } from './reader.js';
import { parseNumber } from './units.js';

/** The last line that is not empty. */
export function readLastLine({ text }: CleanOutput): ReaderResult {
  const printed = text.trimEnd();
  if (printed === '') return notThisFormat('The command printed nothing on standard output. Print the score there.');
  const score = parseNumber(printed.slice(printed.lastIndexOf('\n') + 1).trim());
  if (score !== undefined) return { score, subScores: new Map() };
  return notThisFormat('The last line is not one finite number. Print only the score there, with no unit or comma.');
}

/** Lines of `METRIC name=value`. */
export function readMetricLines(output: CleanOutput, { metric }: ScoreSettings): ReaderResult {
  const subScores = new Map<string, number>();
  const scores = new Set<number | undefined>();
  for (const line of output.lines()) {
    const equals = line.lastIndexOf('=');
    if (equals < 0 || !/^METRIC\s/.test(line)) continue;
    const name = line.slice('METRIC'.length, equals).trim();
    const value = parseNumber(line.slice(equals + 1).trim());
    if (name === metric) scores.add(value);
    else if (value === undefined) subScores.delete(name);
    else subScores.set(name, value);
  }
  const wanted = `\`METRIC ${metric}=…\``;
  const [score] = scores;
  if (scores.size > 1) return invalidScore(`The lines ${wanted} give different values. Print that metric once.`);
  if (score !== undefined) return { score, subScores };
  if (scores.size === 1) return invalidScore(`The value in ${wanted} is not a finite number. Print one, with no unit.`);
  if (subScores.size === 0) return notThisFormat(`The output has no line ${wanted}. Print one.`);
  return invalidScore(`There are METRIC lines, but no ${wanted}. Set primary_metric (--metric) to the score's name.`);
}
