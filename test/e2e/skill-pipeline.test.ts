import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { demoSkill } from '../../src/cli/skill/demo.js';
import { packagePath } from '../../src/system/folders.js';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';
import { append, makeSkill, TIDY, writeRanking } from '../helpers/skill.js';

const runner = (cwd) => (line) => pawl(['skill', ...line.split(' ')], { cwd });

test('each stage prints its path alone, and the next stage takes it', async () => {
  const skill = makeSkill(`\ufeff${TIDY}`);
  const run = runner(skill.top);
  const stage = async (line) => {
    const { code, stdout } = await run(line);
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^\/\S+\.json\n$/)]);
    return stdout.trim();
  };
  const ranking = await stage(`score --input ${await stage('propose --target tidy')}`);
  const result = await stage(`execute --input ${ranking} --candidate-id C001 --output result.json`);
  const receipt = await stage(`gate --ranking ${ranking} --execution ${result} --strict`);
  expect([readJson(receipt).decision, skill.text()]).toEqual(['keep', TIDY]);
  rmSync(result);
  expect((await run(`rollback --receipt ${receipt} --execute`)).json()).toMatchObject({
    status: 'success',
    target_path: skill.file,
  });
  expect((await run('history tidy')).stdout).toMatch(/undone +Drop the byte order mark/);
});

test('a queued edit is listed and approved', async () => {
  const skill = makeSkill();
  const run = runner(skill.top);
  const ranking = writeRanking(
    skill,
    { ...append('## Note\n\nx'), title: 'A note' },
    { action: 'replace', heading: 'Nope', content: 'x' },
  );
  expect((await run(`execute --input ${ranking} --all --output out`)).code).toBe(1);
  expect(readJson(skill.top, 'out/C2.json').status).toBe('failure');
  expect((await run(`gate --ranking ${ranking} --execution out/C1.json --strict`)).code).toBe(1);
  const [id, ...rest] = (await run('review --list')).stdout.trim().split('\t');
  expect(rest).toEqual(['tidy', 'A note', expect.stringContaining('Unproven')]);
  expect((await run(`review --complete ${id} --decision approve`)).code).toBe(0);
  expect(skill.text()).toContain('## Note');
});

test('`improve .` inside a skill loses no file of it, also twice at once', async () => {
  const folder = join(tempFolder(), 'release-notes');
  cpSync(packagePath('examples/release-notes'), folder, { recursive: true });
  const before = readdirSync(folder, { recursive: true });
  const runs = await Promise.all([1, 2].map(() => runner(folder)('improve . --json --strict')));
  expect(runs.map(({ code }) => code)).toEqual([0, 0]);
  expect(runs.flatMap((run) => run.json().skills[0].changes.map(({ category }) => category)).sort()).toEqual([
    'fix_code_blocks',
    'fix_frontmatter',
    'fix_links',
  ]);
  expect(runs[0].stderr).toContain('Only repairs were tried');
  expect(readdirSync(folder, { recursive: true }).filter((name) => !name.startsWith('.state'))).toEqual(before);
});

test('propose on a tree writes a file for each skill, and a missing trace is wrong usage', async () => {
  const top = tempFolder({ 'all/a/tidy/SKILL.md': TIDY, 'all/b/tidy/SKILL.md': `\ufeff${TIDY}` });
  const { stdout } = await runner(top)('propose --target all --output out');
  expect(
    stdout
      .trim()
      .split('\n')
      .map((path) => readJson(path).candidates.length),
  ).toEqual([0, 1]);
  expect(await runner(top)('propose --target all --trace gone.json')).toMatchObject({ code: 2, stdout: '' });
});

test('the demo repairs a copy of the example, and leaves nothing for check to find', async () => {
  const original = read(packagePath('examples/release-notes/SKILL.md'));
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  await demoSkill({});
  const printed = write.mock.calls.join('');
  write.mockRestore();
  expect(printed).toMatch(/2 errors, 1 warning[\s\S]*3 repairs[\s\S]*no findings/);
  expect(read(packagePath('examples/release-notes/SKILL.md'))).toBe(original);
});
