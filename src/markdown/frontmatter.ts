import { isMap, isScalar } from 'yaml';
import { isRecord } from '../system/json.js';
import { lineStarts } from './lines.js';
import { parseYaml } from './yaml.js';

/** Where the YAML between the two `---` lines is, and where the Markdown after them begins. */
export interface FrontmatterSpan {
  start: number;
  end: number;
  bodyStart: number;
}

export type Fields = Record<string, unknown>;

/** `keys` has the offset in the file of each top-level key. */
export type Frontmatter =
  | { status: 'missing' }
  | { status: 'invalid'; reason: string; line: number; span?: FrontmatterSpan; overLimit?: boolean }
  | { status: 'ok'; fields: Fields; keys: Map<string, number>; span: FrontmatterSpan };

/** Finds frontmatter without parsing it. */
export function frontmatterSpan(text: string): FrontmatterSpan | 'missing' | 'unclosed' {
  const opening = /^\ufeff?---[ \t]*(?:\r\n?|\n)/.exec(text);
  if (!opening) return 'missing';
  const closing = /(?<=[\r\n])---[ \t]*(?:\r\n?|\n|$)/g;
  closing.lastIndex = opening[0].length;
  const match = closing.exec(text);
  return match ? { start: opening[0].length, end: match.index, bodyStart: closing.lastIndex } : 'unclosed';
}

/** Reads a file's YAML frontmatter. Never throws. */
export function parseFrontmatter(text: string): Frontmatter {
  const span = frontmatterSpan(text);
  if (span === 'missing') return { status: 'missing' };
  if (span === 'unclosed') return { status: 'invalid', reason: 'No second --- line closes it', line: 1 };

  const parsed = parseYaml(text.slice(span.start, span.end));
  if ('fault' in parsed) {
    const { reason, offset, overLimit } = parsed.fault;
    const line = lineStarts(text.slice(0, Math.min(span.start + offset, span.end - 1))).length;
    return { status: 'invalid', reason, line, span, overLimit };
  }
  const map = parsed.document.contents;
  if (map === null) return { status: 'ok', fields: {}, keys: new Map(), span };
  if (!isMap(map) || !isRecord(parsed.value)) {
    return { status: 'invalid', reason: 'It is not a set of "key: value" lines', line: 2, span };
  }
  const scalars = map.items.map(({ key }) => key).filter(isScalar);
  const keys = new Map(scalars.map((key) => [String(key.value), span.start + (key.range?.[0] ?? 0)]));
  return { status: 'ok', fields: parsed.value, keys, span };
}
