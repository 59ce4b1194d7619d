import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseGoal } from '../../../src/repo/config/goal.js';
import { DEFAULT_HARNESS, parseHarness } from '../../../src/repo/config/harness.js';
import { readRawSettings } from '../../../src/repo/config/settings.js';
import { tempFolder, writeFiles } from '../../helpers/files.js';

test.each(['##\u00a0H003', '\u200b## H003', '\u001b[1m## H003'])('the heading %j leaves its rule on', (heading) => {
  expect(parseHarness(DEFAULT_HARNESS.replace('## H003', heading)).h003).toBe(true);
});

test.each(['0,9', '12 000', '12\u202f000', '12_000', '12k'])(
  'the target %s is not read as its first digits',
  (value) => {
    const goal = `## Phases\n\n| Phase | Targets |\n|---|---|\n| one | size <= ${value} |\n`;
    expect(() => parseGoal(goal, 'goal.md')).toThrow('the phase "one" has no target');
  },
);

test('a setting that is given twice is refused by name', () => {
  const folder = tempFolder();
  writeFiles(folder, { 's.json': '{ "max_cost_usd": 5, // mine\n "agent": "tuner", "max_cost_usd": 25, }' });
  expect(() => readRawSettings(join(folder, 's.json'))).toThrow('sets max_cost_usd more than once');
});
