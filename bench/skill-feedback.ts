// Peak memory of `pawl skill feedback` on 1 GB of transcripts: `npm run bench -- skill-feedback`.
import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const GIGABYTE = 2 ** 30;
const MOST_MB = 200;
const FIXTURES = 'test/skill/feedback/fixtures';
const RECORDED = [
  'claude/ten-tool-calls',
  'claude/chinese',
  'claude/slash-command',
  'codex/mention',
  'codex/file-read',
];

const line = (type: string, content: unknown): string =>
  `${JSON.stringify({ type, timestamp: '2026-05-01T00:00:00Z', message: { content } })}\n`;
const use = (id: number): string =>
  line('assistant', [{ type: 'tool_use', id: `u${id}`, name: 'Skill', input: { skill: `s${id % 50}` } }]);

/** Each fills a folder with a gigabyte, and returns how many events and torn lines are in it. */
const SHAPES: Record<string, (folder: string) => { added: number; torn: number }> = {
  'Copies of the recorded sessions, each with a torn line'(folder) {
    const texts = RECORDED.map((name) => readFileSync(join(FIXTURES, `${name}.jsonl`), 'utf8'));
    let added = 0;
    for (let bytes = 0; bytes < GIGABYTE; added++) {
      const text = `${texts[added % texts.length]?.replace(/\b(toolu_|msg_|call_)|"uuid":"/g, `$&${added}-`)}{"type":"us`;
      writeFileSync(join(folder, `${added}.jsonl`), text);
      bytes += Buffer.byteLength(text);
    }
    return { added, torn: added };
  },
  'One file, an event every 4 KB'(folder) {
    const turn = (id: number): string =>
      use(id) + line('assistant', 'word '.repeat(760)) + line('user', `No, row ${id} is wrong`);
    let added = 0;
    for (let bytes = 0; bytes < GIGABYTE; added += 1000) {
      const text = Array.from({ length: 1000 }, (_, index) => turn(added + index)).join('');
      appendFileSync(join(folder, 'one.jsonl'), text);
      bytes += text.length;
    }
    return { added, torn: 0 };
  },
  'Lines of 0.9 MB'(folder) {
    const added = Math.ceil(GIGABYTE / 900_000);
    const reply = line('user', `That is wrong ${'é word '.repeat(112_500)}`);
    for (let id = 0; id < added; id++)
      appendFileSync(join(folder, 'long.jsonl'), use(id) + line('assistant', 'Done.') + reply);
    return { added, torn: 0 };
  },
  'One correction on a line of 1 GB'(folder) {
    const path = join(folder, 'giant.jsonl');
    const [start, end] = line('user', [
      { type: 'image', data: '@' },
      { type: 'text', text: 'That is wrong' },
    ]).split('@');
    writeFileSync(path, use(0) + start);
    for (let part = 0; part < 64; part++) appendFileSync(path, Buffer.alloc(GIGABYTE / 64, 'A'));
    appendFileSync(path, end ?? '');
    return { added: 1, torn: 0 };
  },
};

/** On Linux `maxRSS` includes the parent's peak, so the process's own counter is read where there is one. */
const PROBE = `process.on('exit', () => {
  const { existsSync, readFileSync } = require('node:fs');
  const own = existsSync('/proc/self/status') && /VmHWM:\\s*(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1];
  const { maxRSS, userCPUTime, systemCPUTime } = process.resourceUsage();
  console.error('USED', (own || maxRSS) * 1024 / 1e6, (userCPUTime + systemCPUTime) / 1e6);
});`;

console.log('| 1 GB of transcripts | Events | Torn lines | Peak memory | CPU time |\n|---|---|---|---|---|');
for (const [name, fill] of Object.entries(SHAPES)) {
  const home = mkdtempSync(join(tmpdir(), 'pawl-bench-'));
  try {
    const [sessions, probe] = [join(home, 'sessions'), join(home, 'probe.cjs')];
    mkdirSync(sessions);
    writeFileSync(probe, PROBE);
    const expected = fill(sessions);
    const command = ['skill', 'feedback', '--session-dir', sessions, '--output', join(home, 'out.jsonl'), '--json'];
    const run = spawnSync(process.execPath, ['-r', probe, 'dist/pawl.cjs', ...command], {
      encoding: 'utf8',
      env: { HOME: home },
    });
    if (run.status !== 0) throw new Error(run.stderr);
    const { added, torn } = JSON.parse(run.stdout) as typeof expected;
    const [megabytes = Number.NaN, seconds = Number.NaN] =
      /USED (.*)/.exec(run.stderr)?.[1]?.split(' ').map(Number) ?? [];
    const met = megabytes < MOST_MB && added === expected.added && torn === expected.torn;
    const miss = met ? '' : ` MISSED: wanted ${JSON.stringify(expected)} in under ${MOST_MB} MB`;
    console.log(`| ${name} | ${added} | ${torn} | ${megabytes.toFixed(0)} MB | ${seconds.toFixed(0)} s |${miss}`);
    if (!met) process.exitCode = 1;
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
