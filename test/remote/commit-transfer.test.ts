import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { findRepo } from '../../src/git/repo.js';
import { commitsAmong, makeBundle, objectFormat } from '../../src/remote/commit-transfer.js';
import { openCommitStore, pruneCommits, receive } from '../../src/remote/worker/commit-store.js';
import { tempFolder } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';

/** A new store, and a function that sends it commits and gives the bundle's size. */
async function connect(folder) {
  const { repo } = await findRepo(folder);
  const store = await openCommitStore(tempFolder(), await objectFormat(repo));
  const send = async (wants, haves = []) => {
    const bundle = await makeBundle(repo, wants, await commitsAmong(repo, haves));
    await receive(store, wants, Readable.from([bundle]));
    git(store.top, 'fsck', '--connectivity-only');
    return bundle.length;
  };
  return { store, send };
}

it('sends no history, and only the difference from an ancestor or a descendant', async () => {
  const folder = makeRepo({ deleted: randomBytes(200_000) });
  git(folder, 'rm', '-q', 'deleted');
  const text = randomBytes(50_000).toString('hex').replace(/.{60}/g, '$&\n');
  const [parent, middle, child] = [1, 2, 3].map((n) =>
    commit(folder, { text: `${text}${n}`, same: text.toUpperCase() }),
  );
  git(folder, 'repack', '-adb');
  git(folder, 'commit-graph', 'write', '--reachable');
  const { store, send } = await connect(folder);
  expect(await send([middle])).toBeLessThan(150_000);
  expect(await send([parent], [middle])).toBeLessThan(1000);
  expect(await send([child], [parent, 'f'.repeat(40)])).toBeLessThan(1000);
  expect(git(store.top, 'show', `${child}:text`)).toBe(`${text}3`);
});

it('sends from a shallow clone', async () => {
  const origin = makeRepo({ a: '1' });
  const tip = commit(origin, { a: '2' });
  const clone = tempFolder();
  git(clone, 'clone', '-q', '--depth=1', `file://${origin}`, '.');
  const next = commit(clone, { b: '3' });
  const { store, send } = await connect(clone);
  await send([tip, next]);
  expect([git(store.top, 'show', `${tip}:a`), git(store.top, 'show', `${next}:b`)]).toEqual(['2', '3']);
});

it('sends from a SHA-256 repository', async () => {
  const folder = tempFolder();
  git(folder, 'init', '-q', '--object-format=sha256');
  const only = commit(folder, { a: '1' });
  const { store, send } = await connect(folder);
  await send([only]);
  expect(git(store.top, 'show', `${only}:a`)).toBe('1');
});

it('drops old commits but not needed ones, and can take a dropped one again', async () => {
  const folder = makeRepo({ a: '0' });
  const all = [1, 2, 3, 4, 5].map((n) => commit(folder, { a: `${n}` }));
  const { store, send } = await connect(folder);
  await send(all);
  const needed = (await pruneCommits(store, [])).at(-1);
  const kept = await pruneCommits(store, [needed], 4);
  expect(kept).toHaveLength(3);
  expect(kept).toContain(needed);
  const dropped = all.find((id) => !kept.includes(id));
  expect(() => git(store.top, 'cat-file', '-e', dropped)).toThrow();
  await send([dropped], kept);
  expect(await pruneCommits(store, [])).toContain(dropped);
});
