import { chmodSync, existsSync, realpathSync } from 'node:fs';
import { createServer } from 'node:net';
import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { bubblewrapArguments } from '../../src/measure/sandbox/bubblewrap.js';
import { allowingFirstDownload } from '../../src/measure/sandbox/first-download.js';
import { sandboxed, sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { runProcess, shell } from '../../src/system/process.js';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { needs } from '../helpers/needs.js';
import { project } from './project.js';

const settings = { sandbox: 'required', sandbox_network: false, writable_paths: [] };

/** Prints 1 if it can connect to the port or socket that it is given, else 0. */
const CONNECT = `const to = process.argv[2];
require('net').connect(+to ? { port: +to, host: '127.0.0.1' } : to)
  .on('connect', () => { console.log(1); process.exit(); }).on('error', () => console.log(0));`;

async function listen(...address) {
  const server = createServer((socket) => socket.on('error', () => {}).end());
  await new Promise((resolve) => server.listen(...address, resolve));
  onTestFinished(() => server.close());
  return server.address();
}

afterEach(() => vi.unstubAllEnvs());

describe('in bubblewrap', () => {
  beforeEach(async (context) =>
    needs(context, 'a working bubblewrap', process.platform === 'linux' && !(await sandboxFault())),
  );

  it('a run writes only to its checkout, its own folders and writable_paths', async () => {
    const outside = tempFolder({ data: '9\n' });
    const { top, once } = await project(
      { '.gitignore': 'node_modules/\n' },
      { ...settings, shared_paths: ['node_modules'] },
    );
    writeFiles(top, { 'node_modules/a.js': '', 'node_modules/.cache/old': '' });
    const allowed = 'touch here "$TMPDIR/x" /dev/shm/pawl-test node_modules/.cache/new';
    expect(await once(`${allowed} && cat ${outside}/data > "$PAWL_RESULT_FILE"`)).toMatchObject({ score: 9 });
    expect(['/dev/shm/pawl-test', join(top, 'node_modules/.cache/new')].filter(existsSync)).toEqual([]);
    for (const path of [`${outside}/x`, `${top}/score`, `${top}/.git/x`, 'node_modules/a.js']) {
      expect(await once(`echo 2 > ${path} && echo 1`), path).toMatchObject({ failure: 'logic_error' });
    }
    expect(await once(`echo 2 > ${outside}/new/x && echo 1`, { writable_paths: [`${outside}/new`] })).toMatchObject({
      score: 1,
    });
    expect(read(outside, 'new/x')).toBe('2\n');
  });

  it("only set-up reaches the machine's ports, and nothing its sockets, unless sandbox_network is on", async () => {
    const { port } = await listen(0, '127.0.0.1');
    const socket = await listen(join(tempFolder(), 's'));
    const { once } = await project({ 'connect.cjs': CONNECT }, settings);
    const both = `echo $(node connect.cjs ${port})$(node connect.cjs ${socket})`;
    expect(await once(both)).toMatchObject({ score: 0 });
    expect(await once('cat seen', { setup_command: `${both} > seen` })).toMatchObject({ score: 10 });
    expect(await once(both, { sandbox_network: true })).toMatchObject({ score: 11 });
  });

  it('a tool can make its cache in a shared node_modules that has none yet', async () => {
    const { top, once } = await project(
      { '.gitignore': 'node_modules/\n' },
      { ...settings, shared_paths: ['node_modules'] },
    );
    writeFiles(top, { 'node_modules/vite/index.js': '' });
    expect(await once('mkdir -p node_modules/.cache/nyc node_modules/.vite-temp/x && echo 1')).toMatchObject({
      score: 1,
    });
    expect(existsSync(join(top, 'node_modules/.cache/nyc'))).toBe(false);
  });

  it('a tool that would write in the home folder is given another, unless that is granted', async () => {
    const { once } = await project({}, settings);
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is shell
    const write = 'mkdir -p "${TRITON_CACHE_DIR:-$HOME/.triton/cache}/x" "${SPAWN_WRAP_SHIM_ROOT:-$HOME}/x" && echo 1';
    const inHome = () => existsSync(join(process.env.HOME, '.triton/cache/x'));
    expect([(await once(write)).score, inHome()]).toEqual([1, false]);
    expect([(await once(write, { writable_paths: ['~/.triton'] })).score, inHome()]).toEqual([1, true]);
  });

  it("what a run installs in Maven's repository is seen by that run alone", async (context) => {
    const help = await runProcess({ argv: ['bwrap', '--help'], cwd: '/' });
    needs(context, 'bubblewrap 0.11 or later', help.stdout.includes('--tmp-overlay'));
    const home = tempFolder({ '.m2/repository/lib.jar': '1\n' });
    vi.stubEnv('HOME', home);
    const { once } = await project({}, settings);
    const install = 'cd ~/.m2/repository && old=$(cat lib.jar) && echo $((old + 1)) > lib.jar && cat lib.jar';
    expect([(await once(install)).score, (await once(install)).score]).toEqual([2, 2]);
    expect(read(home, '.m2/repository/lib.jar')).toBe('1\n');
    await once(install, { writable_paths: ['~/.m2'] });
    expect(read(home, '.m2/repository/lib.jar')).toBe('2\n');
  });

  describe('a build that has to download first', () => {
    /** The benchmark needs a module in Go's cache, and gets it only if it reaches a server. */
    async function firstRuns(files, changes = {}) {
      const home = tempFolder();
      vi.stubEnv('HOME', home);
      vi.stubEnv('GOMODCACHE', undefined);
      const { port } = await listen(0, '127.0.0.1');
      const online = `$(node connect.cjs ${port})`;
      const download = `test ${online} = 1 && touch ~/go/pkg/mod/dep`;
      const benchmark_command = `{ test -e ~/go/pkg/mod/dep || { ${download}; }; } && echo 5${online}`;
      const { repo, head, runner, bench } = await project({ 'connect.cjs': CONNECT, ...files }, settings);
      const said = [];
      const allowing = allowingFirstDownload(runner, repo, changes.commits ?? [head], (event) => said.push(event));
      const job = {
        bench: { ...bench, benchmark_command, sandbox: 'auto', ...changes },
        runs: [{ commit: head, command: 'benchmark', seed: 1 }],
      };
      const samples = [...(await allowing.run(job)), ...(await allowing.run(job))];
      return { results: samples.map(({ score, failure }) => score ?? failure), retries: said.length };
    }

    it('gets the network once, and is scored without it', async () => {
      expect(await firstRuns({ 'go.mod': '' })).toEqual({ results: [50, 50], retries: 1 });
    });

    it.each([
      ['with no such build tool', {}, {}, 0],
      ['where the sandbox is required', { 'go.mod': '' }, { sandbox: 'required' }, 0],
      ["on a commit that is not the user's", { 'go.mod': '' }, { commits: [] }, 0],
      ['if it fails with the network too', { 'go.mod': '' }, { benchmark_command: 'exit 3' }, 1],
    ])('stays failed %s', async (_, files, changes, retries) => {
      expect(await firstRuns(files, changes)).toEqual({ results: ['logic_error', 'logic_error'], retries });
    });
  });

  it.each([3, 150])('a temporary folder with %i entries is private, writable and readable', async (entries) => {
    const temp = realpathSync(tempFolder());
    writeFiles(temp, Object.fromEntries(Array.from({ length: entries }, (_, at) => [`${at}/data`, `${at}\n`])));
    writeFiles(temp, { 'jmh.lock': '' });
    await listen(join(temp, 's'));
    const run = async (line, sockets = false) => {
      const reach = { cwd: join(temp, '0'), writable: [join(temp, '0')], readOnly: [], hidden: [join(temp, '2')] };
      const args = bubblewrapArguments({ ...reach, network: false, sockets }, [temp]);
      return (await runProcess({ argv: ['bwrap', ...args, '--', ...shell(line)], cwd: '/' })).stdout.toString();
    };
    expect(await run('echo new > ../new; echo mine > data; echo no > ../1/data; cat ../new ../1/data')).toBe(
      'new\n1\n',
    );
    expect([existsSync(join(temp, 'new')), read(temp, '0/data')]).toEqual([false, 'mine\n']);
    expect(await run('cat ../2/data ../.p*/2/data; test -S ../s || test -S ../.p*/s || echo end')).toBe('end\n');
    expect(await run('test -S ../s && echo socket', true)).toBe('socket\n');
    expect([await run('echo mine > ../jmh.lock; cat ../jmh.lock'), read(temp, 'jmh.lock')]).toEqual(['mine\n', '']);
  });

  it('Cargo is told to stay offline only where there is no network', async () => {
    vi.stubEnv('CARGO_NET_OFFLINE', undefined);
    const { once } = await project({ a: '' }, settings);
    const offline = 'env | grep -x CARGO_NET_OFFLINE=true | wc -l';
    expect(await once(offline)).toMatchObject({ score: 1 });
    expect(await once('cat seen', { setup_command: `${offline} > seen` })).toMatchObject({ score: 0 });
    expect(await once(offline, { sandbox_network: true })).toMatchObject({ score: 0 });
  });

  it('a run can talk to its own server', async () => {
    const serve = `require('net').createServer().listen(8123, '127.0.0.1', () => require('./connect.cjs'))`;
    const { once } = await project({ 'connect.cjs': CONNECT, 'serve.cjs': serve }, settings);
    expect(await once('node serve.cjs 8123')).toMatchObject({ score: 1 });
  });

  it('read-only and hidden paths hold inside a writable folder', async () => {
    const cwd = tempFolder({ kept: 'k', secret: 's', 'folder/secret': 's' });
    const hidden = ['secret', 'folder', 'absent'].map((name) => join(cwd, name));
    const argv = await sandboxed(shell('echo x > kept; cat kept secret folder/*; touch new'), {
      settings,
      writable: [cwd],
      readOnly: [join(cwd, 'kept')],
      hidden,
      cwd,
    });
    expect((await runProcess({ argv, cwd })).stdout.toString()).toBe('k');
    expect(existsSync(join(cwd, 'new'))).toBe(true);
  });
});

describe.runIf(process.platform === 'linux')('with a bubblewrap that does not work', () => {
  function fakeBubblewrap(script) {
    const folder = tempFolder({ bwrap: `#!/bin/sh\n${script}\necho 'bwrap: No permissions' >&2; exit 1\n` });
    chmodSync(join(folder, 'bwrap'), 0o755);
    vi.stubEnv('PATH', folder + delimiter + process.env.PATH);
  }

  it('auto warns once and goes on, and required refuses', async () => {
    fakeBubblewrap('');
    const { once, events } = await project({}, { sandbox: 'auto' });
    expect([await once('echo 1'), await once('echo 2')]).toMatchObject([{ score: 1 }, { score: 2 }]);
    expect(events).toEqual([{ type: 'warning', message: expect.stringContaining('No permissions') }]);
    await expect(once('echo 1', settings)).rejects.toThrow(/"required".*No permissions/);
  });

  it('a later failure to start does not count as a pass_fail score', async () => {
    fakeBubblewrap('case "$*" in *" -c :") exit 0;; esac');
    const { once } = await project({}, { ...settings, benchmark_format: 'pass_fail' });
    expect(await once('true')).toMatchObject({ failure: 'infrastructure' });
  });
});
