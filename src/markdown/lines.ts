export const BOM = '\ufeff';

/** The offset at which each line starts. LF, CRLF and a lone CR all end a line, and a BOM belongs to none. */
export function lineStarts(text: string): number[] {
  const starts = [text.startsWith(BOM) ? 1 : 0];
  for (const ending = /\r\n?|\n/g; ending.test(text); ) starts.push(ending.lastIndex);
  return starts;
}

/** The line, from 1, that holds `offset`. */
export function lineAt(starts: readonly number[], offset: number): number {
  let low = 1;
  for (let high = starts.length; low < high; ) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle - 1] ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  return low;
}

/** The offset of the line ending at or after `offset`, or the end of the text. */
export function lineEnd(text: string, offset: number): number {
  const ending = /[\r\n]/g;
  ending.lastIndex = offset;
  return ending.exec(text)?.index ?? text.length;
}

/** The commonest line ending. LF wins a tie. */
export function commonestEnding(text: string): string {
  const counts = new Map<string, number>(['\n', '\r\n', '\r'].map((ending) => [ending, 0]));
  for (const [ending] of text.matchAll(/\r\n?|\n/g)) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return [...counts].reduce((best, next) => (next[1] > best[1] ? next : best))[0];
}

export function withEnding(text: string, ending: string): string {
  return text.replace(ending === '\n' ? /\r\n?/g : /\r\n?|\n/g, ending);
}

/** Where the white space just before `end` begins, but not before `floor`. */
export function endOfText(text: string, end = text.length, floor = 0): number {
  let at = end;
  while (at > floor && ' \t\r\n'.includes(text.charAt(at - 1))) at--;
  return at;
}

/** The text without blank lines at its start or white space at its end. The first line keeps its indentation. */
export function trimBlock(text: string): string {
  const lead = text.slice(0, Math.max(0, text.search(/[^ \t\r\n]/)));
  return text.slice(Math.max(lead.lastIndexOf('\n'), lead.lastIndexOf('\r')) + 1, endOfText(text));
}

/** Replaces the text from `start` up to `end`. */
export interface Splice {
  start: number;
  end: number;
  text: string;
}

/** Applies splices that do not overlap. Two at the same offset are applied in the order given. */
export function applySplices(text: string, splices: readonly Splice[]): string {
  let result = '';
  let done = 0;
  for (const splice of splices.toSorted((a, b) => a.start - b.start)) {
    result += text.slice(done, splice.start) + splice.text;
    done = splice.end;
  }
  return result + text.slice(done);
}

/** Combines splices, given in order, into one that has the same result. */
export function joinSplices(text: string, splices: readonly Splice[]): Splice {
  const start = splices[0]?.start ?? 0;
  const end = splices.at(-1)?.end ?? 0;
  return { start, end, text: applySplices(text.slice(0, end), splices).slice(start) };
}
