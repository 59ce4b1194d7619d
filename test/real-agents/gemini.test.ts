import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { backEndCases, done, setUpCall } from '../agents/helpers/back-end-cases.js';
import { doctorCase } from '../agents/helpers/doctor-case.js';
import { KEY } from '../agents/helpers/model-server.js';
import { NO_CREDIT, providerCases } from '../agents/helpers/provider-cases.js';
import { pythonPathCase } from '../agents/helpers/python-path-case.js';
import { roundCase } from '../agents/helpers/round-case.js';
import { installedSkill, skillCases } from '../agents/helpers/skill-cases.js';
import { readJson, tempFolder, writeFiles } from '../helpers/files.js';

const settings = {
  security: { auth: { selectedType: 'gemini-api-key' } },
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 2 },
};
writeFiles(process.env.HOME, { '.gemini/settings.json': JSON.stringify(settings) });

const gemini = {
  spec: 'gemini:gemini-2.5-flash',
  environment: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
  shell: (command) => ({ tool: 'run_shell_command', input: { command } }),
  read: (file_path) => ({ tool: 'read_file', input: { file_path } }),
  listCost: 0.00595,
  longLimit: (seconds) => {
    const message = `You have exhausted your capacity on this model. Your quota will reset after ${seconds / 3600}h0m0s.`;
    return { status: 429, message, headers: {} };
  },
  writes: (file_path) => [{ tool: 'write_file', input: { file_path, content: 'x' } }],
};

backEndCases(gemini);
roundCase(gemini);
providerCases(gemini);
doctorCase(gemini);
skillCases({
  ...gemini,
  installed: {
    ...installedSkill('.gemini/skills', 'zzown'),
    ...installedSkill('.gemini/extensions/mine/skills', 'zzextension'),
    '.gemini/extensions/mine/gemini-extension.json': '{"name": "mine", "version": "1.0.0"}',
    '.gemini/GEMINI.md': 'installed-zzglobal\n',
  },
  listed: ['zzagents', 'zzextension', 'zzglobal', 'zzown'],
});
pythonPathCase(gemini);

test("takes Google's words for a passing limit as that, though OpenAI uses them for no credit", async () => {
  const limit = { status: 429, message: NO_CREDIT.message };
  const { ask, events } = await setUpCall(gemini, () =>
    events.some(({ type }) => type === 'rate_limited') ? done : limit,
  );
  expect(await ask()).toMatchObject({ ok: true });
});

test('advises a key, and no log-in', async () => {
  const { ask } = await setUpCall(gemini, () => ({ status: 401, message: 'Bad key' }));
  await expect(ask()).rejects.toThrow(/Set GEMINI_API_KEY.*no longer takes a personal Google log-in/);
});

test("keeps the user's deny rule in a read-only role, and not their rule that allows a write", async () => {
  const rule = (tool, decision) => `[[rule]]\ntoolName = "${tool}"\ndecision = "${decision}"\npriority = 100\n`;
  writeFiles(process.env.HOME, {
    '.gemini/policies/mine.toml': rule('read_file', 'deny') + rule('write_file', 'allow'),
  });
  onTestFinished(() => rmSync(join(process.env.HOME, '.gemini/policies'), { recursive: true }));
  const { ask, cwd, model } = await setUpCall(gemini, ({ results }) => moves[results.length] ?? done);
  const moves = [gemini.read(join(cwd, 'a.txt')), ...gemini.writes(join(cwd, 'b.txt'))];
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns.at(-1).results.join()).not.toContain('the old text');
  expect(model.turns[0].tools).toContain('glob');
  expect(existsSync(join(cwd, 'b.txt'))).toBe(false);
});

test("keeps the user's gateway, key, model and deny rule in a skill role", async () => {
  const environment = (url) => ({
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_CLI_HOME: tempFolder({
      '.gemini/.env': `GEMINI_API_KEY=${KEY}\n`,
      '.gemini/settings.json': `// Mine.\n${JSON.stringify({ ...settings, model: { name: 'gemini-2.5-pro' } })}`,
      '.gemini/policies/mine.toml':
        '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 100\n',
    }),
  });
  const moves = [gemini.shell('touch b.txt'), gemini.shell('cp a.txt c.txt')];
  const backEnd = { spec: 'gemini', environment };
  const { ask, cwd, model, folder } = await setUpCall(backEnd, ({ results }) => moves[results.length] ?? done);
  expect(await ask({ role: 'skill_task', canEdit: true })).toMatchObject({ ok: true, steps: [{ failed: true }, {}] });
  expect(['b.txt', 'c.txt'].map((name) => existsSync(join(cwd, name)))).toEqual([false, true]);
  expect(model.turns[0].headers['x-goog-api-key']).toBe(KEY);
  expect(readJson(folder, 'round_1/call/1.reply.json').usage).toMatchObject({ model: 'gemini-2.5-pro', requests: 3 });
  expect(existsSync(join(process.env.GEMINI_CLI_HOME, '.gemini/policies/mine.toml'))).toBe(true);
});
