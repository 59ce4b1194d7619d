import { execFileSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { readSettings } from '../../src/repo/config/settings.js';
import { agentIsolation } from '../../src/repo/run/agent-isolation.js';
import { findTopic } from '../../src/repo/state/topic.js';
import { AUDIT_SLOTS, topicPoolFolder } from '../../src/repo/worktrees.js';
import { tempFolder, writeFiles } from '../helpers/files.js';
import { needs } from '../helpers/needs.js';
import { busyRepo, shellTopic } from '../helpers/shell-agent.js';

afterEach(() => vi.unstubAllEnvs());

test.for([
  ['is copied, with no sandbox', 'off', {}, 'installed'],
  ['is read-only if it is too large to copy', 'on', { max_copy_mb: 0 }, 'Read-only file system'],
])('an activated environment outside the checkout %s', async ([, sandbox, settings, expected], context) => {
  const venv = tempFolder({ 'pyvenv.cfg': '' });
  vi.stubEnv('VIRTUAL_ENV', venv);
  const topic = await shellTopic(context, sandbox, { user: busyRepo({ 'pyproject.toml': '' }), settings });
  const [printed] = await topic.play('cd "$VIRTUAL_ENV" && ls pyvenv.cfg && touch package && echo installed');
  expect(printed).toContain(expected);
  expect(readdirSync(venv)).toEqual(['pyvenv.cfg']);
});

test('the auditor imports the code of whichever worktree it runs Python in', async (context) => {
  needs(context, 'python3');
  const { user } = await shellTopic(context, 'off', { settings: { python_path: ['src'] } });
  const topic = await findTopic({ repo: user.repo }, () => {});
  const { settings } = readSettings(topic.paths.settings_path);
  const [after, before] = Object.values(AUDIT_SLOTS).map((slot) =>
    writeFiles(join(topicPoolFolder(topic, settings), slot), { 'src/which.py': `print('${slot}')\n`, 'tests/a': '' }),
  );
  const env = { ...process.env, ...(await agentIsolation(topic, settings))(after).env };
  const imported = (cwd) => execFileSync('python3', ['-c', 'import which'], { cwd, env, encoding: 'utf8' }).trim();
  expect([after, join(after, 'tests'), before].map(imported)).toEqual(['audit', 'audit', 'audit-before']);
});
