import { expect, test } from 'vitest';
import { describeEdit } from '../../src/cli/repo/demo-edits.js';

test.each([
  ['better', null, /faster: 200 ms → 100 ms.*Verdict +PROVEN/s],
  ['inconclusive', null, /too noisy to tell.*Verdict +NOT PROVEN/s],
  ['worse', null, /slower.*Verdict +NOT PROVEN/s],
  ['better', 'line 1', /differs from the original's, in line 1.*Verdict +CAUGHT/s],
])('the demo words an edit that measured %s, with the difference %s', (verdict, difference, text) => {
  const timing = { verdict, a: { score: 200 }, b: { score: 100 }, pairs: 15 };
  expect(describeEdit({ title: 'An edit', timing, difference })).toMatch(text);
});
