import type { Block, Markdown } from '../../markdown/blocks.js';

/** A link's destination or a code span's content, as written, and where it starts in the file. */
interface Mention {
  kind: 'link' | 'code';
  text: string;
  offset: number;
}

const DESTINATION =
  /\([ \t]{0,8}(?:<([^<>\n]{1,1000})>|((?:[^\s()]|\([^\s()]{0,200}\)){1,1000}))(?:\s{1,8}(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'))?[ \t]{0,8}\)/dy;
const DEFINITION = /^[^[]*\[[^^\]][^\]]{0,999}\]:\s{0,8}(?:<([^<>\n]{1,1000})>|(\S{1,1000}))/d;

/**
 * The links outside code, and the code spans of blocks that have a link or may name one of the skill's files.
 * markdown-it's inline parser is not used, since it gives no offsets.
 */
export function* mentionsIn({ text, starts, blocks }: Markdown): Generator<Mention> {
  for (const block of blocks) {
    if (!mayMention(block)) continue;
    const origin = starts[block.line - 1] ?? 0;
    const source = text.slice(origin, starts[block.lastLine]);
    let prose = '';
    for (const [start, end, ticks] of codeSpans(source)) {
      yield { kind: 'code', text: source.slice(start + ticks, end - ticks), offset: origin + start };
      prose += source.slice(prose.length, start) + ' '.repeat(end - start);
    }
    prose += source.slice(prose.length);
    const ranges = block.kind === 'definition' ? rangeIn(DEFINITION.exec(prose)) : destinationsIn(prose);
    for (const [start, end] of ranges) {
      yield { kind: 'link', text: source.slice(start, end), offset: origin + start };
    }
  }
}

/** A destination counts only after a `]` that closes a `[`. */
function* destinationsIn(prose: string): Generator<[number, number]> {
  if (!prose.includes('](')) return;
  let open = 0;
  for (const { 0: mark, index } of prose.matchAll(/\\.|[[\]]/g)) {
    if (mark === '[') open++;
    if (mark !== ']' || open === 0) continue;
    open--;
    DESTINATION.lastIndex = index + 1;
    yield* rangeIn(DESTINATION.exec(prose));
  }
}

function rangeIn(match: RegExpExecArray | null): [number, number][] {
  const range = match?.indices?.[1] ?? match?.indices?.[2];
  return range ? [range] : [];
}

function mayMention({ kind, content }: Block): boolean {
  return (
    kind === 'definition' ||
    ((kind === 'paragraph' || kind === 'heading') && /\]\(|(?:scripts|references|assets)\//.test(content))
  );
}

/** A run of backticks opens a span that the next run of the same length closes. */
function* codeSpans(source: string): Generator<[start: number, end: number, ticks: number]> {
  const runs = /`+/g;
  const lastOfLength = new Map<number, number>();
  for (const run of source.matchAll(runs)) lastOfLength.set(run[0].length, run.index);
  let open: RegExpExecArray | undefined;
  for (const run of source.matchAll(runs)) {
    const ticks = run[0].length;
    if (open?.[0].length === ticks) {
      yield [open.index, run.index + ticks, ticks];
      open = undefined;
    } else if (!open && source[run.index - 1] !== '\\' && lastOfLength.get(ticks) !== run.index) open = run;
  }
}
