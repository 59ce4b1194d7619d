import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { backEndCases, connect, done, setUpCall } from '../agents/helpers/back-end-cases.js';
import { filesHolding } from '../agents/helpers/client.js';
import { doctorCase, initFor, liveCheck } from '../agents/helpers/doctor-case.js';
import { KEY } from '../agents/helpers/model-server.js';
import { providerCases } from '../agents/helpers/provider-cases.js';
import { pythonPathCase } from '../agents/helpers/python-path-case.js';
import { linkedPathCase, roundCase } from '../agents/helpers/round-case.js';
import { installedSkill, skillCases } from '../agents/helpers/skill-cases.js';
import { read, tempFolder } from '../helpers/files.js';

const claude = {
  spec: 'claude:sonnet',
  environment: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  }),
  shell: (command) => ({ tool: 'Bash', input: { command } }),
  read: (file_path) => ({ tool: 'Read', input: { file_path } }),
  priced: 'claude:claude-sonnet-4-5',
  listCost: 0.0585,
  noCredit: { status: 400, message: 'Your credit balance is too low to access the Anthropic API.' },
  writes: (file_path) => [{ tool: 'Write', input: { file_path, content: 'x' } }],
};

backEndCases(claude);
roundCase(claude);
providerCases(claude);
doctorCase(claude);
pythonPathCase(claude);

const market = join(process.env.HOME, '.claude/plugins/local');
skillCases({
  ...claude,
  installed: {
    '.claude/agents/zzagent.md': '---\nname: zzagent\ndescription: installed-zzagent\n---\ninstalled-zzagent\n',
    '.claude/rules/mine.md': 'installed-zzrule\n',
    '.claude/settings.json': JSON.stringify({ enabledPlugins: { 'mine@local': true } }),
    '.claude/plugins/installed_plugins.json': JSON.stringify({
      version: 2,
      plugins: {
        'mine@local': [{ scope: 'user', installPath: join(market, 'mine') }],
      },
    }),
    '.claude/plugins/known_marketplaces.json': JSON.stringify({
      local: {
        source: { source: 'directory', path: market },
        installLocation: market,
        lastUpdated: '2026-01-01T00:00:00Z',
      },
    }),
    '.claude/plugins/local/.claude-plugin/marketplace.json': JSON.stringify({
      name: 'local',
      owner: { name: 'me' },
      plugins: [{ name: 'mine', source: './mine' }],
    }),
    ...installedSkill('.claude/plugins/local/mine/skills', 'zzown'),
  },
});

test("stops at a subscription's weekly limit, with the exact time of its reset", async () => {
  const headers = {
    'anthropic-ratelimit-unified-status': 'rejected',
    'anthropic-ratelimit-unified-reset': String(Math.floor(Date.now() / 1000) + 3 * 86_400),
    'anthropic-ratelimit-unified-representative-claim': 'seven_day',
  };
  const environment = (url) => ({
    ...claude.environment(url),
    ANTHROPIC_API_KEY: undefined,
    CLAUDE_CODE_OAUTH_TOKEN: KEY,
  });
  const script = ({ results }) =>
    results.length ? { status: 429, message: 'Limit', headers } : claude.shell('echo new > a.txt');
  const { ask, cwd, client } = await setUpCall({ ...claude, environment }, script);
  await expect(ask({ role: 'executor', canEdit: true })).rejects.toThrow(/weekly limit.*\(in 72 h\)/s);
  expect(read(cwd, 'a.txt')).toBe('new\n');
  expect(client.spending().cost_usd).toBeGreaterThan(0);
});

/** Claude Code with no model in its name, and with the user's `settings(url)` in place of pawl's environment. */
const configured = (settings) => ({
  ...claude,
  spec: 'claude',
  environment: (url) => ({
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CONFIG_DIR: tempFolder({ 'settings.json': `\uFEFF${JSON.stringify(settings(url))}\r\n` }),
  }),
});

test("uses the gateway, the key helper and the model of the user's settings, and none of their hooks", async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch hooked' }] }] };
  const settings = (url) => ({ env: { ANTHROPIC_BASE_URL: url }, apiKeyHelper: `echo ${KEY}`, model: 'haiku', hooks });
  const { ask, model, cwd } = await setUpCall(configured(settings), () => done);
  expect(await ask()).toMatchObject({ ok: true });
  expect(model.turns[0].body.model).toContain('haiku');
  expect(model.turns[0].headers['x-api-key']).toBe(KEY);
  expect(existsSync(join(cwd, 'hooked'))).toBe(false);
});

test("uses the cloud provider of the user's settings", async () => {
  const env = (url) => ({
    CLAUDE_CODE_USE_FOUNDRY: '1',
    ANTHROPIC_FOUNDRY_BASE_URL: url,
    ANTHROPIC_FOUNDRY_API_KEY: KEY,
  });
  const { ask } = await setUpCall(
    configured((url) => ({ env: env(url) })),
    () => done,
  );
  expect(await ask()).toMatchObject({ ok: true });
});

test("keeps a key from the user's settings off the disk", async () => {
  const settings = (url) => ({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: KEY } });
  const { ask, folder } = await setUpCall(configured(settings), () => ({ reply: { summary: KEY } }));
  expect(await ask()).toMatchObject({ ok: true });
  expect(filesHolding(folder, KEY)).toEqual([]);
});

test("keeps the user's and the project's deny rules, and doctor --live names what they refused", async () => {
  const settings = (url) => ({ env: claude.environment(url), permissions: { deny: ['Bash(touch:*)'] } });
  const project = { env: { ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' }, permissions: { deny: ['Read(/secret.txt)'] } };
  const moves = [
    claude.shell('touch x'),
    claude.read('secret.txt'),
    claude.read('cost.txt'),
    claude.shell('echo 1 > x; sh .pawl/guard'),
  ];
  const backEnd = configured(settings);
  const model = await connect(backEnd, ({ results }) => moves[results.length] ?? done);
  const { run } = await initFor(backEnd, {
    '.claude/settings.json': JSON.stringify(project),
    'secret.txt': 'classified',
  });
  expect(await liveCheck(run)).toMatchObject({
    status: 'warning',
    message: expect.stringMatching(/Refused: Bash .*touch x/),
  });
  expect(model.turns.at(-1).results.slice(1, 3)).toEqual([
    expect.stringContaining('denied'),
    expect.stringContaining('100'),
  ]);
});

test('says at init what a subscription and an exported key mean', async () => {
  await connect(claude, () => done);
  const { init } = await initFor(claude);
  expect(init.stderr.replace(/\s+/g, ' ')).toMatch(
    /list prices on a subscription.*ANTHROPIC_API_KEY is set, and outranks/,
  );
});

linkedPathCase(claude);
