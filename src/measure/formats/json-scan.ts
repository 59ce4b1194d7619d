/** A JSON object among other output, from `start` up to `end`. */
interface Span {
  start: number;
  end: number;
}

/** A JSON list of objects, from its first object's start to its last one's end. */
interface List extends Span {
  items: Span[];
}

export interface JsonScan {
  /** The outermost objects, in order. */
  spans: Span[];
  /** The lists that those objects form. */
  lists: List[];
  parse(span: Span): Record<string, unknown>;
}

/** Python, C, Go and Rust print these, though JSON lacks them. If they were not read, an earlier score would count. */
const NOT_FINITE = /[+-]?(?:nan|inf(?:inity)?)\b/iy;
const QUOTE_OR_NOT_FINITE = new RegExp(`"|${NOT_FINITE.source}`, 'gi');
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const LIST_END = /\s*\]/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[\da-fA-F]{4})/y;

/** Finds the JSON objects in a log. Each character is visited once, however the text is broken. */
export function scanJson(text: string): JsonScan {
  const spans: Span[] = [];
  const opening = /\{\s*"/g;
  for (let found = opening.exec(text); found; found = opening.exec(text)) {
    opening.lastIndex = walk(text, found.index, spans);
  }
  return { spans, lists: listsOf(text, spans), parse: (span) => parseObject(text.slice(span.start, span.end)) };
}

function listsOf(text: string, spans: readonly Span[]): List[] {
  const lists: List[] = [];
  let open: List | undefined;
  for (const [index, span] of spans.entries()) {
    const before = text.slice(spans[index - 1]?.end ?? 0, span.start).trim();
    if (before.endsWith('[')) open = { ...span, items: [] };
    else if (before !== ',') open = undefined;
    if (!open) continue;
    open.items.push(span);
    open.end = span.end;
    if (endOf(LIST_END, text, span.end) !== undefined) lists.push(open);
  }
  return lists;
}

type Expected = 'value' | 'first value' | 'key' | 'first key' | 'colon' | 'comma';

/** Adds the object at `start` to `spans`. Returns where it ends, or where it stops being JSON. */
function walk(text: string, start: number, spans: Span[]): number {
  const open: number[] = [];
  const spansBefore = spans.length;
  let expected = 'value' as Expected;
  let at = start;
  while (at < text.length) {
    const char = text[at];
    const inObject = text[open.at(-1) ?? -1] === '{';
    const wantsValue = expected === 'value' || expected === 'first value';
    let next = at + 1;
    if (char === ' ' || char === '\n' || char === '\t') {
      // White space is allowed anywhere.
    } else if (char === (inObject ? '}' : ']') && (expected === 'comma' || expected.startsWith('first'))) {
      const from = open.pop() ?? start;
      if (open.length === 0) {
        spans.splice(spansBefore, spans.length, { start, end: next });
        return next;
      }
      // After a cut-off line such as `{"a":`, an object that starts a line counts alone, unless the outer one closes.
      if (inObject && text[from - 1] === '\n') keepOutermost(spans, { start: from, end: next });
      expected = 'comma';
    } else if (expected === 'comma' || expected === 'colon') {
      if (char !== (expected === 'comma' ? ',' : ':')) return at;
      expected = expected === 'comma' && inObject ? 'key' : 'value';
    } else if (char === '"') {
      next = endOfString(text, at);
      if (next < 0) return -next;
      expected = wantsValue ? 'comma' : 'colon';
    } else if (wantsValue && (char === '{' || char === '[')) {
      open.push(at);
      expected = char === '{' ? 'first key' : 'first value';
    } else {
      next = wantsValue ? (endOf(SCALAR, text, at) ?? endOf(NOT_FINITE, text, at) ?? at) : at;
      if (next === at) return at;
      expected = 'comma';
    }
    at = next;
  }
  return at;
}

function keepOutermost(spans: Span[], span: Span): void {
  while ((spans.at(-1)?.start ?? -1) > span.start) spans.pop();
  spans.push(span);
}

function endOf(token: RegExp, text: string, at: number): number | undefined {
  token.lastIndex = at;
  return token.test(text) ? token.lastIndex : undefined;
}

/** The position after the closing quote. For an invalid string, the position of the error, negated. */
function endOfString(text: string, start: number): number {
  let at = start + 1;
  while (text[at] !== '"') {
    const next = text[at] === '\\' ? endOf(ESCAPE, text, at) : at + 1;
    if (next === undefined || !(text.charCodeAt(at) >= 32)) return -at;
    at = next;
  }
  return at + 1;
}

/** Parses what `walk` accepted. Every word for a number that is not finite becomes infinity. */
function parseObject(source: string): Record<string, unknown> {
  const pieces: string[] = [];
  let copied = 0;
  for (let found = QUOTE_OR_NOT_FINITE.exec(source); found; found = QUOTE_OR_NOT_FINITE.exec(source)) {
    if (found[0] === '"') QUOTE_OR_NOT_FINITE.lastIndex = endOfString(source, found.index);
    else {
      pieces.push(source.slice(copied, found.index), '1e999');
      copied = QUOTE_OR_NOT_FINITE.lastIndex;
    }
  }
  return JSON.parse(pieces.join('') + source.slice(copied)) as Record<string, unknown>;
}
