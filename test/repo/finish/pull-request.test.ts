import { expect, test } from 'vitest';
import { findRepo } from '../../../src/git/repo.js';
import { findRemotes } from '../../../src/repo/finish/remotes.js';
import { pullRequestBody } from '../../../src/report/repo/pull-request.js';
import { read, readJson, writeFiles } from '../../helpers/files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { addRemote, fakeGh, withKept } from '../../helpers/hand-over.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH } from '../../helpers/scenario.js';

test("from a fork, the head names the fork's owner, and an open pull request is updated", async () => {
  const s = await withKept([['a.txt', 90]]);
  const fork = addRemote(s.repo, 'origin', 'git@github.com:me/project.git');
  addRemote(s.repo, 'upstream', 'https://github.com/them/project');
  const gh = fakeGh();
  const finish = () => pawl(['finish', '--linear', '--pr'], { cwd: s.repo, env: { PATH: gh.PATH } });
  const linear = `${BRANCH}-linear`;
  expect(await finish()).toMatchObject({ code: 0, stdout: expect.stringContaining('Opened the pull request') });
  expect(read(gh.log)).toContain(
    ['--repo', 'github.com/them/project', '--base', 'trunk', '--head', `me:${linear}`].join('\n'),
  );

  commit(s.repo, { 'c.txt': '50\n' });
  expect(await finish()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Updated the pull request: https://example.invalid/pull/1'),
  });
  expect(read(gh.log)).toMatch(/edit\nhttps:\/\/example\.invalid\/pull\/1\n--title\n.*250 → 240.*\n--body-file\n/);
  expect(git(fork, 'rev-parse', linear)).toBe(git(s.repo, 'rev-parse', linear));

  // A reviewer's commit on the remote is never overwritten.
  const theirs = git(fork, 'commit-tree', '-p', linear, '-m', 'Review', `${linear}^{tree}`);
  git(fork, 'update-ref', `refs/heads/${linear}`, theirs);
  expect(await finish()).toMatchObject({ code: 1, stderr: expect.stringContaining('The remote has commits') });
  expect(git(fork, 'rev-parse', linear)).toBe(theirs);
  git(s.repo, 'fetch', '-q', 'origin');
  expect((await s.json('finish', '--linear')).commands[0]).toBe(`git push origin ${linear}`);
});

test("one branch's pull request is remembered, and is not given as another's", async () => {
  const s = await withKept([['a.txt', 90]]);
  addRemote(s.repo, 'origin', 'git@github.com:me/project.git');
  await pawl(['finish', '--pr'], { cwd: s.repo, env: { PATH: fakeGh().PATH } });
  // An earlier pawl did not store this field.
  const { pull_requests, ...earlier } = readJson(s.root, 'tracking/final_check.json');
  expect(pull_requests).toEqual({ [BRANCH]: 'https://example.invalid/pull/1' });
  writeFiles(s.root, { 'tracking/final_check.json': JSON.stringify(earlier) });

  expect((await s.json('finish', '--linear')).pr_url).toBeNull();
  expect((await s.command('status')).stdout).toMatch(new RegExp(`Next +git merge ${BRANCH}-linear`));
  expect((await s.json('finish')).pr_url).toBe('https://example.invalid/pull/1');
});

test('gh is suggested only for a remote on GitHub', async () => {
  const s = await withKept([['a.txt', 90]]);
  const commands = async () => (await s.json('finish')).commands;
  expect(await commands()).toEqual([]);
  const remote = addRemote(s.repo, 'origin', 'https://gitlab.example.invalid/me/github-tools.git');
  expect(await commands()).toEqual([`git push origin ${BRANCH}`]);
  expect((await s.command('finish')).stdout).not.toContain('gh pr');
  const gh = fakeGh('echo "no GitHub remote" >&2; exit 1');
  const pushed = await pawl(['finish', '--pr'], { cwd: s.repo, env: { PATH: gh.PATH } });
  expect([pushed.code, git(remote, 'rev-parse', BRANCH)]).toEqual([1, git(s.repo, 'rev-parse', BRANCH)]);
  expect(pushed.stderr).toMatch(/does not seem to be on GitHub.*pull_request\.md/);
  git(s.repo, 'remote', 'set-url', 'origin', 'ssh://git@github.com:22/me/project');
  expect((await commands())[1]).toContain(`gh pr create --base trunk --head ${BRANCH} `);
});

test.each([
  ['them/project', 'github.com/them/project'],
  ['git@github-work:them/project.git', 'github.com/them/project'],
  ['https://user:secret@github.example.invalid:8443/them/project/', 'github.example.invalid/them/project'],
])('upstream_url may be %s', async (upstream_url, repository) => {
  const { repo } = await findRepo(makeRepo({}));
  const { upstream } = await findRemotes(repo, { upstream_url, fork_url: null, current_repo_url: null });
  expect(`${upstream.host}/${upstream.owner}/${upstream.name}`).toBe(repository);
});

test('a description that GitHub would refuse is shortened, and keeps the largest gains and its end', async () => {
  const s = await withKept([['a.txt', 90]]);
  const check = await s.json('finish');
  const changes = Array.from({ length: 900 }, (_, gain) => ({
    ...check.changes[0],
    gain,
    hypothesis: `Change ${gain}: ${'<é> '.repeat(60)}`,
  }));
  const body = pullRequestBody({ ...check, changes }, { primary_metric: 'primary', benchmark_command: 'sh bench.sh' });
  expect(body.length).toBeLessThanOrEqual(65_536);
  expect(body).toMatch(/Change 899:.*shortened to the \d+ of 900 changes.*review the diff\.\n$/s);
});
