import { runInNewContext } from 'node:vm';
import { oneLine } from '../../system/text.js';
import { compilePattern } from '../suite/judge-schema.js';
import type { Judgement, Score } from './outcome.js';

const PATTERN_TIMEOUT_MS = 2000;
const ANSWER = 'The answer';

export function judgeContains(output: string, expected: readonly string[], subject = ANSWER): Score {
  const missing = expected.filter((text) => !has(output, text));
  const reason = `${subject} ${missing.length === 0 ? 'has all that was expected' : `lacks ${quote(missing)}`}.`;
  return shareOf(expected, missing, reason);
}

export function judgeNotContains(output: string, banned: readonly string[], subject = ANSWER): Score {
  const found = banned.filter((text) => has(output, text));
  const reason = `${subject} has ${found.length === 0 ? 'nothing that was ruled out' : `${quote(found)}, and must not`}.`;
  return shareOf(banned, found, reason);
}

function shareOf(all: readonly string[], failed: readonly string[], reason: string): Score {
  const assertions = [...new Set(all)].map((text) => ({ text, passed: !failed.includes(text) }));
  return { score: 1 - failed.length / all.length, reason, assertions };
}

interface RegexOptions {
  flags?: string | undefined;
  /** Exactly so many matches, in place of at least one. */
  count?: number | undefined;
  subject?: string;
}

export function judgeRegex(output: string, pattern: string, options: RegexOptions = {}): Judgement {
  const { flags, count, subject = ANSWER } = options;
  const shown = `/${oneLine(pattern)}/`;
  const found = countMatches(output, pattern, flags, count === undefined ? 1 : count + 1);
  if (found === undefined) return tooSlow(pattern);
  if (count === undefined)
    return { score: found, reason: `${subject} ${found ? 'matches' : 'does not match'} ${shown}.` };
  if (found === count) return { score: 1, reason: `${subject} matches ${shown} as often as it should.` };
  const wrong =
    count === 0 ? `${shown}, and must not` : `${shown} ${found > count ? 'more' : 'fewer'} than ${count} times`;
  return { score: 0, reason: `${subject} matches ${wrong}.` };
}

/** How often the pattern matches, up to `most`. Undefined if that takes too long. */
export function countMatches(text: string, pattern: string, flags = '', most = 1): number | undefined {
  const scope = { expression: compilePattern(pattern, `${flags}g`), text, most };
  const code = 'let found = 0; for (const _ of text.matchAll(expression)) if (++found === most) break; found';
  try {
    // Only a separate VM context can put a time limit on backtracking.
    return Number(runInNewContext(code, scope, { timeout: PATTERN_TIMEOUT_MS }));
  } catch {
    return undefined;
  }
}

export function tooSlow(pattern: string): { error: string } {
  return { error: `The pattern /${oneLine(pattern)}/ takes too long on this answer. Remove its nested repeats.` };
}

function has(output: string, text: string): boolean {
  return normalize(output).includes(normalize(text));
}

function normalize(text: string): string {
  return text.normalize('NFC').replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ').toLowerCase();
}

function quote(texts: readonly string[]): string {
  return texts.map((text) => JSON.stringify(oneLine(text, 120))).join(', ');
}
