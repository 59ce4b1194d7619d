import { type Document, isMap, isScalar, isSeq, Lexer, parseDocument } from 'yaml';
import { messageOf } from '../system/errors.js';
import { LIMITS, withCommas } from './limits.js';

const TOO_DEEP = `its nesting is deeper than the limit of ${LIMITS.nesting} levels`;
const TOO_MANY_ALIASES = `its aliases expand to more than the limit of ${LIMITS.yamlAliases} copies`;

export interface YamlFault {
  reason: string;
  offset: number;
  /** The source may be valid, but is beyond one of `LIMITS`. */
  overLimit?: true;
}

/** Parses one YAML document within `LIMITS`. Node ranges are offsets in `source`. */
export function parseYaml(source: string): { document: Document; value: unknown } | { fault: YamlFault } {
  // The library does not treat a lone CR as a line ending.
  const text = source.replace(/\r(?!\n)/g, '\n');
  const excess = limitFault(text);
  if (excess) return { fault: { reason: excess, offset: 0, overLimit: true } };
  // The library's search for repeated keys is quadratic, so `faultIn` does that search instead.
  const document = parseDocument(text, { uniqueKeys: false, prettyErrors: false, logLevel: 'error' });
  const [error] = document.errors;
  if (error?.code === 'RESOURCE_EXHAUSTION') return { fault: { reason: TOO_DEEP, offset: 0, overLimit: true } };
  if (error) return { fault: { reason: error.message, offset: error.pos[0] } };
  const fault = faultIn(document.contents, 1);
  if (fault) return { fault };
  try {
    return { document, value: document.toJS({ maxAliasCount: LIMITS.yamlAliases }) };
  } catch (thrown) {
    const reason = messageOf(thrown);
    if (/alias count/i.test(reason)) return { fault: { reason: TOO_MANY_ALIASES, offset: 0, overLimit: true } };
    return { fault: { reason, offset: Math.max(0, text.indexOf(`*${reason.split(': ').at(-1)}`)) } };
  }
}

/** Checks the limits that must hold before parsing starts. Short text is never slow to parse, so it is not scanned. */
function limitFault(text: string): string | undefined {
  if (text.length > LIMITS.yamlCharacters) {
    return `it has ${withCommas(text.length)} characters, and the limit is ${withCommas(LIMITS.yamlCharacters)}`;
  }
  if (text.length < 2000) return undefined;
  let depth = 0;
  let aliases = 0;
  let inScalar = false;
  for (const token of new Lexer().lex(text)) {
    if (token === '[' || token === '{') depth++;
    else if (token === ']' || token === '}') depth--;
    else if (!inScalar && token.startsWith('*')) aliases++;
    inScalar = token === '\x1f';
    if (depth > LIMITS.nesting) return TOO_DEEP;
    if (aliases > LIMITS.yamlAliases) return TOO_MANY_ALIASES;
  }
  return undefined;
}

function faultIn(node: unknown, depth: number): YamlFault | undefined {
  if (!isMap(node) && !isSeq(node)) return undefined;
  if (depth > LIMITS.nesting) return { reason: TOO_DEEP, offset: node.range?.[0] ?? 0, overLimit: true };
  const keys = new Set<string>();
  for (const { key } of isMap(node) ? node.items : []) {
    if (!isScalar(key)) continue;
    const name = String(key.value);
    if (keys.has(name)) return { reason: `The key "${name}" is given twice`, offset: key.range?.[0] ?? 0 };
    keys.add(name);
  }
  for (const child of isMap(node) ? node.items.flatMap((pair) => [pair.key, pair.value]) : node.items) {
    const fault = faultIn(child, depth + 1);
    if (fault) return fault;
  }
  return undefined;
}
