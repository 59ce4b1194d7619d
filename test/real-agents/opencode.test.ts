import { existsSync, rmSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { backEndCases, connect, done, setUpCall } from '../agents/helpers/back-end-cases.js';
import { doctorCase, initFor, liveCheck } from '../agents/helpers/doctor-case.js';
import { KEY } from '../agents/helpers/model-server.js';
import { providerCases } from '../agents/helpers/provider-cases.js';
import { pythonPathCase } from '../agents/helpers/python-path-case.js';
import { linkedPathCase, roundCase } from '../agents/helpers/round-case.js';
import { installedSkill, skillCases } from '../agents/helpers/skill-cases.js';
import { tempFolder } from '../helpers/files.js';

const config = (url) => ({
  // A read-only role must stay read-only under a user's own generous settings.
  permission: { edit: 'allow', bash: 'allow' },
  provider: {
    mock: {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: `${url}/v1`, apiKey: '{env:OPENAI_API_KEY}' },
      models: { model: {}, 'gpt-5': {} },
    },
  },
});

const opencode = {
  spec: 'opencode:mock/model',
  environment: (url) => ({
    OPENAI_API_KEY: KEY,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config(url)),
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
  }),
  shell: (command) => ({ tool: 'bash', input: { command, description: 'Run it' } }),
  read: (filePath) => ({ tool: 'read', input: { filePath } }),
  priced: 'opencode:mock/gpt-5',
  listCost: 0.02475,
  writes: (filePath) => [{ tool: 'write', input: { filePath, content: 'x' } }],
};

backEndCases(opencode);
roundCase(opencode);
providerCases(opencode);
doctorCase(opencode);
skillCases({
  ...opencode,
  installed: {
    ...installedSkill('.config/opencode/skills', 'zzown'),
    '.config/opencode/AGENTS.md': 'installed-zzglobal\n',
  },
  listed: ['zzglobal'],
  showsOnlyEndedCalls: true,
});
pythonPathCase(opencode);

const editing = { role: 'executor', canEdit: true };

test('is not left to sleep through a long retry-after', async () => {
  const limit = { status: 429, message: 'The usage limit has been reached', headers: { 'retry-after': '200000' } };
  const { ask, events } = await setUpCall(opencode, () =>
    events.some(({ type }) => type === 'rate_limited') ? done : limit,
  );
  expect(await ask()).toMatchObject({ ok: true });
  expect(events.find(({ type }) => type === 'rate_limited').outage).toBeUndefined();
});

test('is stopped in mid-call at the cap', async () => {
  const script = () => ({ ...opencode.shell(`sleep 1; echo ${model.turns.length}`), tokens: 20_000 });
  const { ask, model, client } = await setUpCall({ ...opencode, spec: opencode.priced }, script, { maxCostUsd: 0.1 });
  expect(await ask(editing)).toMatchObject({ ok: false, kind: 'budget' });
  expect(client.spending().cost_usd).toBeGreaterThanOrEqual(0.1);
  expect(model.turns.length).toBeLessThan(9);
});

test('lets an executor write to /tmp', async () => {
  const path = `/tmp/pawl-test-${process.pid}.txt`;
  onTestFinished(() => rmSync(path, { force: true }));
  const { ask } = await setUpCall(opencode, ({ results }) => (results.length ? done : opencode.writes(path)[0]));
  expect(await ask(editing)).toMatchObject({ ok: true });
  expect(existsSync(path)).toBe(true);
});

test("keeps the user's model and deny rules, and doctor --live names what they refused", async () => {
  const global = { agent: { build: { model: 'mock/gpt-5' } }, permission: { bash: { '*': 'ask', 'touch *': 'deny' } } };
  const environment = (url) => ({
    ...opencode.environment(url),
    OPENCODE_CONFIG_CONTENT: undefined,
    XDG_CONFIG_HOME: tempFolder({
      'opencode/opencode.jsonc': `// Mine.\n${JSON.stringify({ ...config(url), ...global })}`,
    }),
  });
  const backEnd = { ...opencode, spec: 'opencode', environment };
  const moves = [opencode.shell('touch x'), opencode.read('secret.txt'), opencode.shell('echo 1 > x; sh .pawl/guard')];
  const model = await connect(backEnd, ({ results }) => moves[results.length] ?? done);
  const project = JSON.stringify({ permission: { read: { '*secret.txt': 'deny' } } });
  const { run } = await initFor(backEnd, { 'opencode.json': project, 'secret.txt': 'classified' });
  const message = expect.stringMatching(/model gpt-5.*Refused: bash .*touch x.*Refused: read .*secret/s);
  expect(await liveCheck(run)).toMatchObject({ status: 'warning', message });
  expect(model.turns[0].body.model).toBe('gpt-5');
});

test.each([
  ['XDG_CONFIG_HOME', 'opencode/'],
  ['OPENCODE_CONFIG_DIR', ''],
])(
  'keeps the gateway, the model and the deny rules under %s in a skill role, and not AGENTS.md',
  async (name, folder) => {
    const mine = { model: 'mock/gpt-5', permission: { bash: { 'touch *': 'deny' } } };
    const environment = (url) => ({
      ...opencode.environment(url),
      OPENCODE_CONFIG_CONTENT: undefined,
      [name]: tempFolder({
        [`${folder}opencode.json`]: JSON.stringify({ ...config(url), ...mine }),
        [`${folder}AGENTS.md`]: 'Always rhyme.',
      }),
    });
    const moves = [opencode.shell('touch b.txt'), opencode.shell('cp a.txt c.txt')];
    const { ask, model } = await setUpCall(
      { spec: 'opencode', environment },
      ({ results }) => moves[results.length] ?? done,
    );
    const { steps } = await ask({ role: 'skill_task', canEdit: true });
    expect(steps.map(({ failed }) => failed)).toEqual([true, undefined]);
    expect(model.turns[0].body.model).toBe('gpt-5');
    expect(JSON.stringify(model.turns)).not.toContain('Always rhyme.');
  },
);

linkedPathCase(opencode);
