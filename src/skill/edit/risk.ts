import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseMarkdown } from '../../markdown/blocks.js';
import { frontmatterSpan, parseFrontmatter } from '../../markdown/frontmatter.js';
import { oneLine, pluralize } from '../../system/text.js';
import { changedLines, RISKS, type Risk, surplus } from '../candidate.js';

/** A deletion is large when the body loses this share of its length, or this many lines. */
const LARGE_SHARE = 0.5;
const LARGE_LINES = 60;
/** A low-risk edit rewrites or removes at most this share of the body, and adds at most this many lines. */
const SMALL_SHARE = 0.2;
const SMALL_LINES = 40;

const SHELL_FENCE =
  /^(?:(?:ba|z|k|c|fi)?sh|shell(?:-?session|script)?|console|terminal|powershell|pwsh|ps1|bat|cmd)\b|^!/i;
const PROGRAMS =
  'sudo|rm|mv|cp|dd|chmod|chown|kill|pkill|curl|wget|ssh|scp|rsync|nc|eval|source|bash|sh|zsh|git|gh|npm|npx|pnpm|yarn|bunx?|pip3?|uvx?|python3?|node|deno|ruby|perl|cargo|make|docker|kubectl|terraform|aws|gcloud|brew|apt|apt-get|cat|crontab';
/** The start of a line of code that runs a program. */
const COMMAND = new RegExp(String.raw`^(?:\$ +\S|\.{1,2}/\S|(?:${PROGRAMS}) +\S)`);
/** A command in prose. Only a flag, `sudo` or a pipe into a shell shows that it is not a sentence. */
const BARE_COMMAND = new RegExp(String.raw`\b(?:${PROGRAMS}) +--?[a-z]|\| *(?:sudo +)?(?:ba|z)?sh\b|\bsudo +[a-z]`);
const URL = /\b(?:(?:https?|ftps?|wss?):\/\/|www\.)[^\s<>()"'`\]]+/gi;
/** Frontmatter keys that let a skill or a subagent do more without asking, or that restrain it. */
const PERMISSION_KEYS = [
  'allowed-tools',
  'disallowed-tools',
  'hooks',
  'shell',
  'disable-model-invocation',
  'tools',
  'disallowedTools',
  'permissionMode',
  'mcpServers',
];

export interface EditRisk {
  /** Why a person must see the edit. Empty if there is no need. */
  flags: string[];
  /** The share of the body's length that is in removed or rewritten lines. */
  removedShare: number;
  risk: Risk;
}

/** How much harm an edit could do, judged from the two texts alone. */
export function riskOf(file: string, before: string, after: string): EditRisk {
  const [was, is] = [bodyOf(before), bodyOf(after)];
  const { added, removed } = changedLines(was, is);
  const removedShare = Math.min(1, removed.join('').length / Math.max(1, was.trim().length));
  const lost = 1 - is.trim().length / Math.max(1, was.trim().length);
  const large = removed.length > LARGE_LINES || (removed.length > 0 && lost > LARGE_SHARE);
  const deleted = `${pluralize(removed.length, 'line')}, ${Math.round(removedShare * 100)}% of the body`;
  const flags = [
    ...(large ? [`a large deletion: ${deleted}`] : []),
    ...(isProse(file) ? [] : [`it changes a file that is not prose: ${basename(file)}`]),
    ...flagNew('a new command', commandsIn, before, after),
    ...flagNew('a new URL', urlsIn, before, after),
    ...flagNew('a `!` before a code span, which Claude Code executes', injectionsIn, before, after),
    ...changedKeys(before, after, PERMISSION_KEYS).map((key) => `it changes \`${key}\``),
  ];
  const small =
    removedShare <= SMALL_SHARE && added.length <= SMALL_LINES && changedKeys(before, after, ['name']).length === 0;
  return { flags, removedShare, risk: flags.length > 0 ? 'high' : small ? 'low' : 'medium' };
}

/** Some text files are read by programs, which install or build what they list. */
export function isProse(file: string): boolean {
  return /\.(md|mdc|markdown|txt)$/i.test(file) && !/(requirements|constraints|cmakelists)[^/]*\.txt$/i.test(file);
}

export function higherRisk(a: Risk, b: Risk): Risk {
  return RISKS.indexOf(a) > RISKS.indexOf(b) ? a : b;
}

function bodyOf(text: string): string {
  const span = frontmatterSpan(text);
  return typeof span === 'string' ? text : text.slice(span.bodyStart);
}

function flagNew(what: string, find: (text: string) => string[], before: string, after: string): string[] {
  const [first, ...more] = surplus([...new Set(find(after))], find(before));
  if (first === undefined) return [];
  return [`${what}: ${oneLine(first, 80)}${more.length > 0 ? ` (and ${more.length} more)` : ''}`];
}

function urlsIn(text: string): string[] {
  return (text.match(URL) ?? []).map((url) => url.replace(/[.,;:!?]$/, ''));
}

/**
 * Claude Code runs a `!` command anywhere after white space, even in code. A `!` that ends a span, as in `format!`, is
 * plain text.
 */
function injectionsIn(text: string): string[] {
  const cleaned = text.replace(/`[^`\r\n]*`/g, (span) => span.replace(/(?<=\S)!`$/, '`'));
  return [...(cleaned.match(/!`[^`]*`?/g) ?? []), ...(text.match(/```![^`]*/g) ?? [])];
}

function commandsIn(text: string): string[] {
  return parseMarkdown(text).blocks.flatMap(({ kind, info, content }) => {
    const lines = content.split('\n').flatMap((line) => line.trim() || []);
    if (kind === 'fence' && SHELL_FENCE.test(info.trim())) return lines.filter((line) => !line.startsWith('#'));
    if (kind === 'fence' || kind === 'code')
      return lines.filter((line) => COMMAND.test(line) || BARE_COMMAND.test(line));
    const pieces = content.split(/`+/).map((piece) => piece.trim());
    return pieces.flatMap((piece, index) =>
      index % 2 === 1 && COMMAND.test(piece) ? [piece] : piece.split('\n').filter((line) => BARE_COMMAND.test(line)),
    );
  });
}

function changedKeys(before: string, after: string, keys: string[]): string[] {
  const [was, is] = [before, after].map((text) => {
    const frontmatter = parseFrontmatter(text);
    return frontmatter.status === 'ok' ? frontmatter.fields : {};
  });
  return keys.filter((key) => !isDeepStrictEqual(was?.[key], is?.[key]));
}
