import { spawnSync } from 'node:child_process';
import { chmodSync, readdirSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readSkillHistory } from '../../src/skill/history.js';
import { improveSkill } from '../../src/skill/improve/improve.js';
import { rollback } from '../../src/skill/stages/rollback.js';
import { read, tempFolder } from '../helpers/files.js';
import { PAWL, pawl } from '../helpers/pawl.js';
import { append, makeSkill, suiteOf, TIDY, writeRanking } from '../helpers/skill.js';

test('no --output replaces a skill', async () => {
  const skill = makeSkill();
  for (const command of [
    ['history', skill.folder, '--html'],
    ['feedback', '--session-dir', tempFolder(), '--overwrite'],
  ]) {
    const { code, stderr } = await pawl(['skill', ...command, '-o', skill.file]);
    expect([code, stderr, skill.text()]).toEqual([2, expect.stringContaining('would replace a skill'), TIDY]);
  }
});

test('a mistyped folder is not an empty queue, and a missing id is named', async () => {
  const skill = makeSkill();
  expect(await pawl(['skill', 'review', 'typo'])).toMatchObject({ code: 2, stderr: expect.stringContaining('typo') });
  const ranking = writeRanking(skill, append('## A\n\nx'), append('## B\n\nx'));
  const { stderr } = await pawl(['skill', 'evaluate', '--input', ranking]);
  expect(stderr).toBe('pawl: --candidate-id is missing. Give one of: C1, C2.\n');
});

test("a single skill's error is printed once", async () => {
  const { folder } = makeSkill(`\ufeff${TIDY}`, { '../.state': 'a file' });
  const { code, stdout, stderr } = await pawl(['skill', 'improve', folder]);
  expect([code, stdout, stderr.match(/--state-root/g)]).toEqual([1, '', ['--state-root']]);
});

test('a read-only skill is refused before anything is paid for', () => {
  const skill = makeSkill(TIDY, suiteOf(1));
  chmodSync(skill.folder, 0o555);
  onTestFinished(() => chmodSync(skill.folder, 0o755));
  const { status, stderr } = withoutPrivilege(['skill', 'improve', skill.folder, '--agent', 'command:exit 9']);
  expect([status, stderr, readdirSync(skill.top)]).toEqual([1, expect.stringContaining('is read-only'), ['tidy']]);
});

/** Root may write anywhere, unless it gives up that capability. */
function withoutPrivilege(args) {
  const drop = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override', '--inh-caps=-dac_override'] : [];
  const [program, ...rest] = [...drop, process.execPath, PAWL, ...args];
  return spawnSync(program, rest, { encoding: 'utf8' });
}

test('damaged records name their remedy, and a gate receipt does not block an undo', async () => {
  const skill = makeSkill(`\ufeff${TIDY}`);
  const [{ undo, changes }] = (await improveSkill({ path: skill.folder })).skills;
  const decisionLog = join(skill.root, 'skills', readdirSync(join(skill.root, 'skills'))[0], 'history.jsonl');
  const marker = join(skill.root, 'pawl-state.json');
  for (const [file, damage, remedy] of [
    [decisionLog, (text) => text.replace('"evidence"', '"evident"'), 'mend or delete that line'],
    [marker, () => '', 'Replace its content with {"format_version": 1}'],
  ]) {
    const original = read(file);
    writeFileSync(file, damage(original));
    expect(() => readSkillHistory(skill.folder)).toThrow(remedy);
    writeFileSync(file, original);
  }
  writeFileSync(changes[0].receipt, '');
  expect([(await rollback({ receipt: undo })).status, skill.text()]).toEqual(['success', `\ufeff${TIDY}`]);
});

test('an edit that is in the file already, or that execute would refuse, is not evaluated', async () => {
  const skill = makeSkill(TIDY, suiteOf(1));
  const ranking = writeRanking(skill, append('## A\n\nx'), { ...append('## B\n\nx'), base_hash: '0'.repeat(64) });
  const run = (stage, id, ...flags) => pawl(['skill', stage, '--input', ranking, '--candidate-id', id, ...flags]);
  await run('execute', 'C1');
  for (const [id, remedy] of [
    ['C1', 'pawl skill rollback'],
    ['C2', 'Propose again'],
  ]) {
    const refused = { code: 1, stdout: '', stderr: expect.stringContaining(remedy) };
    expect(await run('evaluate', id, '--agent', 'command:exit 9')).toMatchObject(refused);
  }
});

test('a --source of 3 GB, or one without end, is refused with the limit', async () => {
  const large = join(tempFolder({ 'notes.txt': '' }), 'notes.txt');
  truncateSync(large, 3e9);
  for (const source of [large, '/dev/zero']) {
    const { code, stderr } = await pawl(['skill', 'propose', '--target', makeSkill().folder, '--source', source]);
    expect([code, stderr]).toEqual([2, expect.stringContaining(`${source} has more than 256 MiB`)]);
  }
});
