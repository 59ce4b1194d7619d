import { realpathSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { distance } from 'fastest-levenshtein';
import { kindOf } from '../../markdown/edit-plan.js';
import type { Frontmatter } from '../../markdown/frontmatter.js';
import { withCommas } from '../../markdown/limits.js';
import { BOM, lineAt } from '../../markdown/lines.js';
import { isRecord } from '../../system/json.js';
import type { FileKind } from './files/surroundings.js';
import { quoteForMessage, type RuleFault, type Source } from './finding.js';
import { type Host, knownKeys } from './hosts.js';
import { indentQuotedLines, isQuotable, quoteBrokenValues, quoteValues, TEXT_KEYS, yamlFieldsIn } from './quoting.js';

type Invalid = Extract<Frontmatter, { status: 'invalid' }>;

/** Frontmatter that parses, with the line of each key. */
interface Header extends Extract<Frontmatter, { status: 'ok' }> {
  source: Source;
  lines: Map<string, number>;
  kind: FileKind;
}

const LONGEST = { name: 64, description: 1024, compatibility: 500 };

/** Only a skill and a subagent need frontmatter, and only a skill is held to a host's keys and limits. */
export function* frontmatterFaults(
  source: Source,
  frontmatter: Frontmatter,
  kind: FileKind,
  host?: Host,
): Generator<RuleFault> {
  const required = kind === 'skill' || kind === 'subagent';
  if (!required && !startsWithFields(source.text, kind === 'command')) return;
  if (source.text.startsWith(BOM)) {
    const splice = { start: 0, end: /^\ufeff+/.exec(source.text)?.[0].length ?? 1, text: '' };
    const message = 'The file starts with a byte order mark, which hides the frontmatter from some hosts.';
    const fix = { splice, category: 'fix_frontmatter', title: 'Drop the byte order mark' } as const;
    yield { rule: 'bom', line: 1, message, fix };
  }
  if (frontmatter.status === 'missing') yield missingFault(source);
  else if (frontmatter.status === 'invalid') yield invalidFault(source, frontmatter);
  else {
    const lines = new Map([...frontmatter.keys].map(([key, offset]) => [key, lineAt(source.starts, offset)]));
    const header = { ...frontmatter, source, lines, kind };
    if (required) yield* nameFaults(header);
    if (required) yield* descriptionFaults(header);
    yield* truncationFaults(header);
    if (kind !== 'prompt') yield* valueFaults(header, host);
    if (kind === 'skill') yield* keyFaults(header, host);
  }
}

/** Whether the author meant to start with frontmatter. In plain Markdown, `---` is also a horizontal rule. */
export function startsWithFields(text: string, afterBlankLines = false): boolean {
  const start = text.slice(0, 2000).replace(afterBlankLines ? /^\s+/ : /^\ufeff+/, '');
  return /^---[ \t]*\n(?:[ \t]*(?:#.*)?\n)*["']?[a-z][\w-]*["']?[:：]/.test(start);
}

function missingFault({ text }: Source): RuleFault {
  const rule = 'frontmatter-missing';
  const blank = /^(\ufeff?)([ \t\n]+)---[ \t]*\n[\w-]+:/.exec(text.slice(0, 1000));
  if (blank) {
    const start = blank[1]?.length ?? 0;
    const splice = { start, end: start + (blank[2]?.length ?? 0), text: '' };
    const message =
      'Blank lines or spaces come before the opening ---, so hosts see no frontmatter. It must be on line 1.';
    const fix = { splice, category: 'fix_frontmatter', title: 'Move the frontmatter to line 1' } as const;
    return { rule, line: 1, message, fix };
  }
  const message = /^---[ \t]*\n(?:name|description):/m.test(text.slice(0, 1000))
    ? 'Text comes before the opening ---, so hosts see no frontmatter. Move that text below the frontmatter.'
    : 'The file has no frontmatter. Start it with a --- line, then name: and description: lines, then another --- line.';
  return { rule, line: 1, message };
}

function invalidFault({ text }: Source, { reason, line, span, overLimit }: Invalid): RuleFault {
  const rule = 'frontmatter-invalid';
  if (overLimit) return { rule, line, message: `The frontmatter is refused: ${reason}.` };
  const lookalike = span && /^(?:[\w-]+(?::[\u00a0\u3000]|：)|\u00a0)/m.exec(text.slice(span.start, span.end));
  if (lookalike) {
    const message = `The frontmatter is not valid YAML. ${quoteForMessage(lookalike[0])} ends in a no-break or full-width character, where YAML needs a plain colon or space.`;
    return { rule, line: text.slice(0, span.start + lookalike.index).split('\n').length, message };
  }
  const fix = span && (indentQuotedLines(text, span) ?? quoteBrokenValues(text, span));
  const message = fix
    ? `The frontmatter is not valid YAML. ${fix.title}.`
    : `The frontmatter is not valid YAML. ${quoteForMessage(reason, 200).slice(1, -1)}.`;
  return { rule, line, message, fix };
}

function* nameFaults(header: Header): Generator<RuleFault> {
  const { name } = header.fields;
  const line = header.lines.get('name') ?? 1;
  const folder = dirname(header.source.path);
  if (name == null || (typeof name === 'string' && name.trim() === '')) {
    const usual = header.kind === 'skill' ? basename(folder) : basename(header.source.path, '.md');
    yield { rule: 'name-missing', line, message: `There is no name. Add "name: ${usual}".` };
    return;
  }
  if (typeof name !== 'string') {
    const fix = typeof name === 'object' ? undefined : quoteKey(header, 'name');
    yield { rule: 'name-invalid', line, message: `YAML reads the name as ${kindOf(name)}, and it must be text.`, fix };
    return;
  }
  const wellFormed = name === name.toLowerCase() && name.split('-').every((part) => /^[\p{L}\p{M}\p{N}]+$/u.test(part));
  if (!wellFormed || length(name) > LONGEST.name) {
    const message = `The name ${quoteForMessage(name)} must be 1 to ${LONGEST.name} lower-case letters, digits and single inner hyphens.`;
    yield { rule: 'name-invalid', line, message };
  }
  if (header.kind !== 'skill') return;
  const reserved = /claude|anthropic/i.exec(name)?.[0];
  if (reserved) {
    const message = `The name holds "${reserved}", a reserved word. Claude's apps and API refuse to take such a skill.`;
    yield { rule: 'name-reserved', line, message };
  }
  const isNamed = (path: string): boolean => basename(path).normalize('NFKC') === name.normalize('NFKC');
  if (!isNamed(folder) && !isNamed(realpathSync.native(folder))) {
    const message = `The name is ${quoteForMessage(name)} and the folder is ${quoteForMessage(basename(folder))}. Hosts differ in which they use, so make them the same.`;
    yield { rule: 'name-mismatch', line, message };
  }
}

function* descriptionFaults(header: Header): Generator<RuleFault> {
  const { description, name } = header.fields;
  const line = header.lines.get('description') ?? 1;
  if (description != null && typeof description !== 'string') {
    const message = `YAML reads the description as ${kindOf(description)}, and it must be text.`;
    yield { rule: 'description-missing', line, message, fix: quoteKey(header, 'description') };
    return;
  }
  const text = description?.trim() ?? '';
  const words = (value: string): string =>
    value
      .toLowerCase()
      .replace(/[\s_.-]+/g, ' ')
      .trim();
  const isSkill = header.kind === 'skill';
  const tag = isSkill && /<\/?[A-Za-z][^<>]{0,200}>/.exec(text)?.[0];
  if (tag) {
    const message = `The description holds the tag ${quoteForMessage(tag, 40)}. Claude's apps and API refuse that, and so does Codex's validator. Drop the angle brackets.`;
    yield { rule: 'description-tag', line, message };
  }
  const advice = `An agent picks a ${header.kind} by its description: say what it does and when to use it.`;
  if (text === '') yield { rule: 'description-missing', line, message: `There is no description. ${advice}` };
  else if (isSkill && length(text) > LONGEST.description) {
    const message = `The description has ${withCommas(length(text))} characters, and the limit is ${withCommas(LONGEST.description)}.`;
    yield { rule: 'description-too-long', line, message };
  } else if (
    /^\[?(?:TODO|TBD|FIXME)(?::|\W*$)/.test(text) ||
    (typeof name === 'string' && words(text) === words(name))
  ) {
    yield {
      rule: 'description-placeholder',
      line,
      message: `The description is only ${quoteForMessage(text)}. ${advice}`,
    };
  }
}

/**
 * Finds values that a `#` cuts short. `bug #12` is surely text, and is repaired. `the # sign` may be text, and is only
 * reported. After two spaces or a full stop, `# ` starts a real comment.
 */
function* truncationFaults(header: Header): Generator<RuleFault> {
  if (header.source.text.lastIndexOf('#', header.span.end) < 0) return;
  for (const { key, value } of yamlFieldsIn(header.source.text, header.span)) {
    const line = header.lines.get(key);
    const hash = value.search(/(?:^|[ \t])#/);
    if (!line || hash < 0 || !TEXT_KEYS.has(key) || /^["'|>]/.test(value)) continue;
    const lost = value.slice(hash).trimStart();
    const spaced = /^#+(?:\s|$)/.test(lost);
    const setApart = /\s/.test(value.charAt(hash - 1));
    if (setApart || (spaced && (hash === 0 || /[.!?。\]]/.test(value.charAt(hash - 1))))) continue;
    const message = `YAML takes ${quoteForMessage(lost, 40)} for a comment, so ${key} ends before it. If it is part of the text, quote the value.`;
    yield { rule: 'value-truncated', line, message, fix: spaced ? undefined : quoteKey(header, key) };
  }
}

function quoteKey({ source, span }: Header, key: string): RuleFault['fix'] {
  const fields = yamlFieldsIn(source.text, span).filter((field) => field.source.startsWith(`${key}:`));
  return quoteValues(source.text, span, fields.filter(isQuotable));
}

function* valueFaults(header: Header, host?: Host): Generator<RuleFault> {
  const { fields, lines, source, span } = header;
  const fault = (key: string, problem: string): RuleFault => ({
    rule: 'field-invalid',
    line: lines.get(key) ?? 1,
    message: `${key} ${problem}.`,
  });
  const { compatibility, metadata } = fields;
  if (typeof compatibility === 'string' && length(compatibility) > LONGEST.compatibility) {
    const size = withCommas(length(compatibility));
    yield fault('compatibility', `has ${size} characters, and the limit is ${LONGEST.compatibility}`);
  } else if (host === 'portable' && compatibility != null && typeof compatibility !== 'string') {
    yield fault('compatibility', `is ${kindOf(compatibility)}, and must be text`);
  }
  if (metadata != null && !isRecord(metadata)) yield fault('metadata', `is ${kindOf(metadata)}, and must be a map`);
  const hint = fields['argument-hint'];
  if (hint != null && typeof hint === 'object' && knownKeys(host).includes('argument-hint')) {
    // With quotation marks or a comment on the line, it is not certain what the author wants to show.
    const isPlain = /^argument-hint:[^"'#\n]*[\]}][ \t]*$/m.test(source.text.slice(span.start, span.end));
    const fix = isPlain ? quoteKey(header, 'argument-hint') : undefined;
    yield { ...fault('argument-hint', `is ${kindOf(hint)} to YAML, and must be text. Quote it`), fix };
  }
  for (const key of ['disable-model-invocation', 'user-invocable', 'background']) {
    const value = fields[key];
    if (value == null || !knownKeys(host).includes(key)) continue;
    if (typeof value === 'object' || !/^(?:true|false|yes|no|on|off|0|1)$/i.test(String(value)))
      yield fault(key, 'must be true or false');
  }
}

function* keyFaults({ lines }: Header, host?: Host): Generator<RuleFault> {
  const known = knownKeys(host);
  const bare = (key: string): string => key.toLowerCase().replace(/[\s_-]/g, '');
  for (const [key, line] of lines) {
    if (known.includes(key)) continue;
    const meant = known.find(
      (other) => !lines.has(other) && distance(bare(key), bare(other)) <= (other.length > 7 ? 1 : 0),
    );
    const reader =
      host === 'portable'
        ? 'The portable format has no key'
        : host
          ? `${host} ignores the key`
          : 'No known host reads the key';
    const advice = meant ? `Did you mean "${meant}"?` : 'Data of your own can go under metadata.';
    const severity = meant && !host ? 'warning' : undefined;
    yield { rule: 'unknown-key', line, message: `${reader} ${quoteForMessage(key)}. ${advice}`, severity };
  }
}

/** In code points. */
function length(text: string): number {
  return [...text].length;
}
