import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import { type Block, isOpenFence, type Markdown } from '../../markdown/blocks.js';
import { lineStarts } from '../../markdown/lines.js';
import { parseYaml, type YamlFault } from '../../markdown/yaml.js';
import { isJson, languageOf } from './fence-rules.js';
import { quoteForMessage, type RuleFault } from './finding.js';

/** Parsing is slow, so the total size of a file's examples is limited. Real files stay far below the limit. */
const MOST_CHARACTERS = 200_000;

/** Marks by which an author shows, in any language, that an example is wrong on purpose. */
const COUNTER_EXAMPLE = /[❌✗✘✖🚫⛔]|\b(?:bad|wrong|invalid|incorrect|broken|malformed|NG)\b/iu;

export function* exampleFaults({ blocks }: Markdown): Generator<RuleFault> {
  let characters = 0;
  for (const [index, block] of blocks.entries()) {
    const language = block.kind === 'fence' ? languageOf(block) : '';
    if (!['json', 'yaml', 'yml'].includes(language) || isOpenFence(block)) continue;
    characters += block.content.length + 50;
    if (characters > MOST_CHARACTERS) {
      const message = 'JSON and YAML examples from here on were not parsed: the limit is 200,000 characters.';
      yield { rule: 'file-skipped', line: block.line, message };
      return;
    }
    const fault = language === 'json' ? jsonFault(block.content) : yamlFault(block.content);
    if (!fault || isCounterExample(block, blocks[index - 1])) continue;
    const line =
      block.line + lineStarts(block.content.slice(0, Math.min(fault.offset, block.content.length - 1))).length;
    const message = `This ${language === 'json' ? 'JSON' : 'YAML'} example does not parse: ${quoteForMessage(fault.reason, 120).slice(1, -1)}. An agent may copy it as it is.`;
    yield { rule: 'example-invalid', line, message };
  }
}

function isCounterExample(fence: Block, previous: Block | undefined): boolean {
  const comments = fence.content.match(/^[ \t]*(?:#|\/\/).*/gm) ?? [];
  const lead = previous?.kind === 'fence' ? '' : (previous?.content.slice(-200) ?? '');
  return [lead, ...comments].some((text) => COUNTER_EXAMPLE.test(text));
}

/** Accepts fragments, sketches with gaps or placeholders, and series of values: none is meant as a whole document. */
function jsonFault(source: string): YamlFault | undefined {
  if (!/^(?:\{.*\}|\[.*\])$/s.test(source.trim()) || isJson(source)) return undefined;
  const syntax = source.replace(/"(?:[^"\\\n]|\\.){0,2000}"/g, '""');
  if (/\.\.\.|[…<|$%]|\{\{|\/[/*]|[}\]],?\s*\n[{[]/.test(syntax)) return undefined;
  const bareWord = /:\s*(?!true\b|false\b|null\b|True\b|False\b|None\b)[[{]?\p{L}/u;
  if (bareWord.test(syntax.replace(/\[\s*(?:true|false|null)\b/g, '[0'))) return undefined;
  const errors: ParseError[] = [];
  try {
    parse(source, errors, { disallowComments: true });
  } catch {
    return { reason: 'it is nested too deeply', offset: 0 };
  }
  const [first] = errors;
  if (!first) return undefined;
  if (/^[}\]]/.test(source.slice(first.offset)) && source.slice(0, first.offset).trimEnd().endsWith(',')) {
    return { reason: 'a comma comes before the closing bracket', offset: source.lastIndexOf(',', first.offset) };
  }
  const code = printParseErrorCode(first.error);
  return { reason: code.replace(/\B[A-Z]/g, ' $&').toLowerCase(), offset: first.offset };
}

/** Accepts templates, which are not YAML until they are filled in, and repeated keys, which often show alternatives. */
function yamlFault(source: string): YamlFault | undefined {
  if (/\.\.\.|…|\{\{|\{%|<[\p{L}%]|^---/mu.test(source)) return undefined;
  const parsed = parseYaml(source);
  if (!('fault' in parsed) || parsed.fault.overLimit) return undefined;
  return /given twice|Unresolved alias/.test(parsed.fault.reason) ? undefined : parsed.fault;
}
