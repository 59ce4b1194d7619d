import { execFileSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { basename, dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { openPool, poolFolder } from '../../src/git/pool/pool.js';
import { venvCopyOf } from '../../src/git/pool/worktree.js';
import { findRepo } from '../../src/git/repo.js';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';

const FILES = {
  'a.txt': 'a\n',
  'src/b.txt': 'b\n',
  'src/résumé 中.txt': 'c\n',
  '.gitignore': '*.log\nnode_modules/\nbuild/\n',
};
const sh = (cwd, script) => execFileSync('sh', ['-ec', script], { cwd, encoding: 'utf8', stdio: 'pipe' });
/** Every path below a folder. Links are not followed. */
const pathsIn = (folder) =>
  readdirSync(folder, { withFileTypes: true }).flatMap((entry) => [
    entry.name,
    ...(entry.isDirectory() ? pathsIn(join(folder, entry.name)).map((path) => `${entry.name}/${path}`) : []),
  ]);
const contents = (folder) => pathsIn(folder).filter((path) => !/^\.git(\/|$)/.test(path));

async function open(top = makeRepo(FILES), repo = undefined) {
  repo ??= (await findRepo(top)).repo;
  const folder = poolFolder(repo, 'test');
  const pool = openPool(repo, folder);
  const slot = pool.slot('one');
  const head = git(top, 'rev-parse', 'HEAD');
  /** The snapshot's differences from the base, as a later process finds them. */
  const changes = async () => {
    const tree = await openPool(repo, folder).slot('one').snapshot();
    const listed = git(top, '-c', 'core.quotePath=false', 'diff-tree', '-r', '--name-status', head, tree);
    return listed.replaceAll('\t', ' ').split('\n').filter(Boolean);
  };
  return { top, repo, folder, pool, slot, head, changes, own: join(slot.path, '.git') };
}

describe('whatever an agent does with git', () => {
  const as = 'git -c user.name=A -c user.email=a@example.invalid';
  it.each([
    [
      'flags',
      'git update-index --skip-worktree a.txt; git update-index --assume-unchanged src/b.txt; echo x | tee a.txt src/b.txt',
      ['M a.txt', 'M src/b.txt'],
    ],
    ['a commit', `echo x > new; git add new; ${as} commit -qm x; git checkout -q --detach`, ['A new']],
    [
      'a half-done merge',
      `echo x > a.txt; ${as} commit -qam x; git checkout -q HEAD~; echo y > a.txt; ${as} commit -qam y; ${as} merge work || true`,
      ['M a.txt'],
    ],
    ['a new .git', 'rm -rf .git; git init -q; git init -q src; git init -q lib; echo x > lib/c', ['A lib/c']],
    ['the same size and date', 'cp -p a.txt old.log; echo x > a.txt; touch -r old.log a.txt; mkfifo pipe', ['M a.txt']],
    [
      'a file made a folder',
      'rm a.txt; mkdir a.txt; echo x > a.txt/in; chmod +x src/b.txt',
      ['D a.txt', 'A a.txt/in', 'M src/b.txt'],
    ],
    ['a folder made a link', 'mv src build; ln -s build src', ['A src', 'D src/b.txt', 'D src/résumé 中.txt']],
  ])('%s: the snapshot sees it and a reset undoes it', async (_, script, expected) => {
    const { top, slot, head, changes, own } = await open();
    await slot.reset(head, { branch: 'work' });
    sh(slot.path, script);
    expect((await changes()).sort()).toEqual(expected.sort());
    await slot.reset(head, { branch: 'next' });
    expect(contents(slot.path)).toEqual(contents(top));
    expect(read(slot.path, 'a.txt') + read(slot.path, 'src/b.txt')).toBe('a\nb\n');
    expect(git(slot.path, 'status', '--porcelain', '--branch')).toBe('## next');
    expect(git(slot.path, 'ls-files', '-v')).not.toMatch(/^[^H]/m);
    expect(existsSync(join(own, 'MERGE_HEAD'))).toBe(false);
  });
});

it('leaves hidden files out, without calling them deleted', async () => {
  const { top, slot, head, changes } = await open();
  const hidden = (path) => path.startsWith('src/');
  await slot.reset(commit(top, { 'src/b.txt': 'other\n' }), { hidden });
  await slot.reset(head, { hidden });
  expect(readdirSync(slot.path).sort()).toEqual(['.git', '.gitignore', 'a.txt']);
  expect(git(slot.path, 'status', '--porcelain')).toBe('');
  expect(await changes()).toEqual([]);
  writeFiles(slot.path, { 'src/b.txt': 'guess' });
  expect(await changes()).toEqual(['M src/b.txt']);
  await slot.reset(head);
  expect(read(slot.path, 'src/b.txt') + read(slot.path, 'src/résumé 中.txt')).toBe('b\nc\n');
});

it('links shared paths and keeps caches, and records neither', async () => {
  const { top, slot, head, changes } = await open();
  writeFiles(top, { 'node_modules/m.js': 'm' });
  const options = { sharedPaths: ['node_modules'], cachePaths: ['out/cache/'] };
  await slot.reset(head, options);
  writeFiles(slot.path, { 'out/cache/x': 'warm', 'out/other': '' });
  expect(await changes()).toEqual(['A out/other']);
  await slot.reset(head, options);
  expect(read(slot.path, 'node_modules/m.js') + read(slot.path, 'out/cache/x')).toBe('mwarm');
  expect(readdirSync(join(slot.path, 'out'))).toEqual(['cache']);
  await expect(slot.reset(head, { sharedPaths: ['../x'] })).rejects.toThrow('inside the repository');
});

it("gives a worktree the user's history, branches and tags, and no way back", async () => {
  const top = makeRepo(FILES);
  sh(
    top,
    `git tag v1; git remote add origin ${tempFolder()}; git config core.autocrlf input; git config 'filter.a "b.clean' 'tr "a" b'`,
  );
  const { slot, head } = await open(top);
  await slot.reset(head, { branch: 'work' });
  expect(sh(slot.path, 'git describe --tags; git remote; git rev-parse trunk; git config core.autocrlf')).toBe(
    `v1\n${head}\ninput\n`,
  );
  expect(git(slot.path, 'config', 'filter.a "b.clean')).toBe('tr "a" b');
  sh(
    slot.path,
    'echo x > a.txt; git stash -q; git stash pop -q; git commit -qam Mine; git gc -q --prune=now; git fsck',
  );
  expect(sh(slot.path, 'git rev-list --count HEAD; git diff --name-only trunk')).toBe('2\na.txt\n');
});

describe('a copy of a shared path', () => {
  const options = { sharedPaths: ['node_modules', '.env'], maxCopyBytes: 2 ** 20 };
  const installed = { 'node_modules/m/index.js': 'm', 'node_modules/n.js': 'n', '.env': 'KEY=1' };

  /** A new copy is always compared in full. This makes it count as old, so that the quick search must notice a change. */
  function trustRecentTimes({ checkout }) {
    sh(dirname(checkout.index), 'sleep 0.02; touch copied-*; sleep 0.02');
  }

  it.each([
    'rm -r node_modules .env',
    'rm node_modules/m/index.js',
    'echo x > node_modules/n.js; echo KEY= > .env; mkdir node_modules/new; chmod 0 node_modules/m',
    'cp -p node_modules/n.js old.log; sleep 0.02; printf x > node_modules/n.js; touch -r old.log node_modules/n.js',
    'rm -r node_modules; ln -s "$TOP/node_modules" node_modules; rm .env; mkdir .env',
    'rm -r node_modules/m; ln -s "$TOP/src" node_modules/m; ln -f "$TOP/a.txt" node_modules/n.js',
  ])('is sound again after: %s', async (script) => {
    const { top, slot, head, changes } = await open();
    writeFiles(top, installed);
    await slot.reset(head, options);
    trustRecentTimes(slot);
    sh(slot.path, `TOP='${top}'; ${script}`);
    expect(await changes()).toEqual([]);
    await slot.reset(head, options);
    for (const folder of [top, slot.path])
      for (const [path, text] of Object.entries({ ...installed, ...FILES })) expect(read(folder, path)).toBe(text);
    expect(contents(slot.path)).toEqual(contents(top));
    expect(git(slot.path, 'status', '--porcelain')).toBe('');
  });

  it("is made once, follows the user's changes, and is a link when too large", async () => {
    const { top, slot, head } = await open();
    writeFiles(top, installed);
    const changeTime = () => lstatSync(join(slot.path, 'node_modules/m/index.js')).ctimeMs;
    await slot.reset(head, options);
    const first = changeTime();
    trustRecentTimes(slot);
    writeFiles(top, { 'node_modules/n.js': 'newer' });
    await slot.reset(head, options);
    expect([changeTime(), read(slot.path, 'node_modules/n.js')]).toEqual([first, 'newer']);
    await slot.reset(head, { ...options, maxCopyBytes: 5000 });
    expect(['node_modules', '.env'].map((path) => lstatSync(join(slot.path, path)).isSymbolicLink())).toEqual([
      true,
      false,
    ]);
  });

  it("has no link or virtual environment's script that leads to the user's files", async () => {
    const { top, slot, head } = await open();
    const outside = tempFolder({ 'lib.js': 'outside' });
    writeFiles(top, { ...installed, 'build/pyvenv.cfg': '', 'build/bin/pip': `#!${top}/build/bin/python\n` });
    sh(
      top,
      `cd node_modules; ln -s ${top}/src own; ln -s ../src near; ln -s ${top}/node_modules/n.js n; ln -s ../../${basename(outside)} far`,
    );
    await slot.reset(head, { ...options, sharedPaths: ['node_modules', 'build'] });
    const targets = ['own', 'near', 'n', 'far'].map((name) => realpathSync(join(slot.path, 'node_modules', name)));
    expect(targets).toEqual([...['src', 'src', 'node_modules/n.js'].map((path) => join(slot.path, path)), outside]);
    expect(read(slot.path, 'build/bin/pip')).toBe(`#!${slot.path}/build/bin/python\n`);
  });

  it("of a virtual environment elsewhere imports the worktree, and lists none of the user's files as its own", async () => {
    const { top, slot, head } = await open();
    const [venv, site] = [tempFolder(), 'lib/python3/site-packages'];
    writeFiles(top, { 'node_modules/n.js': '' });
    const files = (checkout, env) => ({
      [`${site}/a.pth`]: `${checkout}\n${checkout}/src\n${top}/node_modules\n${top}-other/src\n`,
      [`${site}/__editable___b_finder.py`]: `MAPPING = {'b': '${checkout}/src'}\n`,
      [`${site}/a.dist-info/RECORD`]: `${env}/${site}/a.pth,sha256=x,1\n`,
    });
    writeFiles(venv, { 'pyvenv.cfg': '', ...files(top, venv) });
    await slot.reset(head, { outsideVenv: venv, maxCopyBytes: 2 ** 20 });
    const copy = venvCopyOf(dirname(slot.checkout.index));
    for (const [path, text] of Object.entries(files(slot.path, copy))) expect(read(copy, path)).toBe(text);
    await slot.reset(head, { outsideVenv: venv, maxCopyBytes: 1 });
    expect(existsSync(copy)).toBe(false);
  });
});

it('finds what is new in folders that were clean when it last read them', async () => {
  const { top, slot, head } = await open(makeRepo({ ...FILES, 'src/deep/d.txt': '' }));
  const later = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  onTestFinished(() => later.mockRestore());
  for (const _ of [1, 2]) await slot.reset(head);
  sh(slot.path, 'touch -r src/deep time.log; touch src/deep/stray.log; touch -r time.log src/deep');
  git(top, 'rm', '-q', 'src/b.txt');
  await slot.reset(commit(top));
  expect(contents(slot.path)).toEqual(contents(top));
});

it('never follows a link to an outside folder', async () => {
  const outside = tempFolder({ 'b.txt': 'precious' });
  const { top, pool, slot, head } = await open();
  const plant = () => sh(slot.path, `rm -r src; ln -s ${outside} src; ln -s ${outside} link`);
  await slot.reset(head);
  plant();
  const linked = git(top, 'commit-tree', '-m', 'Links', await slot.snapshot());
  writeFiles(top, { 'src/node_modules/m': '' });
  await slot.reset(linked, { sharedPaths: ['src/node_modules'] });
  await slot.reset(head, { hidden: (path) => path === 'src/b.txt' });
  rmSync(slot.path, { recursive: true });
  symlinkSync(outside, slot.path);
  await slot.reset(head);
  plant();
  await pool.remove();
  expect([readdirSync(outside), read(outside, 'b.txt')]).toEqual([['b.txt'], 'precious']);
});

it('recovers a slot that is deleted, half made, locked or damaged', async () => {
  const { top, slot, head, own } = await open();
  const { index } = slot.checkout;
  expect(slot.exists()).toBe(false);
  await expect(slot.snapshot()).rejects.toThrow('was deleted');
  for (const damage of [
    `rm -r ${slot.path}`,
    `rm -r ${own}`,
    `rm ${index}`,
    `touch ${index}.lock ${own}/HEAD.lock ${own}/index.lock ${own}/refs/heads/work.lock`,
    `echo junk > ${index}`,
    `echo junk > ${own}/HEAD`,
    'mkdir -p ro/in; touch ro/in/x; chmod 0 ro/in; chmod 555 ro src',
  ]) {
    await slot.reset(head, { branch: 'work' });
    sh(slot.path, damage);
    await slot.reset(head, { branch: 'work' });
    expect(contents(slot.path), damage).toEqual(contents(top));
    expect(git(slot.path, 'status', '--porcelain', '--branch'), damage).toBe('## work');
  }
  expect(git(top, 'branch', '--list', 'work')).toBe('');
});

it("makes slots in parallel, and removes them, without touching what is the user's", async () => {
  const { top, pool, folder, head } = await open();
  const stale = join(tempFolder(), 'one');
  git(top, 'worktree', 'add', '-q', '--detach', stale);
  rmSync(stale, { recursive: true });
  writeFiles(top, { 'a.txt': 'stashed' });
  git(top, 'stash');
  sh(top, 'echo staged > a.txt; git add a.txt; echo unstaged > a.txt; echo new > new');
  sh(
    top,
    'for h in post-checkout reference-transaction; do echo "exit 1" > .git/hooks/$h; chmod +x .git/hooks/$h; done',
  );
  const everything = () =>
    pathsIn(top).flatMap((path) =>
      lstatSync(join(top, path)).isFile() ? [[path, readFileSync(join(top, path), 'latin1')]] : [],
    );
  const before = everything();
  await Promise.all(['one', 'two', 'three', 'four'].map((name) => pool.slot(name).reset(head)));
  expect(everything()).toEqual(before);
  const removed = await pool.remove();
  expect([removed.worktrees, removed.bytes > 0, existsSync(folder)]).toEqual([4, true, false]);
  expect(everything()).toEqual(before);
});

describe('unusual repositories', () => {
  const clone = (...flags) => {
    const origin = makeRepo(FILES);
    commit(origin);
    const top = tempFolder();
    git(top, 'clone', '-q', ...flags, `file://${origin}`, '.');
    return top;
  };
  const configured = (...settings) => {
    const top = makeRepo(FILES);
    for (const setting of settings) git(top, 'config', ...setting.split('='));
    return top;
  };

  it.each([
    ['shallow', () => open(clone('--depth=1'))],
    ['sparse', () => open(clone('--sparse'))],
    ['bare', (top = clone('--bare')) => open(top, { top, commonDir: top })],
    ['autocrlf', () => open(configured('core.autocrlf=true', 'core.safecrlf=true'))],
    [
      'tuned for speed',
      () => open(configured('core.ignoreStat=true', 'core.splitIndex=true', 'feature.manyFiles=true')),
    ],
    [
      'a linked worktree',
      (top = join(tempFolder(), 'linked')) => {
        git(makeRepo(FILES), 'worktree', 'add', '-q', top);
        return open(top);
      },
    ],
  ])('%s', async (_, make) => {
    const { slot, head, changes } = await make();
    await slot.reset(head, { branch: 'work' });
    expect(read(slot.path, 'src/résumé 中.txt').trim()).toBe('c');
    writeFiles(slot.path, { 'src/b.txt': 'changed\n', 'a.txt': read(slot.path, 'a.txt') });
    expect(await changes()).toEqual(['M src/b.txt']);
    expect(git(slot.path, 'diff', '--name-only', '--no-ext-diff', '--', 'src')).toBe('src/b.txt');
    await slot.reset(head);
    expect(read(slot.path, 'src/b.txt').trim()).toBe('b');
  });

  it.runIf(process.platform === 'linux')('names that are not UTF-8', async () => {
    const top = makeRepo(FILES);
    const odd = (folder, name) => Buffer.from(`${folder}/${name}`, 'latin1');
    writeFileSync(odd(top, 'caf\xe9'), 'old');
    commit(top);
    const { slot, head, changes } = await open(top);
    await slot.reset(head);
    for (const name of ['caf\xe9', 'new\xff']) writeFileSync(odd(slot.path, name), 'changed');
    expect(await changes()).toHaveLength(2);
    await slot.reset(head);
    expect([readFileSync(odd(slot.path, 'caf\xe9'), 'utf8'), existsSync(odd(slot.path, 'new\xff'))]).toEqual([
      'old',
      false,
    ]);
  });

  it('submodules come from the local copies, and their origins are not needed', async () => {
    const [inner, outer, top] = [makeRepo({ deep: 'd' }), makeRepo({ lib: 'l' }), makeRepo(FILES)];
    const submodule = (cwd, ...args) => git(cwd, '-c', 'protocol.file.allow=always', 'submodule', '-q', ...args);
    const bare = git(top, 'rev-parse', 'HEAD');
    submodule(outer, 'add', inner, 'inner');
    commit(outer);
    submodule(top, 'add', outer, 'vendor/outer');
    submodule(top, 'update', '--init', '--recursive');
    commit(top);
    for (const origin of [inner, outer]) rmSync(origin, { recursive: true });
    const { slot, head, changes } = await open(top);
    const filled = () => read(slot.path, 'vendor/outer/lib') + read(slot.path, 'vendor/outer/inner/deep');
    await slot.reset(head);
    expect([filled(), git(slot.path, 'status', '--porcelain')]).toEqual(['ld', '']);
    submodule(slot.path, 'update', '--init');
    writeFiles(slot.path, { 'vendor/outer/lib': 'x', 'vendor/outer/junk': '' });
    expect(await changes()).toEqual([]);
    expect(git(top, 'status', '--porcelain')).toBe('');
    submodule(top, 'deinit', '--force', '--all');
    await slot.reset(head);
    expect([filled(), existsSync(join(slot.path, 'vendor/outer/junk'))]).toEqual(['ld', false]);
    await slot.reset(bare);
    expect(existsSync(join(slot.path, 'vendor'))).toBe(false);
  });

  it('LFS files come from the local store, and one that is not there stays a pointer', async (context) => {
    needs(context, 'git-lfs');
    const top = makeRepo(FILES);
    git(top, 'lfs', 'install', '--local', '--skip-repo');
    mkdirSync(join(top, 'no-remote'));
    git(top, 'remote', 'add', 'origin', `file://${top}/no-remote`);
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 5\n`;
    commit(top, { '.gitattributes': '*.bin filter=lfs -text\n', 'here.bin': 'weights', 'absent.bin': pointer });
    rmSync(join(top, '.git/hooks'), { recursive: true });
    const { slot, head, changes } = await open(top);
    await slot.reset(head);
    expect([read(slot.path, 'here.bin'), read(slot.path, 'absent.bin')]).toEqual(['weights', pointer]);
    writeFiles(slot.path, { 'here.bin': 'weights', 'new.bin': 'more' });
    expect(await changes()).toEqual(['A new.bin']);
    expect(git(top, 'show', `${await slot.snapshot()}:new.bin`)).toContain('oid sha256:');
    expect(existsSync(join(top, '.git/hooks'))).toBe(false);
  });

  it('no LFS server is asked for a file that is not there', async (context) => {
    needs(context, 'git-lfs');
    const answer = vi.fn((_, response) => response.writeHead(404).end());
    const server = createServer(answer);
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    onTestFinished(() => void server.close());
    const url = `http://127.0.0.1:${server.address().port}/repo`;
    const top = makeRepo(FILES);
    git(top, 'lfs', 'install', '--local', '--skip-repo');
    git(top, 'remote', 'add', 'origin', url);
    git(top, 'config', 'remote.origin.lfsurl', url);
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'a'.repeat(64)}\nsize 5\n`;
    commit(top, { '.gitattributes': '*.bin filter=lfs\n', '.lfsconfig': `[lfs]\nurl = ${url}\n`, 'a.bin': pointer });
    const { slot, head } = await open(top);
    await slot.reset(head);
    expect([read(slot.path, 'a.bin'), answer.mock.calls.length]).toEqual([pointer, 0]);
  });
});
