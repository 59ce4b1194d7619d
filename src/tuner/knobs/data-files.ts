import { type Node, type ParseError, parseTree } from 'jsonc-parser';
import { isMap, isScalar, isSeq, parseAllDocuments } from 'yaml';
import { type KnobSite, matchRange } from './knob.js';
import { type KnobFault, parseRange } from './range.js';

/** An item of the `knobs` setting. `file` is relative to the folder that pawl was set up in. */
export interface KnobSetting {
  file: string;
  path: string;
  range: string;
}

/** A parsed JSON or YAML value: where a scalar is written, or a collection's members by key or index. */
type DataNode = { start: number; end: number } | { members: () => [string, DataNode][] };

/** The literal that a `knobs` item names in a JSON or YAML file's text. */
export function findSetting(setting: KnobSetting, text: string): KnobSite | KnobFault {
  const range = parseRange(setting.range);
  if ('fault' in range) return range;
  // A space in place of the BOM would indent YAML's first line.
  const source = text.replace(/^\ufeff/, '\n');
  const documents = /\.ya?ml$/i.test(setting.file) ? readYaml(source) : readJson(source);
  if ('fault' in documents) return documents;
  const path = setting.path.replace(/\[(\d+)\]/g, '.$1').replace(/^\./, '');
  const found = documents.map((document) => descend(document, path)).find(Boolean);
  if (!found) return { fault: 'the file has nothing at that path. Write keys and indexes with dots, as in a.b.0.' };
  if ('members' in found) return { fault: 'that is not a plain value. Name one number, string or boolean.' };
  const bound = matchRange(text.slice(found.start, found.end), range);
  if ('fault' in bound) return bound;
  return { ...bound, name: setting.path, start: found.start, line: text.slice(0, found.start).split('\n').length };
}

/** A key may itself contain dots. Of two equal keys the last one counts, as in the programs that read the file. */
function descend(data: DataNode, path: string): DataNode | undefined {
  const members = 'members' in data ? data.members().reverse() : [];
  const exact = members.find(([key]) => key === path)?.[1];
  const below = members.filter(([key]) => path.startsWith(`${key}.`));
  return exact ?? below.map(([key, member]) => descend(member, path.slice(key.length + 1))).find(Boolean);
}

function readJson(text: string): DataNode[] | KnobFault {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  if (root && errors.length === 0) return [jsonData(root)];
  return { fault: 'the file is not valid JSON, and is not named .yaml or .yml. Fix it, or use a `tune:` comment.' };
}

function jsonData({ type, children, offset, length }: Node): DataNode {
  if (!children) return { start: offset, end: offset + length };
  const member = (child: Node, index: number): [string, DataNode] => {
    const [key, value = child] = type === 'object' ? (child.children ?? []) : [];
    return [String(key?.value ?? index), jsonData(value)];
  };
  return { members: () => children.map(member) };
}

function readYaml(text: string): DataNode[] | KnobFault {
  const dataOf = (node: unknown): DataNode => {
    if (isScalar(node) && node.range) return { start: node.range[0], end: node.range[1] };
    if (isMap(node)) return { members: () => node.items.map(({ key, value }) => [String(key), dataOf(value)]) };
    return { members: () => (isSeq(node) ? node.items.map((item, index) => [String(index), dataOf(item)]) : []) };
  };
  const documents = parseAllDocuments(text, { uniqueKeys: false });
  const error = documents.flatMap((document) => document.errors)[0];
  if (!error) return documents.map((document) => dataOf(document.contents));
  return { fault: `the file is not valid YAML (${error.message.split(' at line')[0]}). Fix it.` };
}
