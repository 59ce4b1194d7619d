// The git settings, variables and paths that people really have must not change a round's outcome.
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { read, tempFolder, writeFiles } from '../../helpers/files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { BRANCH, SUMS, scenario } from '../../helpers/scenario.js';

afterEach(() => vi.unstubAllEnvs());

function repoAt(folder, ...flags) {
  mkdirSync(folder, { recursive: true });
  git(folder, 'init', '-q', ...flags);
  commit(folder, SUMS);
  return folder;
}

function stub(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

function configured(settings, files = {}) {
  const repo = makeRepo({ ...SUMS, ...files });
  const global = join(tempFolder(), 'gitconfig');
  for (const [key, value] of Object.entries(settings)) git(repo, 'config', '--file', global, key, value);
  stub({ GIT_CONFIG_GLOBAL: global });
  return repo;
}

test.each([
  ['SHA-256 objects', () => repoAt(tempFolder(), '--object-format=sha256')],
  ['a separate git folder', () => repoAt(tempFolder(), `--separate-git-dir=${join(tempFolder(), 'git')}`)],
  [
    'shell syntax in every path, and a link to the repository',
    () => {
      const top = join(tempFolder(), `-a "b" $(c) 'é' [d]*;\\`);
      for (const name of ['tmp', 'cache']) mkdirSync(join(top, name), { recursive: true });
      symlinkSync(repoAt(join(top, 'repo')), join(top, 'link'));
      stub({ TMPDIR: join(top, 'tmp'), XDG_CACHE_HOME: join(top, 'cache') });
      return join(top, 'link');
    },
  ],
  [
    'settings that change what git prints and does',
    () =>
      configured({
        ...{ 'color.diff': 'always', 'diff.noprefix': 'true', 'diff.external': 'false', 'diff.renames': 'copies' },
        ...{ 'status.showUntrackedFiles': 'no', 'status.branch': 'true', 'core.quotePath': 'true', 'core.abbrev': '4' },
        ...{
          'merge.ff': 'only',
          'merge.verifySignatures': 'true',
          'user.useConfigOnly': 'true',
          'core.pager': 'false',
        },
        ...{ 'core.editor': 'false', 'format.pretty': 'oneline', 'tag.forceSignAnnotated': 'true' },
        ...{ 'safe.bareRepository': 'explicit', 'core.fileMode': 'false', 'i18n.logOutputEncoding': 'UTF-16' },
      }),
  ],
  [
    'a filter, and a file that was committed against its attributes',
    () => {
      const repo = configured(
        { 'filter.up.smudge': 'tr a-z A-Z', 'filter.up.clean': 'tr A-Z a-z' },
        { 'dos.md': 'a\r\n', 'up.md': 'b\n' },
      );
      writeFiles(repo, { '.gitattributes': 'up.md filter=up\ndos.md text\n' });
      git(repo, 'add', '.gitattributes');
      git(repo, 'commit', '-qm', 'Attributes');
      return repo;
    },
  ],
  [
    "the variables of another repository's hook, and a foreign locale",
    () => {
      const [repo, other] = [makeRepo(SUMS), makeRepo({ other: '' })];
      stub({ GIT_DIR: join(other, '.git'), GIT_INDEX_FILE: join(other, '.git/index'), GIT_WORK_TREE: other });
      stub({
        GIT_ICASE_PATHSPECS: '1',
        GIT_AUTHOR_DATE: 'soon',
        GIT_TRACE: '1',
        LANGUAGE: 'de',
        LC_ALL: 'de_DE.UTF-8',
        CDPATH: other,
      });
      return repo;
    },
  ],
  [
    'a tag with the name of the branch, and a branch with the name of its folder',
    () => {
      const repo = makeRepo(SUMS);
      git(repo, 'branch', 'experiment');
      git(repo, 'tag', 'trunk');
      git(repo, 'tag', 'archive');
      return repo;
    },
  ],
])('%s', async (_, make) => {
  const s = await scenario({ repo: make(), settings: { workflow: 'lean', sandbox: 'auto' } });
  await s.run({ entrant: ({ entrant, add }) => add(`${'abc'[entrant - 1]}.txt`, [-3, -2, 1][entrant - 1]) });
  vi.unstubAllEnvs();
  expect(s.verdicts(1)).toEqual(['merged', 'merged', 'regression']);
  expect(git(s.repo, 'diff', '--name-only', 'HEAD', BRANCH)).toBe('a.txt\nb.txt');
});

test.each([
  ['saved with CRLF', 'sh bench.sh', { 'bench.sh': 'if true; then\r\necho 1\r\nfi\r\n' }, /CRLF|line endings/],
  ['that is not executable', './bench.sh', {}, /chmod|executable/],
])('a script %s is named as the cause', async (_, benchmark, files, cause) => {
  await expect(scenario({ files, benchmark })).rejects.toThrow(cause);
});

test('a push takes the LFS objects along, though pawl runs no hook', async (context) => {
  needs(context, 'git-lfs');
  const [repo, remote, clone] = [makeRepo(SUMS), tempFolder(), tempFolder()];
  git(repo, 'lfs', 'install', '--local', '--skip-repo');
  commit(repo, { '.gitattributes': '*.bin filter=lfs -text\n' });
  git(remote, 'init', '-q', '--bare');
  git(repo, 'remote', 'add', 'origin', `file://${remote}`);
  const s = await scenario({ repo, settings: { workflow: 'lean', number_of_agents: 1, auto_push: true } });
  await s.run({
    entrant({ add, write }) {
      add('a.txt', -3);
      write('table.bin', 'weights');
    },
  });
  git(clone, 'clone', '-q', '-b', BRANCH, `file://${remote}`, '.');
  git(clone, 'lfs', 'install', '--local', '--skip-repo');
  git(clone, 'lfs', 'pull');
  expect(read(clone, 'table.bin')).toBe('weights\n');
});
