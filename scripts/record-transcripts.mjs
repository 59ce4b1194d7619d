// Records test/skill/feedback/fixtures by running Claude Code and Codex against a scripted model on loopback.
//
//   unshare -n sh -c 'ip link set lo up && node scripts/record-transcripts.mjs BIN'
//
// BIN is a node_modules/.bin with `claude` and `codex`. Every line is kept, with this machine's paths and the
// programs' own prompts and tool descriptions replaced.
import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces, release, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { LLMock } from '@copilotkit/aimock';

if (!process.argv[2] || Object.keys(networkInterfaces()).some((name) => name !== 'lo')) {
  console.error('Give the folder of the programs, and run this in a network namespace that has only loopback.');
  process.exit(2);
}
const bin = resolve(process.argv[2]);
const out = resolve('test/skill/feedback/fixtures');
const home = mkdtempSync(join(tmpdir(), 'record-'));
const project = join(home, 'project');

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

const call = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }] });
const read = call('Read', { file_path: join(project, 'sales.csv') });
const show = (path) => call('exec_command', { cmd: `cat ${path}` });

/** Each session is a list of turns: what the user types, then the tool calls that the model makes before it answers. */
const SESSIONS = {
  claude: {
    'ten-tool-calls': [
      ['Tidy sales.csv', call('Skill', { skill: 'tidy-csv' }), ...Array(10).fill(read)],
      ["No, that's wrong: you dropped the header row."],
    ],
    'slash-command': [['/tidy-csv sales.csv', read], ['Great, no errors now']],
    chinese: [['整理一下 sales.csv', call('Skill', { skill: 'tidy-csv' })], ['不对，日期格式错了，重新来']],
    unused: [['What is in sales.csv?', read], ['No, that is wrong.']],
  },
  codex: {
    mention: [['$tidy-csv Tidy sales.csv', show('sales.csv')], ['Thanks, but you forgot the totals.']],
    'file-read': [['整理一下 sales.csv', show('.agents/skills/tidy-csv/SKILL.md')], ['很好，没有问题了']],
    unused: [['What is in sales.csv?', show('sales.csv')], ['No, that is wrong.']],
  },
};

for (const name of ['tidy-csv', 'release-notes']) {
  const text = `---\nname: ${name}\ndescription: Use for ${name} work.\n---\n\nKeep the header row.\n`;
  for (const host of ['.claude', '.agents']) write(join(project, host, 'skills', name, 'SKILL.md'), text);
}
write(join(project, 'sales.csv'), 'day,total\n1,No that is wrong\n');

let script = [];
const mock = new LLMock({ port: 0 });
mock.on({ predicate: () => true }, (request) => (request.tools?.length && script.shift()) || { content: 'Done.' });
const url = await mock.start();
write(
  join(home, '.codex/config.toml'),
  `model_provider = "mock"\nmodel = "mock-model"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false
[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nenv_key = "MOCK_KEY"\nwire_api = "responses"\n`,
);
const env = {
  PATH: `${dirname(process.execPath)}:/usr/bin:/bin`,
  HOME: home,
  MOCK_KEY: 'dummy',
  ANTHROPIC_API_KEY: 'dummy',
  ANTHROPIC_BASE_URL: url,
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  CLAUDE_CODE_MAX_RETRIES: '0',
};

const PROGRAMS = {
  claude: {
    folder: '.claude/projects',
    args: (again) => ['-p', '--tools', 'Skill,Read', '--allowedTools', 'Skill,Read', ...(again ? ['--continue'] : [])],
  },
  codex: {
    folder: '.codex/sessions',
    args: (again) => ['exec', ...(again ? ['resume', '--last'] : []), '--skip-git-repo-check', '-'],
  },
};

function run(program, args, input) {
  const child = spawn(join(bin, program), args, {
    cwd: project,
    env,
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: 120_000,
  });
  child.stdin.end(input);
  return new Promise((done, fail) =>
    child.on('close', (code) => (code === 0 ? done() : fail(new Error(`${program} exited ${code}`)))),
  );
}

function scrub(key, value) {
  if (['shape', 'systemPrompt', 'rendered', 'tools', 'identity'].includes(key)) return "[The program's own text.]";
  if (typeof value !== 'string') return value;
  const text = value.replaceAll(home, '/home/user').replaceAll(dirname(bin), '/opt/agents').replaceAll(release(), 'x');
  const isPrompt = text.length > 240 || this.type === 'model' || this.type === 'silent_turn_reminder';
  if (!isPrompt || key === 'type' || text.startsWith('<skill>')) return text;
  const skills = text.includes('release-notes') ? ' It lists the skills tidy-csv and release-notes/SKILL.md.' : '';
  return `${/^\s*<[\w -]+>/.exec(text)?.[0] ?? ''}[The program's own text.${skills}]`;
}

for (const [program, sessions] of Object.entries(SESSIONS)) {
  const folder = join(home, PROGRAMS[program].folder);
  for (const [name, turns] of Object.entries(sessions)) {
    rmSync(folder, { recursive: true, force: true });
    for (const [index, [typed, ...calls]] of turns.entries()) {
      script = calls;
      await run(program, PROGRAMS[program].args(index > 0), typed);
    }
    const file = readdirSync(folder, { recursive: true }).find((path) => path.endsWith('.jsonl'));
    const lines = readFileSync(join(folder, file), 'utf8').trimEnd().split('\n');
    write(
      join(out, program, `${name}.jsonl`),
      lines.map((line) => `${JSON.stringify(JSON.parse(line), scrub)}\n`).join(''),
    );
  }
}
await mock.stop();
rmSync(home, { recursive: true, force: true });
