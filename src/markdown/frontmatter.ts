import { isMap, type YAMLMap } from 'yaml';
import { type FrontmatterSpan, frontmatterSpan } from './frontmatter-span.js';
import { lineStarts } from './lines.js';
import { parseYaml } from './yaml.js';

export type Fields = Record<string, unknown>;

export type Frontmatter =
  | { status: 'missing' }
  | { status: 'invalid'; reason: string; line: number; span?: FrontmatterSpan; overLimit?: boolean }
  /** The ranges in `map` count from `span.start`. Empty frontmatter has no `map`. */
  | { status: 'ok'; fields: Fields; span: FrontmatterSpan; map?: YAMLMap };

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
  if (map === null) return { status: 'ok', fields: {}, span };
  if (isMap(map) && isFields(parsed.value)) return { status: 'ok', fields: parsed.value, span, map };
  return { status: 'invalid', reason: 'It is not a set of "key: value" lines', line: 2, span };
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
