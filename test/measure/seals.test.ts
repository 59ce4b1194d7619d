import { chmodSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { checkSeals } from '../../src/measure/seals/check-diff.js';
import { writeFiles } from '../helpers/files.js';
import { commit, git } from '../helpers/git.js';
import { project } from './project.js';

const seals = { subfolder: 'app', sealed: ['bench', '**/conftest.py'], editable: ['src', 'bench'] };
const link = (top, path, target) => symlinkSync(target, join(top, path));

it.each([
  ['an edit in scope', (top) => writeFiles(top, { 'app/src/a.js': '2' }), undefined],
  ['a link inside', (top) => link(top, 'app/src/l', '../../score'), undefined],
  ['a sealed edit', (top) => writeFiles(top, { 'app/bench/é t.js': '2' }), 'sealed_file_violation'],
  ['a sealed file moved away', (top) => git(top, 'mv', 'app/bench/é t.js', 'app/src'), 'sealed_file_violation'],
  ['a sealed mode', (top) => chmodSync(join(top, 'app/bench/é t.js'), 0o755), 'sealed_file_violation'],
  ['a new sealed name', (top) => writeFiles(top, { 'app/src/x\ny/conftest.py': '' }), 'sealed_file_violation'],
  ['an edit out of scope', (top) => writeFiles(top, { score: '2' }), 'scope_error'],
  ['an absolute link', (top) => link(top, 'app/src/l', top), 'scope_error'],
  ['a link that climbs out', (top) => link(top, 'app/src/l', '../../../x'), 'scope_error'],
  [
    'a link out through another',
    (top) => [link(top, 'app/src/up', '../..'), link(top, 'app/src/l', 'up/..')],
    'scope_error',
  ],
  ['a loop of links', (top) => link(top, 'app/src/l', 'l'), 'scope_error'],
])('judges %s', async (_, change, category) => {
  const { top, repo, head } = await project({ 'app/src/a.js': '1', 'app/bench/é t.js': '1' });
  change(top);
  expect((await checkSeals(repo, head, commit(top), seals))?.category).toBe(category);
});

it('allows all that is not sealed when there is no scope, and throws when git cannot tell', async () => {
  const { top, repo, head } = await project();
  expect(await checkSeals(repo, head, commit(top, { score: '2' }), { ...seals, editable: [] })).toBeUndefined();
  await expect(checkSeals(repo, head, '1'.repeat(40), seals)).rejects.toThrow('git diff-tree failed');
});
