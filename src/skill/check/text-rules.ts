import { lineAt } from '../../markdown/lines.js';
import { pluralize } from '../../system/text.js';
import { quoteForMessage, type RuleFault, type Source } from './finding.js';
import { secretsIn } from './secrets.js';

export function* secretFaults({ text, starts }: Source): Generator<RuleFault> {
  for (const { kind, offset, masked } of secretsIn(text)) {
    const message = `This looks like ${kind} (${masked}). Revoke it, and have the agent read it from the environment.`;
    yield { rule: 'secret', line: lineAt(starts, offset), message };
  }
}

/** Control codes, zero-width characters, direction overrides, variation selectors and tag characters. */
const INVISIBLE =
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the rule looks for control characters
  /(?:[\x01-\x08\x0e-\x1f\x7f\u200b-\u200d\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]|[\ufe00-\ufe0f]|\udb40[\udc00-\uddef]){1,4096}/g;

export function* invisibleFaults({ text, starts }: Source): Generator<RuleFault> {
  let reported = 0;
  for (const { 0: run, index } of text.matchAll(INVISIBLE)) {
    const line = lineAt(starts, index);
    const before = text.slice(Math.max(0, index - 2), index);
    if (line === reported || hasPurpose(run, before, text.charAt(index + run.length))) continue;
    if (index === 0 && run === '\ufeff') continue;
    reported = line;
    const points = [...run].map((character) => (character.codePointAt(0) ?? 0).toString(16).toUpperCase());
    const what = `${pluralize(points.length, 'invisible character')} (U+${points[0]?.padStart(4, '0')}${points.length > 1 ? ', …' : ''})`;
    const message = `The line has ${what}, which a model reads and a reviewer does not see. Remove what you did not mean.`;
    yield { rule: 'invisible-character', line, message };
  }
}

/** Emoji, flags and many writing systems need invisible characters. Between ASCII characters they only hide text. */
function hasPurpose(run: string, before: string, after: string): boolean {
  if (before === '\u{1f3f4}' && /^[\u{e0061}-\u{e007a}]{5}\u{e007f}$/u.test(run)) return true;
  if (/^(?:[\ufe0e\ufe0f]\u200d?|[\ufe00-\ufe0d]|[\u{e0100}-\u{e01ef}])$/u.test(run)) return true;
  const nonAscii = /[^\p{ASCII}]/u.test(before.slice(-1) + after);
  return nonAscii && /^(?:\u200b|\u200c|\u200d|\u2060|[\u202a-\u202c\u2066-\u2069])$/.test(run);
}

const HOME =
  /(?<![\w./-])(?:(?:\/mnt\/c|\/c)?\/Users\/|\/home\/|[A-Za-z]:[\\/]{1,2}Users[\\/]{1,2})([^\s\\/<>{}[\]$%*"'`()|:]{1,40})[\\/]/g;

/** Placeholder names, and accounts that are the same on every machine of their kind. */
const GENERIC_USER =
  /^(?:\.+|…|x+|.*(?:user|name|example).*|(?:your|my).*|you|me|foo|someone|dev|test|admin|alice|bob|j(?:ohn|ane)(?:\.?doe)?|shared|public|default|runner|ubuntu|node|app|vscode|linuxbrew|claude|agent|sandbox|jovyan|vagrant|pi|deploy|git|www|site)$/i;

export function* personalPathFaults({ text, starts }: Source): Generator<RuleFault> {
  const seen = new Set<string>();
  for (const { 0: home, 1: owner = '', index } of text.matchAll(HOME)) {
    if (seen.has(owner) || GENERIC_USER.test(owner)) continue;
    seen.add(owner);
    const message = `${quoteForMessage(home)} exists on one person's machine only. Use ~ or a relative path.`;
    yield { rule: 'personal-path', line: lineAt(starts, index), message };
  }
}
