import { type FrontmatterSpan, parseFrontmatter } from '../../markdown/frontmatter.js';
import { applySplices, joinSplices, type Splice } from '../../markdown/lines.js';
import { parseYaml } from '../../markdown/yaml.js';
import type { RuleFault } from './finding.js';

/** Keys whose value is prose, so that a bracket or a # in it is surely part of the text. */
export const TEXT_KEYS = new Set(['description', 'when_to_use', 'argument-hint', 'compatibility']);

const MOST_FIELDS = 200;

/** A `key: value` line and the deeper lines after it. */
interface YamlField {
  key: string;
  /** From the key to the end of the value. */
  source: string;
  value: string;
  valueStart: number;
}

/** Reads fields by indentation alone, as a person would. For YAML that does not parse, or not as its author meant. */
export function yamlFieldsIn(text: string, { start, end }: FrontmatterSpan): YamlField[] {
  const fields: YamlField[] = [];
  const lines = text.slice(start, end).split('\n');
  let offset = start;
  for (let index = 0; index < lines.length && fields.length < MOST_FIELDS; ) {
    const [head, margin = '', key = ''] =
      /^( *)([\p{L}\p{N}_][\p{L}\p{N}_.-]*):[ \t]+(?=\S)/u.exec(lines[index] ?? '') ?? [];
    const deeper = (line?: string): boolean =>
      line !== undefined && (line.trim() === '' || line.startsWith(`${margin} `));
    let next = index + 1;
    while (head && deeper(lines[next])) next++;
    const whole = lines.slice(index, next).join('\n');
    const source = whole.trimEnd();
    if (head) fields.push({ key, source, value: source.slice(head.length), valueStart: offset + head.length });
    offset += whole.length + 1;
    index = next;
  }
  return fields;
}

/** Quotes every value that does not parse, if that is all that is wrong. */
export function quoteBrokenValues(text: string, span: FrontmatterSpan): RuleFault['fix'] {
  const broken = yamlFieldsIn(text, span).filter((field) => isQuotable(field) && 'fault' in parseYaml(field.source));
  return quoteValues(text, span, broken);
}

/** A quoted value may run over several lines, but strict parsers want those lines indented. */
export function indentQuotedLines(text: string, span: FrontmatterSpan): RuleFault['fix'] {
  const source = text.slice(span.start, span.end);
  const quotedField = /^([\w-]+):[ \t]+(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')[ \t]*$/gm;
  for (const { 0: field, 1: key, index } of source.matchAll(quotedField)) {
    // If a later line starts like a key, a missing quotation mark is the more likely cause.
    if (!/\n\S/.test(field) || /\n[\w-]+:\s/.test(field)) continue;
    const start = span.start + index;
    const splice = { start, end: start + field.length, text: field.replace(/\n(?=\S)/g, '\n  ') };
    if (!parsesAfter(text, span, [splice])) return undefined;
    return { splice, category: 'fix_frontmatter', title: `Indent the later lines of ${key}` };
  }
  return undefined;
}

function parsesAfter(text: string, span: FrontmatterSpan, splices: Splice[]): boolean {
  return parseFrontmatter(applySplices(text.slice(0, span.bodyStart), splices)).status === 'ok';
}

/** One repair that puts these values in quotes, provided that the frontmatter then parses. */
export function quoteValues(text: string, span: FrontmatterSpan, fields: YamlField[]): RuleFault['fix'] {
  const splices = fields.map(({ value, valueStart: start }) => ({
    start,
    end: start + value.length,
    text: quoted(intendedText(value)),
  }));
  if (splices.length === 0 || !parsesAfter(text, span, splices)) return undefined;
  const title = `Quote the value of ${fields.map(({ key }) => key).join(', ')}`;
  return { splice: joinSplices(text, splices), category: 'fix_frontmatter', title };
}

/** False if the author meant structure, which quotes would turn into text: a list, a block, or a misindented key. */
export function isQuotable({ key, value }: YamlField): boolean {
  if (/^[|>][+\d-]{0,2}(?:[ \t]*(?:\n|$)|[ \t]+#)/.test(value) || /\n +(?:[a-z][\w-]*:(?:\s|$)|- |#)/.test(value))
    return false;
  if (/^["']/.test(value)) return value.includes(value.charAt(0), 1) && !/["'][ \t]+#/.test(value);
  return TEXT_KEYS.has(key) || !/^(?:[[{#&!]|\*[\w-]+$)/.test(value);
}

/** `"Say "hi" first"` was meant as one quoted string. In `"a" or "b"` all four marks are part of the text. */
function intendedText(value: string): string {
  const mark = value.charAt(0);
  if ((mark !== '"' && mark !== "'") || !value.endsWith(mark)) return value;
  const inner = value.slice(1, -1);
  const at = inner.indexOf(mark);
  const closesFirst = at > 0 && /[^\s([\\]/.test(inner.charAt(at - 1)) && /[\s,.;:]/.test(inner.charAt(at + 1));
  return closesFirst ? value : inner.replaceAll(mark === '"' ? '\\"' : "''", mark);
}

/** Uses the kind of quotes that needs no escapes, if any. Line breaks fold inside quotes as they do outside. */
function quoted(value: string): string {
  return /["\\]/.test(value) ? `'${value.replaceAll("'", "''")}'` : `"${value}"`;
}
