import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../../helpers/files.js';
import { commit, git } from '../../helpers/git.js';
import { withKept } from '../../helpers/hand-over.js';
import { needs } from '../../helpers/needs.js';
import { BRANCH } from '../../helpers/scenario.js';

const LINEAR = `${BRANCH}-linear`;
const log = (s, format) => git(s.repo, 'log', '--reverse', `--format=${format}`, `trunk..${LINEAR}`);
const reasons = ({ linear }) => linear.left_out.map(({ round, reason }) => [round, reason]);

test("makes the user's own commit for each change that still applies, and names the rest", async () => {
  const s = await withKept([
    ['a.txt', 90, { commit_message: 'Lower a\n\nIt was higher than it had to be.' }],
    ['b.txt', 80],
    ['c.txt', 70],
  ]);
  s.onBranch(() => {
    writeFiles(s.repo, { 'notes.md': 'Mine.\n' });
    git(s.repo, 'add', '-A');
    git(s.repo, 'commit', '-q', '-m', 'Add notes', '--author', 'Other <other@example.invalid>');
  });
  const base = commit(s.repo, { 'b.txt': '200\n', 'c.txt': '70\n' });
  const [tip, head] = [git(s.repo, 'rev-parse', BRANCH), git(s.repo, 'rev-parse', 'HEAD')];

  const result = await s.json('finish', '--linear', '--signoff');
  expect(result).toMatchObject({ branch: LINEAR, base, baseline_score: 370, final_score: 360, verdict: 'better' });
  expect(reasons(result)).toEqual([
    [2, 'conflict'],
    [3, 'in_target'],
  ]);
  expect(log(s, '%an|%cn|%s')).toBe('Test|Test|Lower a\nOther|Test|Add notes');
  expect(git(s.repo, 'log', '-1', '--format=%P%n%B', result.changes[0].commit)).toBe(`${base}
Lower a

It was higher than it had to be.

Measured with \`sh bench.sh\`. The score is 360 with this change and 370
without it (lower is better).

Signed-off-by: Test <test@example.invalid>`);
  expect(read(result.description)).toContain(result.changes[0].commit.slice(0, 10));
  expect([git(s.repo, 'rev-parse', BRANCH, 'HEAD'), git(s.repo, 'status', '--short')]).toEqual([`${tip}\n${head}`, '']);
  expect((await s.command('finish', '--linear')).stdout).toMatch(
    /Left out +Round 2: Idea 2\.1\n +It conflicts with trunk/,
  );
  expect(log(s, '%B')).not.toContain('Signed-off-by');

  expect((await s.command('status')).stdout).toMatch(new RegExp(`Baseline +370.*Next +git merge ${LINEAR}`, 's'));
  git(s.repo, 'merge', '-q', '--ff-only', LINEAR);
  expect(await s.json('status')).toMatchObject({ merged: true });
  expect(await s.command('finish', '--linear')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No kept change is left'),
  });
});

test('once the linear branch is merged, status names the work that is still only on the improvement branch', async () => {
  const s = await withKept([
    ['a.txt', 90],
    ['b.txt', 80],
    ['c.txt', 70],
  ]);
  commit(s.repo, { 'b.txt': '200\n', 'c.txt': '70\n' });
  await s.json('finish', '--linear');
  expect(await s.json('status')).toMatchObject({ merged: false, warnings: [] });
  git(s.repo, 'merge', '-q', LINEAR);
  expect(await s.json('status')).toMatchObject({
    merged: true,
    warnings: [`"Idea 2.1" was left out of trunk, and is still on ${BRANCH}.`],
  });
  expect((await s.command('status')).stdout).toContain(`${LINEAR}, merged into trunk`);
});

test("the report says why the chart's scores are not those of the final check", async () => {
  const s = await withKept([['a.txt', 90]]);
  const report = async () => {
    await s.json('finish', '--linear');
    await s.command('report');
    return read(s.root, 'tracking/report.html');
  };
  expect(await report()).not.toContain("the rounds' own scores");
  commit(s.repo, { 'b.txt': '200\n' });
  expect(await report()).toMatch(/400 → 390.*the rounds' own scores/s);
});

test('leaves out a change that applies and then fails the guard or changes the output', async () => {
  const files = { 'out.sh': 'read c <c.txt; read m <mode.txt; echo $PAWL_SEED $((c * m))\n', 'mode.txt': '0\n' };
  const moves = [
    ['a.txt', 90],
    ['b.txt', 80],
    ['c.txt', 70],
  ];
  const s = await withKept(moves, { files, sameOutput: 'sh out.sh' });
  commit(s.repo, {
    'guard.sh': 'read a <a.txt; [ $a -gt 95 ] || { echo "a is too small"; exit 1; }\n',
    'mode.txt': '1\n',
  });
  const result = await s.json('finish', '--linear');
  expect([result.gain, result.correctness.final.failures, log(s, '%s')]).toEqual([20, [], 'Idea 2.1']);
  expect(result.linear.left_out).toMatchObject([
    { round: 1, reason: 'fails', why: expect.stringContaining('a is too small') },
    { round: 3, reason: 'fails', why: expect.stringContaining('output command') },
  ]);

  commit(s.repo, { 'guard.sh': 'false\n' });
  expect(await s.command('finish', '--linear')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('trunk fails a check without any kept change'),
  });
});

test('with --prune it leaves out what no longer pays, and a reverted change never appears', async () => {
  const files = { 'bench.sh': 'read a <a.txt; read b <b.txt; read c <c.txt; echo $(((a < b ? a : b) + c))\n' };
  const moves = [
    ['a.txt', 90],
    ['b.txt', 50],
    ['c.txt', 70],
  ];
  const s = await withKept(moves, { files });
  await s.json('revert', '3', '--because', 'Not wanted');
  const result = await s.json('finish', '--linear', '--prune');
  expect([result.gain, reasons(result), log(s, '%s')]).toEqual([50, [[1, 'idle']], 'Idea 2.1']);
  expect(log(s, '%b')).toContain('150 with this change and 200');
});

test('names the edits that the user made in a merge', async () => {
  const s = await withKept([['a.txt', 90]]);
  commit(s.repo, { 'notes.md': 'New.\n' });
  s.onBranch(() => {
    git(s.repo, 'merge', '-q', '--no-commit', 'trunk');
    commit(s.repo, { 'b.txt': '99\n' }, 'Merge');
  });
  const { linear } = await s.json('finish', '--linear');
  expect(linear.left_out).toMatchObject([{ reason: 'merge_edits', why: expect.stringContaining('b.txt') }]);
});

test("refuses without a name, and never replaces the user's work on the linear branch", async () => {
  const s = await withKept([['a.txt', 90]]);
  const refusal = async (...flags) => {
    const { code, stderr } = await s.command('finish', ...flags);
    return `${code} ${stderr}`;
  };
  expect(await refusal('--signoff')).toMatch(/^2 .*Add --linear/);
  await s.json('finish', '--linear');
  git(s.repo, 'switch', '-q', LINEAR);
  expect(await refusal('--linear')).toMatch(/^1 .*checked out/);
  const own = commit(s.repo, { 'notes.md': 'Mine.\n' });
  git(s.repo, 'switch', '-q', 'trunk');
  expect(await refusal('--linear')).toMatch(/^1 .*commits that pawl did not make/);
  expect(git(s.repo, 'rev-parse', LINEAR)).toBe(own);
  git(s.repo, 'branch', '-D', LINEAR);
  git(s.repo, 'config', '--unset', 'user.email');
  expect(await refusal('--linear')).toMatch(/^1 .*git config user\.email/);
});

test("signs by the user's settings, and finds a key that cannot sign before it measures", async (context) => {
  needs(context, 'ssh-keygen');
  const s = await withKept([['a.txt', 90]]);
  const key = join(tempFolder(), 'key');
  const settings = {
    'commit.gpgSign': 'true',
    'gpg.format': 'ssh',
    'user.signingKey': key,
    'gpg.ssh.allowedSignersFile': `${key}.signers`,
  };
  for (const [name, value] of Object.entries(settings)) git(s.repo, 'config', name, value);
  const refused = await s.command('finish', '--linear');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('ask for signed commits') });
  expect(refused.stderr).not.toContain('Measuring');

  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  writeFiles(join(key, '..'), { 'key.signers': `test@example.invalid ${read(`${key}.pub`)}` });
  expect(await s.json('finish', '--linear')).toMatchObject({ linear: { signed: true } });
  expect(log(s, '%G?')).toBe('G');
});
