import type { FrontmatterSpan } from '../../markdown/frontmatter.js';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { applySplices, joinSplices, type Splice } from '../../markdown/lines.js';
import { parseYaml } from '../../markdown/yaml.js';
import type { RuleFault } from './finding.js';

/** Keys whose value is prose, so that a bracket or a # in it is surely part of the text. */
export const TEXT_KEYS = new Set(['description', 'when_to_use', 'argument-hint', 'compatibility']);

const MOST_ENTRIES = 200;

/** A `key: value` line and the deeper lines after it. */
interface YamlField {
  key: string;
  /** From the key to the end of the value. */
  source: string;
  value: string;
  valueStart: number;
}

/** Reads entries by indentation alone, as their author did. It is for YAML that does not parse, or parses wrongly. */
export function yamlFieldsIn(text: string, { start, end }: FrontmatterSpan): YamlField[] {
  const entries: YamlField[] = [];
  const lines = text.slice(start, end).split('\n');
  let offset = start;
  for (let index = 0; index < lines.length && entries.length < MOST_ENTRIES; ) {
    const [head, margin = '', key = ''] =
      /^( *)([\p{L}\p{N}_][\p{L}\p{N}_.-]*):[ \t]+(?=\S)/u.exec(lines[index] ?? '') ?? [];
    const deeper = (line?: string): boolean =>
      line !== undefined && (line.trim() === '' || line.startsWith(`${margin} `));
    let next = index + 1;
    while (head && deeper(lines[next])) next++;
    const whole = lines.slice(index, next).join('\n');
    const source = whole.trimEnd();
    if (head) entries.push({ key, source, value: source.slice(head.length), valueStart: offset + head.length });
    offset += whole.length + 1;
    index = next;
  }
  return entries;
}

/** Quotes every value that does not parse, if that is all that is wrong. */
export function quoteBrokenValues(text: string, span: FrontmatterSpan): RuleFault['fix'] {
  const broken = yamlFieldsIn(text, span).filter((entry) => isQuotable(entry) && 'fault' in parseYaml(entry.source));
  return quoteValues(text, span, broken);
}

/** A quoted value may run over several lines, but strict parsers want those lines indented. */
export function indentQuotedLines(text: string, span: FrontmatterSpan): RuleFault['fix'] {
  const source = text.slice(span.start, span.end);
  for (const { 0: entry, 1: key, index } of source.matchAll(
    /^([\w-]+):[ \t]+(?:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')[ \t]*$/gm,
  )) {
    // A line that starts like a key suggests a lost quotation mark instead.
    if (!/\n\S/.test(entry) || /\n[\w-]+:\s/.test(entry)) continue;
    const splice = {
      start: span.start + index,
      end: span.start + index + entry.length,
      text: entry.replace(/\n(?=\S)/g, '\n  '),
    };
    if (!fixes(text, span, [splice])) return undefined;
    return { splice, category: 'fix_frontmatter', title: `Indent the later lines of ${key}` };
  }
  return undefined;
}

function fixes(text: string, span: FrontmatterSpan, splices: Splice[]): boolean {
  return parseFrontmatter(applySplices(text.slice(0, span.bodyStart), splices)).status === 'ok';
}

/** One repair that puts these values in quotes, provided that the frontmatter then parses. */
export function quoteValues(text: string, span: FrontmatterSpan, entries: YamlField[]): RuleFault['fix'] {
  const splices = entries.map(
    ({ value, valueStart }): Splice => ({
      start: valueStart,
      end: valueStart + value.length,
      text: quoted(meant(value)),
    }),
  );
  if (splices.length === 0 || !fixes(text, span, splices)) return undefined;
  const splice = joinSplices(text, splices);
  return {
    splice,
    category: 'fix_frontmatter',
    title: `Quote the value of ${entries.map(({ key }) => key).join(', ')}`,
  };
}

/** Quoting must not turn into text what the author meant as structure: a list, a block, or a key indented by mistake. */
export function isQuotable({ key, value }: YamlField): boolean {
  if (/^[|>][+\d-]{0,2}(?:[ \t]*(?:\n|$)|[ \t]+#)/.test(value) || /\n +(?:[a-z][\w-]*:(?:\s|$)|- |#)/.test(value))
    return false;
  if (/^["']/.test(value)) return value.includes(value.charAt(0), 1) && !/["'][ \t]+#/.test(value);
  return TEXT_KEYS.has(key) || !/^(?:[[{#&!]|\*[\w-]+$)/.test(value);
}

/** `"Say "hi" first"` was meant as one quoted string. In `"a" or "b"` all four marks are part of the text. */
function meant(value: string): string {
  const mark = value.charAt(0);
  if ((mark !== '"' && mark !== "'") || !value.endsWith(mark)) return value;
  const inner = value.slice(1, -1);
  const at = inner.indexOf(mark);
  const closesFirst = at > 0 && /[^\s([\\]/.test(inner.charAt(at - 1)) && /[\s,.;:]/.test(inner.charAt(at + 1));
  return closesFirst ? value : inner.replaceAll(mark === '"' ? '\\"' : "''", mark);
}

/** The style that needs no escapes, where there is one. Line breaks fold inside quotes just as they do outside. */
function quoted(value: string): string {
  return /["\\]/.test(value) ? `'${value.replaceAll("'", "''")}'` : `"${value}"`;
}
