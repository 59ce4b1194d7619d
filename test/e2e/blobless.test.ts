import { spawn } from 'node:child_process';
import { renameSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { findRepo } from '../../src/git/repo.js';
import { makeBundle } from '../../src/remote/commit-transfer.js';
import { tempFolder } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';
import { SUMS } from '../helpers/scenario.js';

/** An origin whose first commit has a blob that a blobless clone does not fetch. */
function makeOrigin() {
  const origin = makeRepo(SUMS);
  commit(origin, { 'a.txt': '90\n', 'b.txt': '90\n', 'c.txt': '90\n' });
  git(origin, 'config', 'uploadpack.allowFilter', 'true');
  return origin;
}

function cloneOf(origin) {
  const clone = tempFolder();
  git(clone, 'clone', '-q', '--filter=blob:none', `file://${origin}`, '.');
  expect(git(clone, 'rev-list', '--objects', '--missing=print', 'HEAD')).toMatch(/^\?/m);
  return clone;
}

const compare = (cwd) =>
  pawl(['compare', 'HEAD~', 'HEAD', '--benchmark', 'sh bench.sh', '--direction', 'lower', '--json'], { cwd });

test('missing blobs are fetched over the network', async () => {
  const origin = makeOrigin();
  const server = createServer({ pauseOnConnect: true }, (socket) => {
    const daemon = spawn('git', ['daemon', '--inetd', '--export-all'], { stdio: [socket, socket, 'ignore'] });
    daemon.on('exit', () => socket.destroy());
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const clone = cloneOf(origin);
  git(clone, 'remote', 'set-url', 'origin', `git://127.0.0.1:${server.address().port}${origin}`);
  expect((await compare(clone)).json()).toMatchObject({ verdict: 'better', gain: 30 });
});

test('missing blobs are fetched from a folder, and for a worker', async () => {
  const origin = makeOrigin();
  expect((await compare(cloneOf(origin))).json()).toMatchObject({ verdict: 'better', gain: 30 });
  const clone = cloneOf(origin);
  await makeBundle((await findRepo(clone)).repo, [git(clone, 'rev-parse', 'HEAD~')], []);
  expect(git(clone, 'rev-list', '--objects', '--missing=print', 'HEAD')).not.toMatch(/^\?/m);
});

test('with the origin gone, the message gives a command that fetches them', async () => {
  const origin = makeOrigin();
  const clone = cloneOf(origin);
  renameSync(origin, `${origin}-gone`);
  const { code, stderr } = await compare(clone);
  expect([code, stderr]).toEqual([1, expect.stringContaining('This is a partial clone')]);
  renameSync(`${origin}-gone`, origin);
  git(clone, ...stderr.match(/`git (fetch .*?)`/)[1].split(' '));
  renameSync(origin, `${origin}-gone`);
  expect((await compare(clone)).json()).toMatchObject({ verdict: 'better', gain: 30 });
});
