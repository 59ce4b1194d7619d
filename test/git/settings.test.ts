// Git 2.39 has neither reftables nor hooks in config. These tests pass on any git, and test those with a newer one.
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, expect, test, vi } from 'vitest';
import { readRefs, updateRefs } from '../../src/git/refs.js';
import { findRepo } from '../../src/git/repo.js';
import { tempFolder } from '../helpers/files.js';
import { git, makeRepo } from '../helpers/git.js';
import { SUMS, scenario } from '../helpers/scenario.js';

afterEach(() => vi.unstubAllEnvs());

test('parallel ref updates wait for their lock, in a reftable too', async () => {
  vi.stubEnv('GIT_DEFAULT_REF_FORMAT', 'reftable');
  const top = makeRepo(SUMS);
  const [{ repo }, head] = [await findRepo(top), git(top, 'rev-parse', 'HEAD')];
  const refs = Array.from({ length: 24 }, (_, n) => `refs/tags/${n}`);
  const isReftable = existsSync(join(top, '.git/reftable'));
  const lock = join(top, '.git', isReftable ? 'reftable/tables.list.lock' : 'refs/tags/0.lock');
  writeFileSync(lock, '');
  const updates = refs.map((ref) => updateRefs(repo, [{ ref, to: head }], 'test'));
  await Promise.all([...updates, sleep(500).then(() => rmSync(lock))]);
  expect([...(await readRefs(repo, refs)).keys()]).toEqual(refs);
});

test('no hook that is defined in config runs in a round', async () => {
  const [repo, remote, ran] = [makeRepo(SUMS), tempFolder(), join(tempFolder(), 'ran')];
  git(remote, 'init', '-q', '--bare');
  git(repo, 'remote', 'add', 'origin', remote);
  for (const event of ['reference-transaction', 'post-index-change', 'post-checkout', 'post-merge', 'pre-push']) {
    git(repo, 'config', `hook.my=${event}.command`, `touch ${ran}; false`);
    git(repo, 'config', `hook.my=${event}.event`, event);
  }
  const s = await scenario({ repo, settings: { workflow: 'lean', number_of_agents: 1, auto_push: true } });
  await s.run({ entrant: ({ add }) => add('a.txt', -3) });
  expect([s.verdicts(1), existsSync(ran)]).toEqual([['merged'], false]);
  expect(git(remote, 'branch')).toContain('improve/');
});
