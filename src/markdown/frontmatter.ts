import { isMap, isScalar } from 'yaml';
import { type FrontmatterSpan, frontmatterSpan } from './frontmatter-span.js';
import { lineStarts } from './lines.js';
import { parseYaml } from './yaml.js';

export type Fields = Record<string, unknown>;

/** `keys` has the offset in the file of each top-level key. */
export type Frontmatter =
  | { status: 'missing' }
  | { status: 'invalid'; reason: string; line: number; span?: FrontmatterSpan; overLimit?: boolean }
  | { status: 'ok'; fields: Fields; keys: Map<string, number>; span: FrontmatterSpan };

/** Reads a file's YAML frontmatter. Never throws. */
export function parseFrontmatter(text: string): Frontmatter {
  const span = frontmatterSpan(text);
  if (span === 'missing') return { status: 'missing' };
  if (span === 'unclosed') return { status: 'invalid', reason: 'No second --- line closes it', line: 1 };
  return readSimple(text, span) ?? readAny(text, span);
}

/** A key, then text in quotes with no escape, or plain text that starts with a letter. */
const SIMPLE_LINE = /([a-z][\w-]{0,63}): (?:"([^"\\\p{Cc}]*)"|([A-Za-z<\u00c0-\ud7ff][^\p{Cc}#]*))\r?\n/uy;
const NOT_TEXT = /^(?:true|false|null)$|: |[: ]$/i;

/** Most frontmatter is a few lines of plain text. Reading those directly saves a fifth of the time of a large check. */
function readSimple(text: string, span: FrontmatterSpan): Frontmatter | undefined {
  if (span.end - span.start > 10_000) return undefined;
  const fields: Fields = {};
  const keys = new Map<string, number>();
  for (let at = span.start; at < span.end; at = SIMPLE_LINE.lastIndex) {
    SIMPLE_LINE.lastIndex = at;
    const [, key, quoted, plain = ''] = SIMPLE_LINE.exec(text) ?? [];
    if (!key || keys.has(key) || NOT_TEXT.test(key) || NOT_TEXT.test(plain)) return undefined;
    fields[key] = quoted ?? plain;
    keys.set(key, at);
  }
  return { status: 'ok', fields, keys, span };
}

function readAny(text: string, span: FrontmatterSpan): Frontmatter {
  const parsed = parseYaml(text.slice(span.start, span.end));
  if ('fault' in parsed) {
    const { reason, offset, overLimit } = parsed.fault;
    const line = lineStarts(text.slice(0, Math.min(span.start + offset, span.end - 1))).length;
    return { status: 'invalid', reason, line, span, overLimit };
  }
  const map = parsed.document.contents;
  if (map === null) return { status: 'ok', fields: {}, keys: new Map(), span };
  if (!isMap(map) || !isFields(parsed.value)) {
    return { status: 'invalid', reason: 'It is not a set of "key: value" lines', line: 2, span };
  }
  const scalars = map.items.map(({ key }) => key).filter(isScalar);
  const keys = new Map(scalars.map((key) => [String(key.value), span.start + (key.range?.[0] ?? 0)]));
  return { status: 'ok', fields: parsed.value, keys, span };
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
