import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/system/process.js';
import { backEndCases, connect, done, setUpCall } from '../agents/helpers/back-end-cases.js';
import { doctorCase, initFor, liveCheck } from '../agents/helpers/doctor-case.js';
import { KEY } from '../agents/helpers/model-server.js';
import { providerCases } from '../agents/helpers/provider-cases.js';
import { pythonPathCase } from '../agents/helpers/python-path-case.js';
import { roundCase } from '../agents/helpers/round-case.js';
import { installedSkill, skillCases } from '../agents/helpers/skill-cases.js';
import { tempFolder, writeFiles } from '../helpers/files.js';

const config = (url) => `
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
`;

const shell = (cmd) => ({ tool: 'exec_command', input: { cmd } });

const codex = {
  spec: 'codex:mock-model',
  strict: true,
  environment: (url) => ({ CODEX_HOME: tempFolder({ 'config.toml': config(url) }), OPENAI_API_KEY: KEY }),
  shell,
  read: (path) => shell(`cat '${path}'`),
  priced: 'codex:gpt-5',
  listCost: 0.02475,
  longLimit: (seconds) => {
    const resets_at = Math.floor(Date.now() / 1000) + seconds;
    return { status: 429, headers: {}, body: { error: { type: 'usage_limit_reached', plan_type: 'plus', resets_at } } };
  },
  writes: (path) => [shell(`touch '${path}'`)],
};

backEndCases(codex);
roundCase(codex);
providerCases(codex);
doctorCase(codex);
skillCases({
  ...codex,
  environment: (url) => {
    const more = '[shell_environment_policy]\ninherit = "core"\n[plugins."mine@local"]\nenabled = true\n';
    writeFiles(process.env.HOME, { 'my-codex/config.toml': config(url) + more });
    return { CODEX_HOME: join(process.env.HOME, 'my-codex'), OPENAI_API_KEY: KEY };
  },
  installed: {
    ...installedSkill('my-codex/skills', 'zzown'),
    ...installedSkill('my-codex/plugins/cache/local/mine/local/skills', 'zzplugin'),
    'my-codex/plugins/cache/local/mine/local/.codex-plugin/plugin.json': '{"name": "mine"}',
    'my-codex/AGENTS.md': 'installed-zzglobal\n',
  },
  listed: ['zzagents', 'zzglobal', 'zzown', 'zzplugin'],
  noSwitch: ['zzglobal'],
});
pythonPathCase(codex);

/** Codex with no model in its name, and with more in its home folder. */
const configured = (top, files = {}) => ({
  ...codex,
  spec: 'codex',
  environment: (url) => ({
    CODEX_HOME: tempFolder({ 'config.toml': top + config(url), ...files }),
    OPENAI_API_KEY: KEY,
  }),
});

test("uses the user's model, and is priced by it", async () => {
  const { ask, model, client } = await setUpCall(configured('model = "gpt-5"'), () => done);
  await ask();
  expect(model.turns[0].body.model).toBe('gpt-5');
  expect(client.spending().cost_usd).toBe(0.00225);
});

test('names the files of a patch in its account', async () => {
  const patch = "apply_patch <<'END'\n*** Begin Patch\n*** Add File: b.txt\n+x\n*** End Patch\nEND";
  const { ask, cwd } = await setUpCall(codex, ({ results }) => (results.length ? done : shell(patch)));
  const { steps } = await ask({ role: 'skill_task', canEdit: true });
  expect(steps).toEqual([{ tool: 'file_change', input: join(cwd, 'b.txt') }]);
});

test("keeps the user's rule that forbids a command", async () => {
  const rules = { 'rules/default.rules': 'prefix_rule(pattern = ["touch"], decision = "forbidden")\n' };
  const moves = [shell('touch b.txt'), shell('cp a.txt c.txt')];
  const { ask, cwd } = await setUpCall(
    configured('model = "mock-model"', rules),
    ({ results }) => moves[results.length] ?? done,
  );
  expect(await ask({ role: 'executor', canEdit: true })).toMatchObject({ ok: true });
  expect(['b.txt', 'c.txt'].map((name) => existsSync(join(cwd, name)))).toEqual([false, true]);
});

test('counts a turn that failed after it had worked, though Codex reports nothing for it', async () => {
  const script = ({ prompt, results }) =>
    prompt.includes('Work.') ? (results.length ? codex.longLimit(86_400) : shell('true')) : done;
  const { ask, client } = await setUpCall(configured('model = "gpt-5"'), script);
  await ask({ id: 'first' });
  await expect(ask({ prompt: 'Work.' })).rejects.toThrow('limit');
  expect(client.spending()).toMatchObject({ calls: 2, cost_usd: 0.0045 });
});

test('is not left to sleep through a long retry-after', async () => {
  const limit = { status: 429, message: 'Slow down', headers: { 'retry-after': '200000' } };
  const { ask, events } = await setUpCall(codex, () =>
    events.some(({ type }) => type === 'rate_limited') ? done : limit,
  );
  expect(await ask()).toMatchObject({ ok: true });
  expect(events.find(({ type }) => type === 'rate_limited').outage).toBeUndefined();
});

test('leaves the network closed if the user has closed it, and doctor --live names what was refused', async () => {
  const backEnd = configured('model = "mock-model"\nsandbox_workspace_write.network_access = false');
  await connect(backEnd, ({ results }) => (results.length ? done : shell('echo ok > x; sh .pawl/guard')));
  const { run } = await initFor(backEnd);
  expect(await liveCheck(run)).toMatchObject({
    code: 1,
    status: 'failed',
    message: expect.stringMatching(/Refused: .*EPERM/),
  });
});

test('with no user namespaces, doctor says so, and an answer is not taken for work', async () => {
  const confined = `#!/bin/sh
exec unshare --user --map-root-user sh -c 'echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --bounding-set=-all "$@"' sh '${findProgram('codex')}' "$@"
`;
  const folder = tempFolder({ codex: confined });
  chmodSync(join(folder, 'codex'), 0o755);
  const environment = (url) => ({ ...codex.environment(url), PATH: `${folder}:${process.env.PATH}` });
  const { ask } = await setUpCall({ ...codex, environment }, ({ results }) =>
    results.length ? done : shell('cat a.txt'),
  );
  await expect(ask()).rejects.toThrow(/own sandbox cannot start.*user namespaces/s);
  const doctor = await (await initFor(codex)).run('doctor', '--json');
  expect(doctor.json().checks.at(-1)).toMatchObject({
    status: 'failed',
    message: expect.stringContaining('user namespaces'),
  });
});
