import { spawnSync } from 'node:child_process';
import { chmodSync, existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { improveSkill, initRepo, rollback, runRepo } from '../../src/index.js';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { packagePath } from '../../src/system/folders.js';
import { findProgram, runProcess } from '../../src/system/process.js';
import { read, tempFolder } from '../helpers/files.js';
import { commit, makeRepo } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { PAWL, pawl, startPawl, until } from '../helpers/pawl.js';
import { isAlive } from '../helpers/processes.js';

/** A folder with a script that stands in for a program, and the PATH that has it first. */
function standIn(name, script) {
  const folder = tempFolder({ [name]: `#!/bin/sh\n${script}\n` });
  chmodSync(join(folder, name), 0o755);
  return { folder, PATH: folder + delimiter + process.env.PATH };
}

const posingAs = (platform) => [
  '--import',
  `data:text/javascript,Object.defineProperty(process, 'platform', { value: '${platform}' })`,
];

function twoCommits() {
  const repo = makeRepo({ score: '7\n' });
  commit(repo, { score: '6\n' });
  return repo;
}

describe.runIf(process.platform === 'linux')('staying awake', () => {
  /** Like the real ones, it runs its last argument. */
  const holding = (help) => `[ "$1" = --help ] && { echo '${help}'; exit; }
echo "$$ $*" > "$(dirname "$0")/held"
for last; do :; done; exec "$last"`;
  const held = (folder) => until(() => existsSync(join(folder, 'held')) && read(folder, 'held').match(/(\d+) (.*)\n/));
  const compare = (benchmark) => ['compare', 'HEAD~', 'HEAD', '--benchmark', benchmark, '--direction', 'lower'];

  it.each([
    ['an old systemd', '--what=WHAT', /^--what=sleep .* cat$/],
    ['a systemd that can ask for a password', '  --no-ask-password  Do not ask', /^--no-ask-password --what=sleep /],
  ])('lasts until pawl is killed, with %s', async (_name, help, expected) => {
    const { folder, PATH } = standIn('systemd-inhibit', holding(help));
    const [started, release] = [join(folder, 'started'), join(folder, 'release')];
    // This benchmark outlives pawl, and must not keep the machine awake.
    const benchmark = `touch ${started}; while [ -d ${folder} ] && [ ! -e ${release} ]; do sleep 0.1; done`;
    onTestFinished(() => spawnSync('touch', [release]));
    const env = { PATH, PAWL_ALLOW_SLEEP: '' };
    const { child } = startPawl([...compare(benchmark), '--set', 'sandbox=off'], { cwd: twoCommits(), env });
    onTestFinished(() => child.kill('SIGKILL'));
    const [, pid, args] = await held(folder);
    await until(() => existsSync(started));
    expect([isAlive(pid), args]).toEqual([true, expect.stringMatching(expected)]);
    child.kill('SIGKILL');
    await until(() => !isAlive(pid));
  });

  it('uses caffeinate on macOS, and ends with the command', async () => {
    const { folder, PATH } = standIn('caffeinate', holding(''));
    await pawl(['run'], { env: { PATH, PAWL_ALLOW_SLEEP: '' }, nodeArgs: posingAs('darwin') });
    const [, pid, args] = await held(folder);
    expect(args).toBe('-i cat');
    await until(() => !isAlive(pid));
  });

  it('is asked for by the long commands alone, unless the user allows sleep', async () => {
    const { folder, PATH } = standIn('systemd-inhibit', '[ "$1" = --help ] || echo "$ASKER" >> "$(dirname "$0")/log"');
    const start = (line, PAWL_ALLOW_SLEEP = '') =>
      pawl(line.split(' '), { env: { PATH, ASKER: line, PAWL_ALLOW_SLEEP } });
    await Promise.all([start('status'), start('skill check x'), start('run --yes', '1')]);
    const long = ['finish', 'run', 'skill evaluate --skill-path x', 'skill improve x', 'worker --queue x'];
    await Promise.all(long.map((line) => start(line)));
    const log = () => (existsSync(join(folder, 'log')) ? read(folder, 'log').trim().split('\n').sort() : []);
    await expect.poll(log, { timeout: 30_000 }).toEqual(long);
  });

  it.each([
    ['refuses', 'echo no; echo Failed to connect to bus >&2; exit 1'],
    ['hangs', 'while [ -e "$0" ]; do sleep 0.2; done'],
  ])('changes nothing when the system %s', async (_name, script) => {
    const env = { PATH: standIn('systemd-inhibit', script).PATH, PAWL_ALLOW_SLEEP: '' };
    const { code, stdout, stderr } = await pawl(compare('cat score'), { cwd: twoCommits(), env });
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^A .*B is better/s)]);
    expect(stderr).not.toMatch(/bus|inhibit/);
  });
});

describe.runIf(process.platform === 'linux')('where bubblewrap cannot start', () => {
  const refusing = () =>
    standIn('bwrap', "echo 'bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted' >&2; exit 1");

  it.for([
    ['1', /AppArmor restricts.*profile bwrap ".*\/bwrap" flags=\(unconfined\) \{ userns, \}.*apparmor_parser -r/],
    ['0', /It needs user namespaces/],
  ])('init warns once, with the remedy for an AppArmor restriction of %s', async ([restricted, remedy], context) => {
    needs(context, 'a working bubblewrap', !(await sandboxFault()));
    // The real bubblewrap gives pawl a machine with this setting.
    const kernel = tempFolder({ apparmor_restrict_unprivileged_userns: `${restricted}\n` });
    const machine = [findProgram('bwrap'), '--dev-bind', '/', '/', '--ro-bind', kernel, '/proc/sys/kernel'];
    const init = [
      'init',
      '--goal',
      'Less',
      '--benchmark',
      'cat score',
      '--direction',
      'lower',
      '--agent',
      'command:true',
    ];
    const { code, stderr } = await runProcess({
      argv: [...machine, process.execPath, PAWL, ...init, '--set', 'sealed_files=[]', '--yes'],
      cwd: twoCommits(),
      env: { ...process.env, PATH: refusing().PATH },
    });
    expect(code, stderr.toString()).toBe(0);
    expect(stderr.toString().match(/.*RTM_NEWADDR.*/g)).toEqual([expect.stringMatching(remedy)]);
  });

  it('the demo warns once, catches the wrong edit and tunes', { timeout: 400_000 }, async () => {
    const { code, stdout, stderr } = await pawl(['demo'], { env: { PATH: refusing().PATH } });
    expect([code, stderr.match(/RTM_NEWADDR/g)], stderr).toEqual([0, ['RTM_NEWADDR']]);
    expect(stdout).toMatch(/^No model runs.*written beforehand.*the same as the original's.*PROVEN/s);
    expect(stdout).toMatch(
      /PROVEN.*Tests +passed.*differs from the original's.*CAUGHT.*1971 → 1\d+ bytes in 3 rounds/s,
    );
  });
});

describe('on Windows', () => {
  const node = (...args) => spawnSync(process.execPath, [...posingAs('win32'), ...args], { encoding: 'utf8' });

  it('the command and the npm scripts refuse alike, and name WSL', () => {
    const refusal = { status: 1, stdout: '', stderr: node(PAWL, '--version').stderr };
    expect(refusal.stderr).toMatch(/^pawl: Windows is not supported\. Use WSL 2/);
    expect(node(PAWL, 'demo')).toMatchObject(refusal);
    expect(node(packagePath('scripts/install.mjs'))).toMatchObject(refusal);
  });

  it('each function of the library refuses', async () => {
    const real = Object.getOwnPropertyDescriptor(process, 'platform');
    Object.defineProperty(process, 'platform', { value: 'win32' });
    const calls = [initRepo, runRepo, improveSkill, rollback].map((call) => call({ repo: 'nowhere' }));
    Object.defineProperty(process, 'platform', real);
    await Promise.all(calls.map((call) => expect(call).rejects.toThrow('Use WSL 2')));
  });
});
