// A candidate with `edits` is applied and undone as one.
import { chmodSync, existsSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readReceipt } from '../../../src/skill/edit/receipt-file.js';
import { openSkill } from '../../../src/skill/skill.js';
import { gate } from '../../../src/skill/stages/gate.js';
import { completeReview } from '../../../src/skill/stages/review.js';
import { rollback } from '../../../src/skill/stages/rollback.js';
import { read, tempFolder } from '../../helpers/files.js';
import { killedAt, withSteps } from '../../helpers/kills.js';
import { pawl } from '../../helpers/pawl.js';
import { append, applied, makeSkill, suiteOf, TIDY, writeRanking } from '../../helpers/skill.js';

const create = (target_path, content = 'New\n') => ({
  target_path,
  execution_plan: { action: 'create_file', content },
});
const replace = (target_path, old, text) => ({
  target_path,
  execution_plan: { action: 'replace_text', old, new: text },
});
const EDITS = [
  create('tools/new/check.sh', '#!/bin/sh\necho ok\n'),
  { target_path: 'SKILL.md', execution_plan: append('## Check\n\nSee tools/new/check.sh.') },
  replace('sum.py', 'a - b', 'a + b'),
  replace('sum.py', 'a + b', 'b + a'),
];
const makeOne = () => makeSkill(TIDY, { 'sum.py': 'print(a - b)\r\n', ...suiteOf(1) });

function filesOf({ folder }) {
  const names = readdirSync(folder, { recursive: true }).sort();
  return names.map((name) => [name, statSync(join(folder, name)).isFile() && read(folder, name)]);
}

test.each(['result', 'pointer'])('all are applied, and its %s undoes all', async (given) => {
  const skill = makeOne();
  chmodSync(join(skill.folder, 'sum.py'), 0o750);
  const original = filesOf(skill);
  const [{ path, receipt }] = await applied(skill, [{ edits: EDITS }]);
  expect(read(skill.folder, 'sum.py')).toBe('print(b + a)\r\n');
  expect(statSync(join(skill.folder, 'tools/new/check.sh')).mode & 0o100).toBe(0o100);
  expect(receipt.diff).toMatch(/--- \/dev\/null\n\+\+\+ b\/tools\/new\/check\.sh.*b\/SKILL\.md.*b\/sum\.py/s);
  const pointer = join(tempFolder({ 'p.json': JSON.stringify(receipt.rollback_pointer) }), 'p.json');
  const undo = { receipt: given === 'result' ? path : pointer };
  expect(await rollback(undo)).toMatchObject({ status: 'success', hash_verified: true });
  expect(filesOf(skill)).toEqual(original);
  expect(statSync(join(skill.folder, 'sum.py')).mode & 0o777).toBe(0o750);
  expect((await rollback(undo)).status).toBe('no_change');
  expect(openSkill(skill.folder).records.at(-1).decision).toBe('rolled_back');
});

test.each([
  [replace('sum.py', 'absent', ''), 'sum.py: The text in "old" is not in the file'],
  [create('sum.py'), 'create_file replaces nothing'],
  [replace('gone.md', 'a', 'b'), 'not an existing file'],
  [create('SUM.py'), 'another letter case'],
  [create('sum.py/x'), 'not a folder'],
  [create('tools'), 'two separate files'],
  [create('../outside.md'), 'outside the skill'],
  [create('out/x.md'), 'outside the skill'],
  [create('nowhere'), 'link to nothing'],
  [create('.git/config'), 'belongs to git'],
  [create('evals/evals.json'), 'task suite'],
  [create('tests/triggers.json'), 'task suite'],
])('none is applied if one cannot be: %j', async (bad, reason) => {
  const skill = makeOne();
  symlinkSync(tempFolder(), join(skill.folder, 'out'));
  symlinkSync(join(skill.top, 'absent'), join(skill.folder, 'nowhere'));
  const [{ receipt }] = await applied(skill, [{ edits: [...EDITS.slice(0, 2), bad] }]);
  expect(receipt).toMatchObject({ status: 'failure', reason: expect.stringContaining(reason) });
  expect([skill.text(), existsSync(join(skill.folder, 'tools'))]).toEqual([TIDY, false]);
});

test('none is undone if one file has changed since, unless forced', async () => {
  const skill = makeOne();
  const original = filesOf(skill);
  const [{ path }] = await applied(skill, [{ edits: EDITS }]);
  writeFileSync(join(skill.folder, 'tools/new/check.sh'), 'My own work\n');
  const changed = filesOf(skill);
  expect((await rollback({ receipt: path })).status).toBe('failure');
  expect(filesOf(skill)).toEqual(changed);
  expect(read((await rollback({ receipt: path, force: true })).backup_path)).toBe('My own work\n');
  expect(filesOf(skill)).toEqual(original);
});

test('the gate takes all out for a person, whose approval puts all back', async () => {
  const skill = makeOne();
  const original = filesOf(skill);
  const [{ path, ranking }] = await applied(skill, [{ edits: EDITS }]);
  const edited = filesOf(skill);
  const { receipt } = await gate(openSkill(skill.folder), { ranking, applied: readReceipt(path), allowUnproven: true });
  expect(receipt).toMatchObject({ decision: 'pending_promote', reason: expect.stringMatching(/check\.sh.*sum\.py/) });
  expect(filesOf(skill)).toEqual(original);
  const approved = await completeReview(skill.root, { id: receipt.review_id, approve: true });
  expect(filesOf(skill)).toEqual(edited);
  await rollback({ receipt: approved.receipt });
  expect(filesOf(skill)).toEqual(original);
});

test.each(['execute', 'rollback'])(
  'after a kill at any step of %s, the next command leaves all or none',
  { timeout: 600_000 },
  async (stage) => {
    const start = async () => {
      const skill = makeOne();
      if (stage === 'execute')
        return { skill, args: ['skill', 'execute', '--all', '--input', writeRanking(skill, { edits: EDITS })] };
      return { skill, args: ['skill', 'rollback', '--receipt', (await applied(skill, [{ edits: EDITS }]))[0].path] };
    };
    const calm = await start();
    const before = JSON.stringify(filesOf(calm.skill));
    const { steps } = await withSteps(calm.args);
    const after = JSON.stringify(filesOf(calm.skill));
    const left = new Set();
    for (const [index, step] of steps.entries()) {
      // Steps that write only to the state root are covered for single files.
      if (!step.includes('/tidy/')) continue;
      const { skill, args } = await start();
      expect((await killedAt(index + 1, args)).signal).toBe('SIGKILL');
      const { changes } = (await pawl(['skill', 'history', skill.folder, '--json'])).json().skills[0];
      const files = JSON.stringify(filesOf(skill));
      left.add(files);
      expect(changes.at(-1)?.decision === 'ungated', step).toBe(files.includes('b + a'));
    }
    expect(left).toEqual(new Set([before, after]));
  },
);
