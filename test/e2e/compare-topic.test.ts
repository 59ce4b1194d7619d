import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempFolder, writeFiles } from '../helpers/files.js';
import { makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { SUMS, scenario } from '../helpers/scenario.js';

const compare = (cwd, ...flags) => pawl(['compare', 'HEAD', '--json', ...flags], { cwd });

test("a topic's settings are the defaults, in its own folder, and flags override them", async () => {
  const top = makeRepo(Object.fromEntries(Object.entries(SUMS).map(([name, text]) => [`app/${name}`, text])));
  await scenario({ repo: join(top, 'app'), topic: 'Small sums' });
  writeFiles(top, { 'app/a.txt': '0\n' });
  const topic = ['--topic', 'Small sums'];
  const [guarded, unguarded, reversed, otherMetric, unnamed, own] = await Promise.all([
    compare(top, ...topic),
    compare(top, '--slug', 'small-sums', '--set', 'guard_command=null'),
    compare(top, ...topic, '--guard', 'true', '--direction', 'higher'),
    compare(
      top,
      ...topic,
      '--format',
      'json',
      '--metric',
      'other',
      '--setup',
      `echo 'echo {\\"other\\": 1}' > bench.sh`,
      '--set',
      'sealed_files=[]',
    ),
    compare(top),
    compare(top, ...topic, '--benchmark', 'cat app/a.txt', '--direction', 'lower'),
  ]);
  expect([guarded.code, guarded.stderr]).toEqual([1, expect.stringMatching(/did not pass the guard.*a is too small/s)]);
  expect(unguarded.json()).toMatchObject({ verdict: 'better', a: { score: 300 }, b: { score: 200 } });
  expect(reversed.json().verdict).toBe('worse');
  expect([otherMetric.code, otherMetric.stderr]).toEqual([2, expect.stringContaining('Add --direction')]);
  expect([unnamed.code, unnamed.stderr]).toEqual([2, expect.stringMatching(/--benchmark.*--slug: small-sums/)]);
  expect(own.json()).toMatchObject({ a: { score: 100 }, b: { score: 0 } });
});

test('settings that were changed, or that came with a copy of the repository, run only with consent', async () => {
  const { repo, set } = await scenario();
  const ran = join(tempFolder(), 'ran');
  set({ setup_command: `touch ${ran}` });
  const copy = tempFolder();
  cpSync(repo, copy, { recursive: true });
  const [changed, copied] = await Promise.all([compare(repo), compare(copy)]);
  expect([changed.code, changed.stderr]).toEqual([1, expect.stringContaining('setup_command changed since')]);
  expect([copied.code, copied.stderr]).toEqual([1, expect.stringContaining('you have not agreed')]);
  expect(existsSync(ran)).toBe(false);
  const agreed = await compare(copy, '--yes');
  expect([agreed.code, agreed.stderr, existsSync(ran)]).toEqual([0, expect.stringContaining(`touch ${ran}`), true]);
});

test('with no benchmark and no topic, it says how to give one', async () => {
  const { code, stderr } = await compare(makeRepo(SUMS));
  expect([code, stderr]).toEqual([2, expect.stringContaining('Add --benchmark COMMAND, or run `pawl init` first')]);
});
