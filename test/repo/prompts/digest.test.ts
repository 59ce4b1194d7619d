import { expect, test } from 'vitest';
import { fenced } from '../../../src/repo/prompts/briefing.js';
import { digestOf } from '../../../src/repo/prompts/digest.js';

const long = 'word '.repeat(400);
const attempt = (round, name) => ({
  plan_id: name,
  score: 1,
  approach_family: `family_${round}`,
  hypothesis: `${name} of round ${round}. ${long}`,
});
const history = (rounds) =>
  Array.from({ length: rounds }, (_, index) => ({
    iteration: index + 1,
    winner: attempt(index + 1, 'Winner'),
    also_merged: [],
    losers: ['Second', 'Third'].map((name) => ({
      ...attempt(index + 1, name),
      failure_analysis: { category: 'regression', why: long, lesson: long },
    })),
  }));

test('350 rounds of history take no more room than 20, and keep the latest', () => {
  const [early, late] = [digestOf(history(20)), digestOf(history(350))];
  expect(late.length).toBeLessThan(Math.min(early.length * 1.02, 20_000));
  expect(late).toMatch(/Winner of round 350.*Third of round 350/s);
});

test('quoted text cannot close its own fence', () => {
  expect(fenced('a\n````\nb')).toBe('`````\na\n````\nb\n`````');
});
