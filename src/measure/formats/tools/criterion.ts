import { type CleanOutput, fieldsOf, objectsWith } from '../reader.js';
import { type Case, type Report, withoutParameters } from '../suite/case.js';
import { figureOf } from '../units.js';

const FAILED = /^(?:test result: FAILED|test .* \.\.\. FAILED$|error: bench failed|thread 'main'.{0,20} panicked at)/;

/** Each benchmark's typical time, from cargo-criterion's JSON messages or else from what `cargo bench` prints. */
export function criterionReport(output: CleanOutput): Report {
  const messages = objectsWith(output, 'benchmark-complete').flatMap(fromMessage);
  const cases = messages.length > 0 ? messages : fromText(output.lines());
  return { cases, failure: output.lines().find((line) => FAILED.test(line)) };
}

function caseOf(name: string, amount: unknown, unit: unknown): Case {
  const aliases = [withoutParameters(name), name.split('::').at(-1) ?? name];
  return { name, aliases, figure: figureOf(amount, unit) };
}

function fromMessage({ reason, id, typical }: Record<string, unknown>): Case[] {
  if (reason !== 'benchmark-complete' || typeof id !== 'string') return [];
  const { estimate, unit } = fieldsOf(typical);
  return [caseOf(id, estimate, unit)];
}

/** The estimate between its two bounds. The change since the last run has the same label, but is in percent. */
const ESTIMATE = /time: +\[[\d.]+ [\p{L}/]+ ([\d.]+) ([\p{L}/]+) [\d.]+ [\p{L}/]+\]$/u;
/** `--output-format bencher`, which is also the format of Rust's built-in harness. */
const BENCHER = /bench: +([\d,.]+) (\p{L}+\/iter)(?: \(\+\/- [\d,.]+\) = (\d+) MB\/s)?/u;

function fromText(lines: string[]): Case[] {
  const cases: Case[] = [];
  // A benchmark's own output comes between its name and its figure, so the figure may be on a later line.
  let pending: string | undefined;
  for (const [index, line] of lines.entries()) {
    const dots = line.startsWith('test ') ? line.indexOf(' ...') : -1;
    if (dots > 0) pending = line.slice('test '.length, dots).trim();
    const bencher = pending ? BENCHER.exec(line) : null;
    if (pending && bencher) {
      const [, amount, unit, speed] = bencher;
      cases.push({ ...caseOf(pending, amount, unit), extras: speed ? [['MB/s', Number(speed)]] : [] });
      pending = undefined;
      continue;
    }
    const estimate = ESTIMATE.exec(line);
    // A long name is printed alone on the line above.
    const name = estimate && (line.slice(0, estimate.index).trim() || lines[index - 1]);
    if (name) cases.push(caseOf(name, estimate[1], estimate[2]));
  }
  return cases;
}
