import { clip, printable } from './text.js';

/** A line that names an exception or a crash. A figure such as `Mean Squared Error: 0.03` is not one. */
const CRASH =
  /(?:Error|Exception)(?: \[\w+\])?: +(?![-\d.]+\s*$)\S|^\s*[\w.]{1,80}(?:Error|Exception)\s*$|^\s*panic: |panicked at|Segmentation fault|No module named|"error": *"[^"]/;
/** A line that reports a failed test or a compiler's error. */
const FAILURE =
  /\b(?:FAIL|FAILED|FAILURE|ERROR)\b|\b(?:error|fatal)(?:\[\w+\])?: |^\s*(?:not ok |E {3}|✖ )|[Aa]ssertion/;
const LONGEST_LINE = 300;

function linesOf(text: string): string[] {
  return printable(text)
    .split('\n')
    .flatMap((line) => (line.trim() === '' ? [] : clip(line.trimEnd(), LONGEST_LINE)));
}

export function crashLines(text: string): string[] {
  return linesOf(text).filter((line) => CRASH.test(line));
}

/**
 * The lines of a command's output that decide what went wrong: those that name an error, wherever they stand, and the
 * end. An ellipsis marks each gap.
 */
export function excerpt(text: string, mostLines = 12, limit = 1500): string {
  const lines = linesOf(text);
  const matching = (pattern: RegExp): number[] => lines.flatMap((line, at) => (pattern.test(line) ? at : []));
  // The last exception is the one that ended the program, and a compiler's first error causes the others.
  const [crashes, failures] = [matching(CRASH).reverse(), matching(FAILURE)];
  const errors = new Set([...crashes.slice(0, 1), ...failures.slice(0, 1), ...crashes, ...failures]);
  const fromEnd = [...lines.keys()].reverse();
  const kept = new Set<number>();
  let size = 0;
  for (const at of new Set([...[...errors].slice(0, Math.ceil(mostLines / 3)), ...fromEnd])) {
    size += (lines[at]?.length ?? 0) + 3;
    if (kept.size >= mostLines || (size > limit && kept.size > 0)) break;
    kept.add(at);
  }
  return [...kept]
    .sort((a, b) => a - b)
    .flatMap((at, index) => (index > 0 && !kept.has(at - 1) ? ['…', lines[at]] : lines[at]))
    .join('\n');
}
