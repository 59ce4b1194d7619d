import fs, {
  chmodSync,
  cpSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { readSkillHistory } from '../../../src/skill/history.js';
import { applyRepairs } from '../../../src/skill/stages/repair.js';
import { listReviews } from '../../../src/skill/stages/review.js';
import { rollback } from '../../../src/skill/stages/rollback.js';
import { read, readJson, tempFolder } from '../../helpers/files.js';
import { append, applied, makeSkill, TIDY } from '../../helpers/skill.js';

const NOTE = append('## Note\n\nDates stay as they are.');
const saved = (value) => join(tempFolder({ 'r.json': JSON.stringify(value) }), 'r.json');

async function edited() {
  const skill = makeSkill();
  const [{ path, receipt }] = await applied(skill, [NOTE]);
  return { skill, path, receipt, after: skill.text() };
}

test('rollback restores every byte, the mode and a symlink', async () => {
  const line = fc.string({ unit: 'grapheme', maxLength: 12 }).map((text) => `x${text.replaceAll('\0', '')}`);
  const ending = fc.constantFrom('\n', '\r\n', '\r', ' \t\n', '\n\n');
  const lines = fc.array(fc.tuple(line, ending), { maxLength: 5 }).map((pairs) => pairs.flat().join(''));
  const edit = fc.constantFrom(
    NOTE,
    { action: 'replace', heading: 'Usage', content: 'Néw 文' },
    { action: 'insert_before', before_heading: 'Usage', content: '## First\n\nx' },
    { action: 'update_yaml', fields: { license: 'MIT' } },
    { action: 'delete_markdown_section', heading: 'Usage' },
    { action: 'replace_text', old: '# kept', new: '# changed' },
  );
  const cases = fc.record({
    bom: fc.constantFrom('', '\ufeff'),
    eol: fc.constantFrom('\n', '\r\n'),
    body: lines,
    last: fc.oneof(line, fc.constant('')),
    mode: fc.constantFrom(0o644, 0o600, 0o755, 0o444),
    linked: fc.boolean(),
    edit,
  });
  const property = fc.asyncProperty(cases, async ({ bom, eol, body, last, mode, linked, edit: plan }) => {
    const bytes = Buffer.from(
      `${bom}${['---', 'name: tidy # kept', '---', '', '## Usage', ''].join(eol)}${body}${last}`,
    );
    const skill = makeSkill(bytes);
    chmodSync(skill.file, mode);
    if (linked) {
      renameSync(skill.file, join(skill.top, 'real.md'));
      symlinkSync('../real.md', skill.file);
    }
    const facts = () => [
      statSync(skill.file).mode & 0o777,
      lstatSync(skill.file).isSymbolicLink(),
      readdirSync(skill.folder),
    ];
    const [{ path, receipt }] = await applied(skill, [plan]);
    expect([receipt.status, readFileSync(skill.file).equals(bytes)]).toEqual(['success', false]);
    expect(facts()).toEqual([mode, linked, ['SKILL.md']]);
    expect(await rollback({ receipt: path })).toMatchObject({ status: 'success', hash_verified: true });
    expect(readFileSync(skill.file)).toEqual(bytes);
    expect(facts()).toEqual([mode, linked, ['SKILL.md']]);
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

test('a dry run shows the diff, and rolling back twice is harmless', async () => {
  const { skill, path, after } = await edited();
  expect(await rollback({ receipt: path, dryRun: true })).toMatchObject({
    status: 'dry_run',
    diff: expect.stringContaining('-## Note'),
  });
  expect(skill.text()).toBe(after);
  expect((await rollback({ receipt: path })).status).toBe('success');
  expect((await rollback({ receipt: path })).status).toBe('no_change');
  expect(readSkillHistory(skill.folder).changes.map(({ decision }) => decision)).toEqual(['rolled_back']);
});

test('a bare pointer is enough, and still protects later changes', async () => {
  const { skill, receipt, after } = await edited();
  const pointer = saved({ ...receipt.rollback_pointer, content_hash_after: undefined });
  writeFileSync(skill.file, `${after}By hand.\n`);
  expect((await rollback({ receipt: pointer })).reason).toContain('has changed since');
  writeFileSync(skill.file, after);
  expect([(await rollback({ receipt: pointer })).status, skill.text()]).toEqual(['success', TIDY]);
});

test('later changes are refused; force first backs them up', async () => {
  const { skill, path, after } = await edited();
  writeFileSync(skill.file, `${after}By hand.\n`);
  expect(await rollback({ receipt: path })).toMatchObject({
    status: 'failure',
    reason: expect.stringContaining('has changed'),
  });
  const forced = await rollback({ receipt: path, force: true });
  expect([skill.text(), read(forced.backup_path)]).toEqual([TIDY, `${after}By hand.\n`]);
});

test.for([
  ['is damaged', (backup) => writeFileSync(backup, 'junk')],
  ['is missing', rmSync],
])('a backup that %s is refused; force uses the copy in the receipt', async ([fault, damage]) => {
  const { skill, path, receipt, after } = await edited();
  damage(receipt.backup_path);
  expect([(await rollback({ receipt: path })).reason, skill.text()]).toEqual([expect.stringContaining(fault), after]);
  expect([(await rollback({ receipt: path, force: true })).hash_verified, skill.text()]).toEqual([true, TIDY]);
});

test('an altered receipt is refused, and not even force restores an unverified text', async () => {
  const { skill, receipt, after } = await edited();
  const altered = saved({ ...receipt, original_content: 'junk' });
  for (const path of [altered, saved({ ...receipt, receipt_hash: undefined })]) {
    expect((await rollback({ receipt: path })).reason).toContain('was altered');
  }
  writeFileSync(receipt.backup_path, 'junk');
  expect([(await rollback({ receipt: altered, force: true })).status, skill.text()]).toEqual(['failure', after]);
});

test("the Python tool's receipt has no hash, so it needs force", async () => {
  const skill = makeSkill('Edited.\n');
  const backup_path = join(tempFolder({ 'cand-01-SKILL.md': TIDY }), 'cand-01-SKILL.md');
  const rollback_pointer = { method: 'restore_backup_file', backup_path, target_path: skill.file };
  const receipt = saved({ stage: 'executed', status: 'success', result: { status: 'success', rollback_pointer } });
  expect((await rollback({ receipt })).reason).toContain('cannot be verified');
  expect(await rollback({ receipt, force: true })).toMatchObject({ status: 'success', hash_verified: false });
  expect(skill.text()).toBe(TIDY);
  await expect(rollback({ receipt: saved({ hello: 1 }) })).rejects.toMatchObject({ exitCode: 2 });
});

test('when the write fails, the skill and the backup both survive', async () => {
  const { skill, path, receipt, after } = await edited();
  const rename = fs.renameSync;
  const spy = vi.spyOn(fs, 'renameSync').mockImplementation((from, to) => {
    if (to === skill.file) throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC' });
    rename(from, to);
  });
  // Named imports of node:fs see a replaced function only after this.
  syncBuiltinESMExports();
  const attempt = rollback({ receipt: path }).finally(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
  await expect(attempt).rejects.toThrow('The disk is full');
  expect([skill.text(), read(receipt.backup_path), readdirSync(skill.folder)]).toEqual([after, TIDY, ['SKILL.md']]);
  expect([(await rollback({ receipt: path })).status, skill.text()]).toEqual(['success', TIDY]);
});

test('a folder of receipts is undone newest first, also when part of it already is', async () => {
  const skill = makeSkill();
  const results = await applied(
    skill,
    ['A', 'B', 'C'].map((word) => append(`## ${word}\n\nx`)),
  );
  await rollback({ receipt: results[2].path });
  const receipt = dirname(results[0].path);
  expect([(await rollback({ receipt })).status, skill.text()]).toEqual(['success', TIDY]);
  expect((await rollback({ receipt })).status).toBe('no_change');
});

test('in a copy of a project, rollback changes the copy', async () => {
  const broken = TIDY.replace('tables. Use', 'tables: use');
  const skill = makeSkill(broken);
  const { changes } = await applyRepairs(skill.folder);
  const copy = tempFolder();
  cpSync(skill.top, copy, { recursive: true });
  await rollback({ receipt: changes[0].receipt.replace(skill.top, copy) });
  expect([read(copy, 'tidy/SKILL.md'), skill.text()]).toEqual([broken, expect.stringContaining('"Tidies')]);
});

test('the state root and receipts of format 1 open and roll back', async () => {
  const top = tempFolder();
  cpSync(fileURLToPath(new URL('fixtures/format-1', import.meta.url)), top, { recursive: true });
  const [folder, stateRoot] = [join(top, 'tidy'), join(top, 'state')];
  const { changes, pareto_front } = readSkillHistory(folder, { stateRoot });
  expect(changes.map(({ decision, basis }) => `${decision} ${basis}`)).toEqual([
    'keep repair',
    'keep tasks',
    'pending_promote null',
  ]);
  expect([changes[1].evaluation.execution_pass_rate, pareto_front.length, listReviews(stateRoot).length]).toEqual([
    1, 1, 1,
  ]);
  for (const { receipt } of [changes[1], changes[0]]) {
    expect(await rollback({ receipt })).toMatchObject({ status: 'success', hash_verified: true });
  }
  expect(read(folder, 'SKILL.md')).toBe(read(top, 'original.txt'));
  writeFileSync(changes[0].receipt, JSON.stringify({ ...readJson(changes[0].receipt), format_version: 2 }));
  await expect(rollback({ receipt: changes[0].receipt })).rejects.toThrow('format version 2');
  writeFileSync(join(stateRoot, 'pawl-state.json'), '{"format_version": 2}');
  expect(() => readSkillHistory(folder, { stateRoot })).toThrow(/pawl-state.json has format version 2/);
});
