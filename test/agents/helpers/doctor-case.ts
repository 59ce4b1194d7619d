import { expect, test } from 'vitest';
import { git, makeRepo } from '../../helpers/git.js';
import { pawl } from '../../helpers/pawl.js';
import { connect, done } from './back-end-cases.js';

/** What an ordinary Node test does, and what a program's own sandbox may refuse. */
const TEST = `const { execSync } = require('child_process');
const fs = require('fs');
fs.writeFileSync(require('os').tmpdir() + '/scratch-' + process.pid, execSync('cat cost.txt'));
const server = require('net').createServer().listen(0, '127.0.0.1', () => server.close());
`;

/** A repository that is set up for the back end. Returns a function that runs pawl in it, and the output of `init`. */
export async function initFor(backEnd, files = {}, ...flags) {
  const cwd = makeRepo({ 'bench.sh': 'cat cost.txt\n', 'cost.txt': '100\n', 'test.js': TEST, ...files });
  const commands = ['--benchmark', 'sh bench.sh', '--guard', 'node test.js', '--direction', 'lower'];
  const init = await pawl(['init', '--goal', 'cheaper', ...commands, '--agent', backEnd.spec, '--yes', ...flags], {
    cwd,
  });
  expect(init.code, init.stderr).toBe(0);
  return { cwd, init, run: (...args) => pawl(args, { cwd }) };
}

/** The check of one `pawl doctor --live`. */
export async function liveCheck(run) {
  const doctor = await run('doctor', '--live', '--yes', '--json');
  return { code: doctor.code, ...doctor.json().checks.find(({ name }) => name === 'live') };
}

export function doctorCase(backEnd) {
  test('passes doctor --live with a guard that starts a process, writes a temporary file and listens on loopback', async () => {
    const moves = [
      backEnd.shell('echo 1 > cost.txt && git checkout -- cost.txt && echo ok > pawl-doctor.txt'),
      backEnd.shell('sh .pawl/guard'),
    ];
    await connect(backEnd, ({ results }) => moves[results.length] ?? done);
    const { cwd, run } = await initFor(backEnd);
    expect(await liveCheck(run)).toMatchObject({
      code: 0,
      status: 'ok',
      message: expect.stringMatching(/model (?!not reported)\S+, cost \$\d.*the guard passed/),
    });
    expect(git(cwd, 'status', '--porcelain')).toBe('');
  });
}
