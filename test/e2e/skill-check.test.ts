import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { pawl } from '../helpers/pawl.js';
import { skill } from '../skill/check/skills.js';

const BROKEN = skill({ header: 'name: broken\ndescription: Good for: CSV' });
const project = () =>
  tempFolder({
    'broken/SKILL.md': BROKEN,
    'demo/SKILL.md': skill(),
    'wide one/SKILL.md': Buffer.from(skill(), 'utf16le'),
  });

test('a bad skill or path stops no other, and the highest exit code wins', async () => {
  const cwd = project();
  const result = await pawl(['skill', 'check', 'gone', '.', '--json'], { cwd });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining('gone does not exist') });
  const { skills } = result.json();
  expect(skills.map(({ findings }) => findings.map(({ rule }) => rule))).toEqual([
    ['frontmatter-invalid'],
    [],
    ['encoding'],
  ]);
  expect(skills[0].findings[0]).toMatchObject({ file: join(cwd, 'broken/SKILL.md'), line: 3, fixable: true });
  expect(skills[0].findings[0]).not.toHaveProperty('repair');
  expect(existsSync(join(cwd, '.state'))).toBe(false);
});

test('SARIF points at each finding by a relative URI', async () => {
  const result = await pawl(['skill', 'check', '.', '--format', 'sarif'], { cwd: project() });
  expect(result.code).toBe(1);
  const [{ tool, results }] = result.json().runs;
  expect(results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id)).toEqual(['frontmatter-invalid', 'encoding']);
  expect(results[1].locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: 'wide%20one/SKILL.md' },
    region: { startLine: 1 },
  });
});

test('--strict fails on a warning, unless its rule is ignored', async () => {
  const cwd = tempFolder({ 'other/SKILL.md': skill() });
  const check = (...flags) => pawl(['skill', 'check', 'other', ...flags], { cwd });
  const [usual, strict, ignored, unknown] = await Promise.all([
    check(),
    check('--strict', '--json'),
    check('--strict', '--ignore', 'name-mismatch', '--ignore', 'bom'),
    check('--ignore', 'name-mismach'),
  ]);
  expect([usual.code, strict.code, ignored.code, unknown.code]).toEqual([0, 1, 0, 2]);
  expect(ignored.stdout).toContain('no findings.\nLeft out: 1 finding of ignored rules.');
  expect(unknown.stderr).toContain('Did you mean name-mismatch?');
});

test('--baseline takes what --json printed in another checkout, and holds for every format', async () => {
  const known = (await pawl(['skill', 'check', '.', '--json'], { cwd: project() })).stdout;
  const cwd = writeFiles(project(), { 'known.json': known, 'other.json': '{"runs": []}' });
  const check = (file, format) => pawl(['skill', 'check', '.', '--baseline', file, '--format', format], { cwd });
  const [text, json, sarif, other] = await Promise.all([
    ...['text', 'json', 'sarif'].map((format) => check('known.json', format)),
    check('other.json', 'text'),
  ]);
  expect([text.code, json.code, sarif.code, other.code]).toEqual([0, 0, 0, 2]);
  expect(text.stdout).toContain('Left out: 2 findings in the baseline.');
  expect(json.json()).toMatchObject({ skills: [{ findings: [] }, {}, {}], left_out: { in_baseline: 2 } });
  expect(sarif.json().runs).toMatchObject([{ results: [], properties: { left_out: { in_baseline: 2 } } }]);
  expect(other.stderr).toContain('other.json is not what pawl skill check --json printed');
});

test('--fix makes no repair for an ignored rule', async () => {
  const cwd = project();
  const result = await pawl(['skill', 'check', 'broken', '--fix', '--ignore', 'frontmatter-invalid'], { cwd });
  expect(result).toMatchObject({ code: 0 });
  expect(read(cwd, 'broken/SKILL.md')).toBe(BROKEN);
});

test('--fix repairs, and the command that it prints undoes that', async () => {
  const cwd = project();
  const fixed = await pawl(['skill', 'check', 'broken', '--fix', '--state-root', 'kept'], { cwd });
  expect(fixed).toMatchObject({ code: 0, stdout: expect.stringContaining('made 1 repair: no findings') });
  expect(read(cwd, 'broken/SKILL.md')).toContain('description: "Good for: CSV"');
  const undo = /To undo: pawl (.* kept\/.*)/.exec(fixed.stdout)[1].split(' ');
  expect((await pawl(undo, { cwd })).code).toBe(0);
  expect(read(cwd, 'broken/SKILL.md')).toBe(BROKEN);
});
