import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/folders.js';
import { runProcess } from '../../src/system/process.js';
import { KEY, startModel } from '../agents/helpers/model-server.js';
import { readJson, tempFolder } from '../helpers/files.js';

/** What a clone has, without what is installed or built in this one. */
function freshCopy() {
  const copy = tempFolder();
  const made = ['node_modules', 'dist', '.cache', '.git'].map((name) => packagePath(name));
  cpSync(packagePath('.'), copy, { recursive: true, filter: (path) => !made.includes(path) });
  return copy;
}

test('Claude Code installs the repository as a plugin, whose skill leads to the source of the command', async () => {
  const model = await startModel(({ results }) =>
    results.length > 0 ? { prose: 'Read.' } : { tool: 'Skill', input: { skill: 'pawl:pawl' } },
  );
  const env = {
    ...process.env,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const claude = async (...args) => {
    const { code, stdout, stderr } = await runProcess({ argv: ['claude', ...args], cwd: tempFolder(), env });
    expect(code, `${stdout}${stderr}`).toBe(0);
    return stdout.toString();
  };

  await claude('plugin', 'marketplace', 'add', freshCopy());
  await claude('plugin', 'install', 'pawl@pawl');
  await claude('-p', 'Make my parser faster.', '--allowedTools', 'Skill');

  const { prompt } = model.turns.at(-1);
  expect(prompt).toContain('two levels above this skill');
  expect(prompt).toContain('npm pack');
  const [, skill] = prompt.match(/Base directory for this skill: (.*)/);
  const { installPath } = JSON.parse(await claude('plugin', 'list', '--json')).find(({ id }) => id === 'pawl@pawl');
  // The skill of a marketplace on this disk is read in place. Any other is read from the installed copy.
  for (const source of [join(skill, '../..'), installPath]) {
    expect(readJson(source, 'package.json').name).toBe('pawl');
    const needed = ['package-lock.json', 'scripts/bundle.mjs', 'src/cli/main.ts', 'skills/pawl/SKILL.md'];
    expect(needed.filter((path) => !existsSync(join(source, path)))).toEqual([]);
  }
});
