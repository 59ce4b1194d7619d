import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { diffBetween, diffsOf } from '../../src/git/diff.js';
import { findRepo } from '../../src/git/repo.js';
import { parseSettings } from '../../src/repo/config/settings.js';
import { KnobFinder } from '../../src/repo/run/knob-finder.js';
import { read } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { scenario } from '../helpers/scenario.js';

const MIB = 2 ** 20;
const text = (bytes, letter = 'x') => `${letter.repeat(63)}\n`.repeat(bytes / 64);

afterEach(() => vi.unstubAllEnvs());

async function open(files = { 'z.txt': 'old\n' }) {
  const top = makeRepo(files);
  return { top, repo: (await findRepo(top)).repo, base: git(top, 'rev-parse', 'HEAD') };
}

/** From here on, git dies if it loads a large file. */
const forbidLargeFiles = () => vi.stubEnv('GIT_ALLOC_LIMIT', '10m');

test('large and binary files are named, are never loaded, and hide no later change', async () => {
  const { top, repo, base } = await open();
  const large = { 'a.bin': Buffer.alloc(12 * MIB), 'b\n.txt': text(12 * MIB), 'c.bin': Buffer.alloc(5 * MIB) };
  const tip = commit(top, { ...large, '.gitattributes': '* -diff\n', 'z.txt': 'new\n' });
  forbidLargeFiles();
  expect(() => git(top, 'show', '--text', tip)).toThrow('over limit');
  const between = await diffBetween(repo, base, tip, 2000);
  for (const diff of [between, (await diffsOf(repo, [tip], 2000)).get(tip)]) {
    expect(diff.complete).toBe(false);
    expect(diff.text).toContain(
      'b/a.bin\nFile changed, and not shown: its old and new versions have 12 MiB together\n',
    );
    expect(diff.text).toContain('"b/b\\n.txt"\nFile changed, and not shown');
    expect(diff.text).toContain('b/c.bin\nBinary file changed\n');
    expect(diff.text).toContain(`-old\n+new\n… some files are only named; \`${diff.command}\` shows all of it.`);
  }
  expect(between.command).toBe(`git diff --text ${base} ${tip}`);
});

test('a file that replaces a folder, or the reverse, does not load its large namesake', async () => {
  const { top, repo, base } = await open({ 'a/large': text(12 * MIB), b: text(12 * MIB) });
  for (const name of ['a', 'b']) rmSync(join(top, name), { recursive: true });
  const tip = commit(top, { a: 'file\n', 'b/small': 'inside\n' });
  writeFileSync(Buffer.concat([Buffer.from(`${top}/c`), Buffer.of(0xff)]), 'odd\n');
  const odd = commit(top);
  forbidLargeFiles();
  const shown = (await diffBetween(repo, base, tip, 2000)).text.match(/^(\+\w+|File changed)/gm);
  expect(shown).toEqual(['+file', 'File changed', 'File changed', '+inside']);
  expect((await diffBetween(repo, base, odd, 2000)).text).toContain('its name is not UTF-8');
  expect((await diffBetween(repo, tip, odd, 2000)).text).toContain('+odd');
});

test("a diff that is read in parts is git's own, up to the limit", async () => {
  const { top, repo, base } = await open();
  const files = Array.from({ length: 450 }, (_, n) => [`${n % 7}/:*[${n}] é`, `${n}\n${text(20_480)}`]);
  const tip = commit(top, Object.fromEntries(files));
  const whole = git(top, '-c', 'core.quotePath=false', 'diff-tree', '-p', base, tip);
  const exact = await diffBetween(repo, base, tip, whole.length);
  expect([exact.complete, exact.text === whole]).toEqual([true, true]);
  expect(await diffBetween(repo, base, tip, 5000)).toMatchObject({
    complete: false,
    text: `${whole.slice(0, 5000)}\n… cut short; \`git diff --text ${base} ${tip}\` shows all of it.`,
  });
});

test('each commit gets its own diff, whatever its neighbours hold', async () => {
  const { top, repo } = await open();
  const sizes = [64, 5 * MIB, 5 * MIB, 12 * MIB, 64];
  const commits = sizes.map((bytes, n) => commit(top, { [`${n}.a`]: `mark ${n}\n`, [`${n}.b`]: text(bytes) }));
  const diffs = await diffsOf(repo, [...commits, commit(top), 'f'.repeat(40)], 1000);
  expect([...diffs.keys()]).toEqual(commits);
  expect([...diffs.values()].map((diff) => [diff.text.match(/mark \d/g), diff.complete])).toEqual(
    sizes.map((bytes, n) => [[`mark ${n}`], bytes === 64]),
  );
});

test('a knob is found in a part of the diff that was not read', async () => {
  const { top, repo, base } = await open();
  const { settings } = parseSettings(
    { agent: 'tuner', benchmark_command: 'true', benchmark_direction: 'lower_is_better' },
    'settings',
  );
  const finder = new KnobFinder(repo);
  expect((await finder.at(base, settings)).knobs).toEqual([]);
  const tip = commit(top, { 'a.txt': text(2 * MIB), 'z.py': 'SIZE = 8  # tune: 1..64\n' });
  expect((await finder.at(tip, settings)).knobs).toMatchObject([{ id: 'z.py:SIZE' }]);
});

test('the auditor, `show` and the report see the code beside a large file, and are told of that file', async () => {
  const s = await scenario({ settings: { workflow: 'lean', number_of_agents: 1, audit_above: 0 } });
  await s.run({ entrant: ({ add, write }) => void [add('a.txt', -90), write('0.data', text(9 * MIB))] });
  const [{ prompt, context }] = s.calls('auditor');
  expect(prompt).toMatch(/only names some files. `git diff --text \w+ \w+` shows all of it/);
  const page = (await pawl(['report'], { cwd: s.repo })).stdout.match(/\/\S+\.html/)[0];
  for (const shown of [prompt, context.diff, (await pawl(['show', '1'], { cwd: s.repo })).stdout, read(page)]) {
    expect(shown).toMatch(/File changed, and not shown.*\+10\b.*shows all of it/s);
  }
});
