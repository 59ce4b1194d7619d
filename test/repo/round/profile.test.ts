import { expect, test } from 'vitest';
import { scenario } from '../../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1, audit_above: null };

test("a time's profile reaches the prompts, and each entrant is led to a hot function of its own", async () => {
  const loop = (name, millions) =>
    `exports.${name} = function ${name}() { let x = 0; for (let i = 0; i < ${millions}e6; i++) x += Math.sqrt(i); return x; };\n`;
  const files = {
    'work.js': loop('first', 60) + loop('second', 20),
    'run.js': "const work = require('./work.js'); work.first(); work.second(); console.log('{\"ms\": 5}');\n",
    'bench.sh': 'node run.js\n',
  };
  const s = await scenario({ files, metric: 'ms', scope: ['work.js'], settings: { ...LEAN, number_of_agents: 2 } });
  await s.run();
  const [a, b] = s.calls().sort((one, other) => one.context.entrant - other.context.entrant);
  expect(a.prompt).toMatch(/- \d+% `first` \(work\.js:1\).*- \d+% `second` \(work\.js:2\).*Look first at `first`/s);
  expect(b.prompt).toContain('Look first at `second`');
});

test('profile_command runs once for each incumbent, and its failure only warns', async () => {
  const profile_command = 'read a <a.txt; [ $a -gt 85 ] && echo "All $a of it is in a.txt"';
  const s = await scenario({ settings: { ...LEAN, profile_command } });
  for (const change of [1, -10, -10, -10]) await s.run({ entrant: ({ add }) => add('a.txt', change) });
  expect(s.calls().map(({ prompt }) => prompt.match(/All (\d+) of it/)?.[1])).toEqual(['100', '100', '90', undefined]);
  expect(s.events.filter(({ phase }) => phase === 'profile')).toHaveLength(3);
  expect(s.warnings()).toContain('Agents get no profile');
  expect(s.merges()).toHaveLength(3);
});

test('a score that is no time gets no profile', async () => {
  const s = await scenario({ files: { 'work.js': '\n' }, settings: LEAN });
  await s.run();
  expect(s.events.filter(({ phase }) => phase === 'profile')).toEqual([]);
});
