import { existsSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { readRanking } from '../../../src/skill/edit/candidate-file.js';
import { readSkillHistory } from '../../../src/skill/history.js';
import { sha256 } from '../../../src/system/text.js';
import { read, readJson, tempFolder, writeFiles } from '../../helpers/files.js';
import { append, applied, makeSkill, suiteOf, TIDY, writeRanking } from '../../helpers/skill.js';

const NOTE = append('## Note\n\nDates stay as they are.');

test('an edit gets a backup and a receipt, in the fields of both tools', async () => {
  const skill = makeSkill();
  const [{ path }] = await applied(skill, [{ execution_plan: NOTE }]);
  const receipt = readJson(path);
  expect(skill.text()).toBe(`${TIDY}\n## Note\n\nDates stay as they are.\n`);
  expect(receipt).toMatchObject({
    status: 'success',
    target_file: skill.file,
    content_hash_before: sha256(TIDY),
    content_hash_after: sha256(skill.text()),
    original_content: TIDY,
    rollback_pointer: { target_path: skill.file, content_hash: sha256(TIDY) },
    result: { status: 'success', modified: true, backup_path: receipt.backup_path },
  });
  expect(receipt.diff).toContain('+Dates stay as they are.');
  expect(read(receipt.backup_path)).toBe(TIDY);
  expect(readdirSync(join(skill.root, 'backups'))).toEqual([basename(receipt.backup_path)]);
  expect(read(skill.root, '.gitignore')).toBe('*\n');
});

test("an edit may be flat on the candidate, and use the Python tool's field names", async () => {
  const skill = makeSkill();
  await applied(skill, [{ action: 'append', section_heading: '## Notes', content_lines: ['One', 'Two'] }]);
  expect(skill.text()).toBe(`${TIDY}\n## Notes\n\n- One\n- Two\n`);
});

test('a dry run writes nothing, and each candidate sees the one before', async () => {
  const skill = makeSkill();
  const results = await applied(skill, [NOTE, NOTE, { action: 'replace', heading: 'Nope', content: 'x' }], {
    dryRun: true,
  });
  expect(results.map(({ receipt }) => receipt.status)).toEqual(['dry_run', 'no_change', 'failure']);
  expect(results[0].receipt).toMatchObject({ before: TIDY, heading: '## Note', rollback_pointer: null });
  expect([skill.text(), existsSync(skill.root)]).toEqual([TIDY, false]);
});

test('a changed file is refused, unless the same ranking changed it', async () => {
  const skill = makeSkill();
  const base_hash = sha256(TIDY);
  const results = await applied(
    skill,
    [NOTE, append('## More\n\nx')].map((edit) => ({ ...edit, base_hash })),
  );
  expect(results.map(({ receipt }) => receipt.status)).toEqual(['success', 'success']);
  writeFileSync(skill.file, `${skill.text()}By hand.\n`);
  const [{ receipt }] = await applied(skill, [{ ...append('## Third\n\nx'), base_hash }]);
  expect(receipt).toMatchObject({ status: 'failure', reason: expect.stringContaining('base_hash') });
  expect(skill.text()).not.toContain('Third');
});

test('a candidate that was not accepted needs force', async () => {
  const skill = makeSkill();
  const held = [{ ...NOTE, recommendation: 'hold' }];
  expect((await applied(skill, held))[0].receipt.reason).toContain('--force');
  expect(skill.text()).toBe(TIDY);
  expect((await applied(skill, held, { force: true }))[0].receipt.status).toBe('success');
});

test('no edit leaves the skill or touches its suite, its judges, git or the state root, even with force', async () => {
  const outside = join(tempFolder({ 'notes.md': '# Mine\n' }), 'notes.md');
  const files = { 'checks/test_it.py': 'pass\n', '.git/config': 'x\n', 'references/ok.md': '# Fine\n' };
  const skill = makeSkill(TIDY, {
    ...files,
    ...suiteOf(1, { t1: { judge: { type: 'pytest', test_file: 'checks/test_it.py' } } }),
  });
  writeFiles(skill.top, { 'beside.md': '# Beside\n' });
  symlinkSync(outside, join(skill.folder, 'link.md'));
  symlinkSync('task_suite.yaml', join(skill.folder, 'alias.md'));
  const refusals = {
    [outside]: 'outside the skill',
    '../beside.md': 'outside the skill',
    'link.md': 'links to',
    'task_suite.yaml': 'task suite',
    'alias.md': 'task suite',
    'checks/test_it.py': 'task suite',
    '.git/config': 'git',
    '.state/pawl-state.json': 'state root',
    'new.md': 'not an existing file',
    'references/ok.md': 'The edit applies',
  };
  const candidates = Object.keys(refusals).map((target_path) => ({ ...NOTE, target_path }));
  const results = await applied(skill, candidates, { force: true, stateRoot: join(skill.folder, '.state') });
  expect(results.map(({ receipt }) => receipt.reason)).toEqual(
    Object.values(refusals).map((why) => expect.stringContaining(why)),
  );
  expect(results.filter(({ receipt }) => receipt.status === 'success')).toHaveLength(1);
  expect(read(outside)).toBe('# Mine\n');
});

test('a file that is not UTF-8 is refused by name', async () => {
  const skill = makeSkill(Buffer.from(TIDY.replace('messy', 'défait'), 'latin1'));
  const [{ receipt }] = await applied(skill, [NOTE]);
  expect(receipt).toMatchObject({ status: 'failure', reason: expect.stringContaining(`${skill.file} is not UTF-8`) });
});

test('commands at once on one skill lose no edit, with one state root or two', async () => {
  const skill = makeSkill();
  const words = ['A', 'B', 'C', 'D', 'E', 'F'];
  const roots = [skill.root, join(skill.top, 'other')];
  await Promise.all(
    words.map((word, index) => applied(skill, [append(`## ${word}\n\nx`)], { stateRoot: roots[index % 2] })),
  );
  for (const word of words) expect(skill.text()).toContain(`## ${word}\n`);
  expect(roots.map((stateRoot) => readSkillHistory(skill.folder, { stateRoot }).changes.length)).toEqual([3, 3]);
});

test("a --state-root that holds the skill is the user's folder, and gets only a .state", async () => {
  const skill = makeSkill();
  await applied(skill, [NOTE], { stateRoot: skill.top });
  expect(readdirSync(skill.top).sort()).toEqual(['.state', 'tidy']);
});

test('a ranking reads the same however it was saved, and its faults are reported together', () => {
  const skill = makeSkill();
  const path = writeRanking(skill, { execution_plan: NOTE });
  const [clean, text] = [readRanking(path), JSON.stringify(readJson(path), null, 2)];
  for (const saved of [
    `\ufeff${text.replaceAll('\n', '\r\n')}\r\n\r\n`,
    Buffer.from(`\ufeff${text}`, 'utf16le'),
    `// mine\n${text.replace(/\n}$/, ',\n}')}`,
    text.replace('accept_for_execution', 'Accept for execution').replace('"run_id"', '"Run_ID"'),
  ]) {
    writeFileSync(path, saved);
    expect(readRanking(path)).toEqual(clean);
  }
  expect(() => readRanking(writeRanking(skill, { recommendation: 'yes', target_path: 3 }))).toThrow(
    /target_path[\s\S]*recommendation/,
  );
  expect(() => readRanking(writeRanking(skill, { id: 'A' }, { id: 'A' }))).toThrow('same id');
  writeFileSync(path, '{"format_version": 2}');
  expect(() => readRanking(path)).toThrow('format version 2');
});
