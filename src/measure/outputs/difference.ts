// Says how two runs' outputs differ. Pure.
import { maskSecrets } from '../../system/environment.js';
import { excerpt } from '../../system/excerpt.js';
import { indent } from '../../system/text.js';
import type { Printed } from '../runner.js';

/** Digits inside a word, a hash or a version such as 1.2.3 are not a number. */
const NUMBER = /((?<![\w.])-?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?(?!\w|\.\d))/i;
const SHOWN_LINES = 3;
const SHOWN_WIDTH = 160;

/**
 * The exit codes and the first lines that differ, or undefined if the outputs agree. Two numbers agree if they differ
 * by at most `tolerance` of the larger. With a tolerance of 0, every byte counts.
 */
export function differenceBetween(before: Printed, after: Printed, tolerance: number): string | undefined {
  const lines = before.stdout === after.stdout ? [] : differingLines(before.stdout, after.stdout, tolerance);
  const stderr = after.stderr ? `, and stderr ended:\n${indent(excerpt(after.stderr, 6, 500))}` : '';
  const codes = before.code === after.code ? [] : [`exit code ${before.code} became ${after.code}${stderr}`];
  return [...lines, ...codes].join('\n') || undefined;
}

function differingLines(before: string, after: string, tolerance: number): string[] {
  const [old, now] = [before.split('\n'), after.split('\n')];
  const shown: string[] = [];
  for (let at = 0; at < Math.max(old.length, now.length) && shown.length < SHOWN_LINES; at++) {
    const [one, other] = [old[at], now[at]];
    if (one !== undefined && other !== undefined && agree(one, other, tolerance)) continue;
    const from = Math.max(0, sharedStart(one ?? '', other ?? '') - SHOWN_WIDTH / 2);
    shown.push(`line ${at + 1}\n- ${partOf(one, from)}\n+ ${partOf(other, from)}`);
    if (one === undefined || other === undefined) break;
  }
  return shown;
}

function agree(one: string, other: string, tolerance: number): boolean {
  if (one === other || tolerance === 0) return one === other;
  // The numbers are at the odd places.
  const [these, those] = [one.split(NUMBER), other.split(NUMBER)];
  const close = (a: number, b: number): boolean =>
    Number.isFinite(a - b) && Math.abs(a - b) <= tolerance * Math.max(Math.abs(a), Math.abs(b));
  return (
    these.length === those.length &&
    these.every((part, at) => part === those[at] || (at % 2 === 1 && close(Number(part), Number(those[at]))))
  );
}

function sharedStart(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

/** A part of a line. What a terminal would not show is written as an escape, since the difference may lie there. */
function partOf(line: string | undefined, from: number): string {
  if (line === undefined) return '(the output has ended)';
  const text = Buffer.from(line.slice(from, from + SHOWN_WIDTH), 'latin1').toString();
  const escaped = text.replace(/[\p{Cc}\p{Cf}]| $/gu, (found) => `\\u{${found.codePointAt(0)?.toString(16)}}`);
  return `${from > 0 ? '…' : ''}${maskSecrets(escaped)}${line.length > from + SHOWN_WIDTH ? '…' : ''}`;
}
