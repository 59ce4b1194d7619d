import { type CleanOutput, errorText, fieldsOf, listWith } from '../reader.js';
import type { Report } from '../suite/case.js';
import { figureOf } from '../units.js';

const RATE = / x (\S+) ops\/sec (?:±|\+\/-)\S+ \(\d+ runs? sampled\)/;
/** A benchmark that throws is printed as its name, a colon, a space, and often nothing more. */
const THROWN = /\S: (?:\w{0,40}Error\b|$)/;

/** Each benchmark's rate, as benchmark.js prints it, or its mean time from a JSON list of the benchmarks. */
export function benchmarkjsReport(output: CleanOutput): Report {
  const listed = listWith(output, 'hz').filter((each) => 'stats' in each);
  if (listed.length === 0) return fromText(output.text.includes(' ops/sec ') ? output.text.split('\n') : []);
  const cases = listed.map(({ name, stats }, index) => ({
    name: typeof name === 'string' ? name : `benchmark ${index + 1}`,
    figure: figureOf(fieldsOf(stats).mean, 's'),
  }));
  return { cases, failure: listed.map(errorText).find(Boolean) };
}

function fromText(lines: string[]): Report {
  const rates = lines.map((line) => RATE.exec(line));
  const cases = rates.flatMap((rate) =>
    rate ? [{ name: rate.input.slice(0, rate.index).trim(), figure: figureOf(rate[1], 'ops/s') }] : [],
  );
  const isBesideResult = (index: number): boolean => !rates[index] && Boolean(rates[index - 1] ?? rates[index + 1]);
  const thrown = lines.find((line, index) => isBesideResult(index) && THROWN.test(line));
  return { cases, failure: thrown && `A benchmark threw an error, and was printed as "${thrown.trim()}".` };
}
