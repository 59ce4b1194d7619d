import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { dirname, join, resolve } from 'node:path';

const VERSIONS = {
  '@anthropic-ai/claude-code': '2.1.358',
  '@google/gemini-cli': '0.72.0',
  '@openai/codex': '0.177.3',
  'opencode-ai': '1.19.5',
};
const FOLDER = resolve('.cache/agents');

function install() {
  // Claude Code and OpenCode put their binary in place by an install script. Gemini needs neither add-on.
  const allowScripts = {
    '@anthropic-ai/claude-code': true,
    'opencode-ai': true,
    '@github/keytar': false,
    'node-pty': false,
  };
  const manifest = JSON.stringify({ private: true, dependencies: VERSIONS, allowScripts });
  const stamp = join(FOLDER, 'installed.json');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === manifest) return;
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, 'package.json'), manifest);
  execFileSync('npm', ['install', '--prefix', FOLDER, '--no-audit', '--no-fund'], { stdio: 'inherit' });
  writeFileSync(stamp, manifest);
}

/**
 * Installs the programs, then starts this same test run again with an empty environment, in a network namespace that
 * has only loopback. Nothing that the programs do can then reach a real provider.
 */
export default function isolate() {
  if (process.env.PAWL_TEST_ISOLATED) {
    const interfaces = Object.keys(networkInterfaces()).join();
    if (interfaces !== 'lo') throw new Error(`Only loopback may be up, and these are: ${interfaces}.`);
    return;
  }
  if (process.platform !== 'linux') throw new Error('These tests need Linux, for its network namespaces.');
  install();
  const programs = join(FOLDER, 'node_modules/.bin');
  for (const name of ['claude', 'codex', 'gemini', 'opencode']) {
    if (!existsSync(join(programs, name)))
      throw new Error(`${name} is not in ${programs}. Delete ${FOLDER} and retry.`);
  }
  const PATH = [programs, dirname(process.execPath), '/usr/sbin:/usr/bin:/sbin:/bin'].join(':');
  const namespace = process.getuid() === 0 ? ['--net'] : ['--net', '--map-root-user'];
  const again = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...process.argv];
  const { status, error } = spawnSync('unshare', [...namespace, ...again], {
    env: { PATH, CI: 'true', NO_COLOR: '1', PAWL_TEST_ISOLATED: '1' },
    stdio: 'inherit',
  });
  if (error) throw error;
  process.exit(status ?? 1);
}
