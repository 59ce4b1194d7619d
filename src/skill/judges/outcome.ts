import type { Assertion } from '../suite/judge-schema.js';

/** Whether one assertion of a task held. `text` is the suite's wording, and is the same in every trial of the task. */
interface AssertionResult {
  text: string;
  passed: boolean;
}

export interface Score {
  score: number;
  reason: string;
  assertions?: AssertionResult[] | undefined;
}

/** A score from 0 to 1 with its reason, or why there is none. An error is never counted as a failure. */
export type Judgement = Score | { error: string };

/** What some of a task's assertions scored together. */
export interface Part extends Score {
  of: readonly Assertion[];
}

/** The part for one assertion, which holds only with a full score. */
export function partOf(assertion: Assertion, { score, reason }: Score): Part {
  const passed = score === 1;
  return { of: [assertion], score: Number(passed), reason, assertions: [{ text: assertion.text, passed }] };
}

export function weightOf(assertions: readonly Assertion[]): number {
  return assertions.reduce((sum, { weight }) => sum + weight, 0);
}

/** The weighted share of a task's assertions that hold. */
export function combine(all: readonly Assertion[], parts: readonly Part[]): Score {
  const earned = parts.reduce((sum, part) => sum + part.score * weightOf(part.of), 0);
  // Rounding keeps 0.7 * 3 / 3 from falling short of a threshold of 0.7.
  const score = Number((earned / weightOf(all)).toFixed(9));
  const results = new Map(parts.flatMap((part) => part.assertions ?? []).map((result) => [result.text, result]));
  const assertions = all.flatMap(({ text }) => results.get(text) ?? []);
  const reason = parts.flatMap((part) => (part.score < 1 ? part.reason : [])).join('\n') || 'Every assertion holds.';
  return { score, reason, ...(assertions.length > 0 ? { assertions } : {}) };
}
