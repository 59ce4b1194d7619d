// A scratch repository whose score is a sum, with the tests' shell agent, for driving the built command.
import { type ChildProcessByStdio, execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { shellQuote } from '../../src/system/text.js';

const PAWL = resolve('dist/pawl.cjs');
export const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-bench-')));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

/** A minimal environment, because variables such as NODE_EXTRA_CA_CERTS slow every start of Node. */
const env = { PATH: process.env.PATH, HOME: scratch, GIT_CONFIG_NOSYSTEM: '1' };

export function git(cwd: string, ...args: string[]): string {
  const config = ['user.name=Bench', 'user.email=bench@example.invalid', 'gc.auto=0'].flatMap((one) => ['-c', one]);
  return execFileSync('git', [...config, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' }).trim();
}

export function startPawl(
  cwd: string,
  args: string[],
  more: NodeJS.ProcessEnv = {},
): ChildProcessByStdio<null, Readable, Readable> {
  return spawn(process.execPath, [PAWL, ...args], { cwd, env: { ...env, ...more }, stdio: ['ignore', 'pipe', 'pipe'] });
}

export function makeFolder(files: Record<string, string>): string {
  const top = mkdtempSync(join(scratch, 'case-'));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), text);
  }
  return top;
}

/** In each round two entrants win and one loses. The agent lists its finished calls in `log`. */
export function makeTopic(settings: object, files: Record<string, string> = {}): { top: string; log: string } {
  const top = makeFolder({
    ...Object.fromEntries(['a.txt', 'b.txt', 'c.txt'].map((name) => [name, '10000\n'])),
    'bench.sh': 'read a <a.txt && read b <b.txt && read c <c.txt && echo $((a + b + c))\n',
    'guard.sh': 'test -s a.txt\n',
    ...files,
  });
  git(top, 'init', '-q');
  git(top, 'add', '-A');
  git(top, 'commit', '-qm', 'Start');
  const log = `${top}.calls`;
  const all = { plateau_threshold: 0, max_cost_usd: 1000, max_agent_calls: 100_000, ...settings };
  const flags = [
    ...['--goal', 'Sum', '--benchmark', 'sh bench.sh', '--guard', 'sh guard.sh', '--direction', 'lower'],
    ...['--agent', `command:sh ${shellQuote(resolve('test/helpers/sums-agent.sh'))} ${shellQuote(log)}`],
    ...Object.entries(all).flatMap(([key, value]) => ['--set', `${key}=${JSON.stringify(value)}`]),
  ];
  execFileSync(process.execPath, [PAWL, 'init', '--yes', ...flags], { cwd: top, env, stdio: 'pipe' });
  return { top, log };
}
