import { runInNewContext } from 'node:vm';
import { oneLine } from '../../system/text.js';
import type { Judgement } from './judge.js';
import { compilePattern } from './suite-schema.js';

const PATTERN_TIMEOUT_MS = 2000;

function fold(text: string): string {
  return text.normalize('NFC').replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ').toLowerCase();
}

function quote(texts: readonly string[]): string {
  return texts.map((text) => JSON.stringify(oneLine(text, 120))).join(', ');
}

export function judgeContains(output: string, expected: readonly string[]): Judgement {
  const missing = expected.filter((text) => !fold(output).includes(fold(text)));
  if (missing.length === 0) return { score: 1, reason: 'The answer has all that was expected.' };
  return { score: 1 - missing.length / expected.length, reason: `The answer lacks ${quote(missing)}.` };
}

export function judgeNotContains(output: string, banned: readonly string[]): Judgement {
  const found = banned.filter((text) => fold(output).includes(fold(text)));
  if (found.length === 0) return { score: 1, reason: 'The answer has nothing that was ruled out.' };
  return { score: 1 - found.length / banned.length, reason: `The answer has ${quote(found)}, and must not.` };
}

export function judgeRegex(output: string, pattern: string): Judgement {
  const shown = `/${oneLine(pattern)}/`;
  try {
    // A context of its own is the one way to put a time limit on backtracking.
    const scope = { expression: compilePattern(pattern), output };
    const matches: unknown = runInNewContext('expression.test(output)', scope, { timeout: PATTERN_TIMEOUT_MS });
    return { score: matches ? 1 : 0, reason: `The answer ${matches ? 'matches' : 'does not match'} ${shown}.` };
  } catch {
    return { error: `The pattern ${shown} takes too long on this answer. Remove its nested repeats.` };
  }
}
