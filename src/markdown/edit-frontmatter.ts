import { isDeepStrictEqual } from 'node:util';
import { Document, isCollection, isMap, isNode, isPair, isScalar, type Pair, visit, type YAMLMap } from 'yaml';
import { isRecord } from '../system/json.js';
import { EditRefusal } from './edit-plan.js';
import { type Fields, parseFrontmatter } from './frontmatter.js';
import { LIMITS } from './limits.js';
import { applySplices, BOM, commonestEnding, endOfText, lineEnd, type Splice, withEnding } from './lines.js';
import { parseYaml } from './yaml.js';

/** Merges `fields` into the frontmatter by editing its text in place. Printing it again would restyle every line. */
export function updateFrontmatter(text: string, fields: Fields): string {
  const before = parseFrontmatter(text);
  if (before.status === 'invalid') {
    throw new EditRefusal(
      `The frontmatter does not parse (line ${before.line}: ${before.reason}). Fix it first: pawl skill check --fix can often do that.`,
    );
  }
  refuseDeepNesting(fields, 1);
  const current = before.status === 'ok' ? before.fields : {};
  const expected = merge(current, fields);
  if (isDeepStrictEqual(current, expected)) return text;
  const ending = commonestEnding(text);
  const origin = before.status === 'ok' ? before.span.start : Number(text.startsWith(BOM));
  const gap = /^\ufeff?(?:[\r\n]|$)/.test(text) ? '' : '\n';
  const splices =
    before.status === 'ok'
      ? rootSplices(text.slice(origin, before.span.end), current, expected)
      : [{ start: 0, end: 0, text: `---\n${blockText(expected, 0)}\n---\n${gap}` }];
  const result = applySplices(
    text,
    splices.map((one) => ({ start: origin + one.start, end: origin + one.end, text: withEnding(one.text, ending) })),
  );
  const after = parseFrontmatter(result);
  if (after.status === 'ok' && isDeepStrictEqual(after.fields, expected)) return result;
  if (after.status === 'invalid' && after.overLimit)
    throw new EditRefusal(`The new frontmatter is refused: ${after.reason}.`);
  throw new EditRefusal(
    'These keys cannot be set without changing others: the frontmatter uses an anchor, a tag or an explicit key there. Use replace_text.',
  );
}

function refuseDeepNesting(value: unknown, depth: number): void {
  if (typeof value !== 'object' || value === null) return;
  if (depth > LIMITS.nesting) throw new EditRefusal(`The edit's "fields" are nested more than ${LIMITS.nesting} deep.`);
  for (const inner of Object.values(value)) refuseDeepNesting(inner, depth + 1);
}

function merge(current: Fields, fields: Fields): Fields {
  const merged = new Map(Object.entries(current));
  for (const [key, value] of Object.entries(fields)) {
    const old = merged.get(key);
    if (value !== undefined) merged.set(key, isRecord(value) ? merge(isRecord(old) ? old : {}, value) : value);
  }
  return Object.fromEntries(merged);
}

function rootSplices(source: string, current: Fields, expected: Fields): Splice[] {
  const parsed = parseYaml(source);
  const map = 'document' in parsed ? parsed.document.contents : undefined;
  if (isMap(map)) return mapSplices(source, map, current, expected, true);
  return [{ start: source.length, end: source.length, text: `${blockText(expected, 0)}\n` }];
}

function mapSplices(source: string, map: YAMLMap, current: Fields, expected: Fields, root = false): Splice[] {
  const column = columnOf(source, map.range?.[0] ?? 0);
  const splices = map.items.flatMap((pair) => {
    if (!isScalar(pair.key)) return [];
    const key = String(pair.key.value);
    const [old, value] = [current[key], expected[key]];
    if (isDeepStrictEqual(old, value)) return [];
    if (isMap(pair.value) && isRecord(old) && isRecord(value)) return mapSplices(source, pair.value, old, value);
    return [valueSplice(source, pair, value, map.flow ? undefined : column)];
  });
  const added = Object.fromEntries(Object.entries(expected).filter(([key]) => !Object.hasOwn(current, key)));
  if (Object.keys(added).length === 0) return splices;
  const insert = (at: number, text: string): Splice[] => [...splices, { start: at, end: at, text }];
  const last = map.items.at(-1);
  if (map.flow) {
    const pairs = inlineText(added, true).slice(1, -1);
    return last ? insert(endOf(source, last), `, ${pairs}`) : insert((map.range?.[0] ?? 0) + 1, pairs);
  }
  if (root) return insert(source.length, `${blockText(added, column)}\n`);
  return insert(lineEnd(source, endOf(source, last)), `\n${blockText(added, column)}`);
}

/** Replaces one value. `column` is the column of its key, or undefined inside `{ }`. */
function valueSplice(source: string, pair: Pair, value: unknown, column: number | undefined): Splice {
  const old = pair.value;
  const start = isNode(old) ? (old.range?.[0] ?? 0) : source.length;
  const end = endOf(source, pair);
  const isBlock = isCollection(old) ? !old.flow : isScalar(old) && old.type?.startsWith('BLOCK');
  if (!isBlock && end > start) {
    return { start, end, text: inlineText(value, column === undefined, isScalar(old) ? old.type : undefined) };
  }
  const afterColon = source.indexOf(':', endOf(source, pair.key)) + 1;
  if (column === undefined) return { start: afterColon, end: afterColon, text: ` ${inlineText(value, true)}` };
  const headerEnd = lineEnd(source, afterColon);
  const header = source.slice(afterColon, headerEnd);
  const hash = header.search(/[ \t]#/);
  const comment = hash < 0 ? '' : header.slice(endOfText(header, hash));
  const hasItems = typeof value === 'object' && value !== null && Object.keys(value).length > 0;
  const inner = Math.max(
    isCollection(old) ? columnOf(source, start) : column + 2,
    Array.isArray(value) ? 0 : column + 1,
  );
  const text = hasItems ? `${comment}\n${blockText(value, inner)}` : ` ${inlineText(value, false)}${comment}`;
  return { start: afterColon, end: Math.max(end, headerEnd), text };
}

/** Where a node's own text ends. The library's range for a block also covers the comments and blank lines after it. */
function endOf(source: string, node: unknown): number {
  if (isPair(node)) return Math.max(endOf(source, node.key), endOf(source, node.value));
  if (isCollection(node) && !node.flow) return endOf(source, node.items.at(-1));
  return isNode(node) ? endOfText(source, node.range?.[1] ?? 0) : 0;
}

function columnOf(source: string, offset: number): number {
  let start = offset;
  while (start > 0 && !'\r\n'.includes(source.charAt(start - 1))) start--;
  return offset - start;
}

/** YAML that version 1.1 parsers, such as PyYAML, read the same way. Every string is on one line. */
function yamlText(value: unknown, flow: boolean, quote?: 'QUOTE_DOUBLE' | 'QUOTE_SINGLE'): string {
  const document = new Document(value, { compat: 'yaml-1.1', aliasDuplicateObjects: false, flow });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === 'string') scalar.type = /\p{Cc}/u.test(scalar.value) ? 'QUOTE_DOUBLE' : quote;
    },
  });
  const options = { lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true, flowCollectionPadding: false };
  return document.toString(options).slice(0, -1);
}

function inlineText(value: unknown, inFlow: boolean, oldStyle?: string): string {
  const quote =
    typeof value === 'string' && (oldStyle === 'QUOTE_DOUBLE' || oldStyle === 'QUOTE_SINGLE') ? oldStyle : undefined;
  // What needs quotes depends on the surroundings, so the value is printed inside a list and then cut out.
  if (inFlow || typeof value === 'object') return yamlText([value], true, quote).slice(1, -1);
  return yamlText([value], false, quote).slice(2);
}

function blockText(value: unknown, column: number): string {
  const margin = ' '.repeat(column);
  return margin + yamlText(value, false).replaceAll('\n', `\n${margin}`);
}
