import { isRecord } from '../../system/json.js';
import type { CleanOutput } from './reader.js';
import { objectsWith, type Timing, toSeconds } from './timings.js';

/** Each benchmark's typical time, from cargo-criterion's JSON messages or else from what `cargo bench` prints. */
export function criterionTimings(output: CleanOutput): Timing[] {
  const messages = objectsWith(output, 'benchmark-complete').flatMap(fromMessage);
  return messages.length > 0 ? messages : fromText(output.lines());
}

function fromMessage({ reason, id, typical }: Record<string, unknown>): Timing[] {
  if (reason !== 'benchmark-complete' || typeof id !== 'string') return [];
  return [{ name: id, seconds: isRecord(typical) ? toSeconds(typical.estimate, typical.unit) : undefined }];
}

/** The estimate between its two bounds. The change since the last run has the same label, but is in percent. */
const ESTIMATE = /time: +\[[\d.]+ \p{L}+ ([\d.]+) (\p{L}+) [\d.]+ \p{L}+\]$/u;
/** `--output-format bencher`, which is also the format of Rust's built-in harness. */
const BENCHER = / \.\.\. bench: +([\d,.]+) (\p{L}+)\/iter/u;

function fromText(lines: string[]): Timing[] {
  return lines.flatMap((line, index) => {
    const bencher = line.startsWith('test ') ? BENCHER.exec(line) : null;
    const found = bencher ?? ESTIMATE.exec(line);
    if (!found) return [];
    // A long name is printed alone on the line above.
    const name = line.slice(bencher ? 'test '.length : 0, found.index).trim() || lines[index - 1];
    return name ? [{ name, seconds: toSeconds(found[1], found[2]) }] : [];
  });
}
