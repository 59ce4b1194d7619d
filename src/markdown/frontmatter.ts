import { isMap, isScalar } from 'yaml';
import { type FrontmatterSpan, frontmatterSpan } from './frontmatter-span.js';
import { lineStarts } from './lines.js';
import { readPlainYaml } from './plain-yaml.js';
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
  return readPlain(text, span) ?? readAny(text, span);
}

function readPlain(text: string, span: FrontmatterSpan): Frontmatter | undefined {
  const source = text.slice(span.start, span.end);
  const fields = readPlainYaml(source);
  if (!fields) return undefined;
  const keys = new Map(Object.keys(fields).map((key) => [key, span.start + `\n${source}`.indexOf(`\n${key}:`)]));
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
