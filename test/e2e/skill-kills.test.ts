// Set VITEST_EVERY_KILL=1 to stop the run with a model at every one of its 300 or so writes, which is slow.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCalls } from '../../src/agents/ledger.js';
import { readHistory } from '../../src/skill/history.js';
import { improveSkill } from '../../src/skill/improve.js';
import { rollback } from '../../src/skill/stages/rollback.js';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { killedAt, withSteps } from '../helpers/kills.js';
import { PAWL, pawl } from '../helpers/pawl.js';
import { append, makeSkill, proposal, suiteOf, TIDY } from '../helpers/skill.js';

const BROKEN = TIDY.replace('tables. Use', 'tables: use');
const REPAIRED = BROKEN.replace(/Tidies.*/, '"$&"');
const CURED = `${REPAIRED}\n## cure\n\nMind the cure.\n`;

// The first edit adds a broken link and is turned down, which steers the retry. The second is proven and kept.
const harm = { execution_plan: append('## See\n\n[This](gone.md)') };
const edits = [proposal('harm', 'add_code_examples', harm), proposal('cure', 'add_guardrail')];
const reply = (candidates) => JSON.stringify({ output: { candidates }, usage: { cost_usd: 0.01 } });
const script = `read -r request
case $request in
  *'has just failed'*) printf '%s\\n' '${reply(edits)}'; exit ;;
  *'"role":"skill_proposer"'*) printf '%s\\n' '${reply(edits.slice(0, 1))}'; exit ;;
  *'Mind the cure'*) answer=Right ;;
  *) answer=Nope ;;
esac
echo '{"output": {"text": "'$answer'"}, "usage": {"cost_usd": 0.01}}'
`;
const agent = `command:. ${join(tempFolder({ 'agent.sh': script }), 'agent.sh')}`;

/** What must be the same whether or not the run was killed. */
function endState(skill) {
  const calls = readdirSync(join(skill.root, 'runs')).flatMap((run) =>
    readCalls(join(skill.root, 'runs', run, 'calls')),
  );
  return {
    text: skill.text(),
    files: readdirSync(skill.folder),
    changes: readHistory(skill.folder).changes.map(({ title, decision, evaluation, receipt }) => [
      title,
      decision,
      evaluation,
      existsSync(receipt),
    ]),
    answered: calls.flatMap(({ id, outcome }) => (outcome === 'answered' ? id : [])).sort(),
  };
}

async function survivesKills({ files, flags, options, texts, chosen }) {
  const command = (skill) => ['skill', 'improve', skill.folder, ...flags];
  const calm = makeSkill(BROKEN, files);
  const { steps, code } = await withSteps(command(calm));
  expect([code, calm.text()]).toEqual([0, texts.at(-1)]);
  const expected = endState(calm);
  const left = new Set();
  for (const step of chosen(steps)) {
    const skill = makeSkill(BROKEN, files);
    expect((await killedAt(step, command(skill))).signal).toBe('SIGKILL');
    left.add(skill.text());
    const { skills } = await improveSkill({ path: skill.folder, ...options });
    expect(endState(skill), `killed at step ${step}`).toEqual(expected);
    await rollback({ receipt: skills[0].undo });
    expect(skill.text()).toBe(BROKEN);
  }
  // Every text that a kill left was whole and had passed the gate, and the kills did fall between the writes.
  expect(left).toEqual(new Set(texts));
  return expected;
}

test('a repair survives a kill at every durable write', async () => {
  const chosen = (steps) => steps.map((_, index) => index + 1);
  await survivesKills({ files: {}, flags: [], options: {}, texts: [BROKEN, REPAIRED], chosen });
});

test('a run with a model ends the same after a kill, and pays for no answer twice', {
  timeout: 3_600_000,
}, async () => {
  const first = (steps, pattern) => steps.findIndex((step) => pattern.test(step)) + 1;
  const chosen = (steps) =>
    process.env.VITEST_EVERY_KILL
      ? steps.map((_, index) => index + 1)
      : [
          first(steps, /^rename .*unfinished/),
          first(steps, /^rename .*reply\.json/),
          first(steps, /^rename .*propose-1.*reply\.json/),
          first(steps, /^rename .*attempt-2.evaluation/),
          steps.findLastIndex((step) => /^rename .*SKILL\.md/.test(step)) + 1,
          steps.length,
        ];
  const { changes } = await survivesKills({
    files: suiteOf(2),
    flags: ['--agent', agent, '--max-iterations', '1'],
    options: { agent, maxIterations: 1 },
    texts: [BROKEN, REPAIRED, CURED],
    chosen,
  });
  expect(changes.map(([, decision]) => decision)).toEqual(['keep', 'revert', 'keep']);
});

test('a killed evaluation carries on, and judges the files of a trial that was already paid for', async () => {
  const judge = { type: 'llm-rubric', rubric: 'It made a table.' };
  const skill = makeSkill(TIDY, suiteOf(1, { t1: { judge } }));
  const log = join(skill.top, 'roles');
  const grading = `case $(cat) in
    *'"role":"skill_task"'*) echo task >> ${log}; echo a,b > made.csv; echo '{"output": {"text": "Done"}}' ;;
    *made.csv*) echo grade >> ${log}; echo '{"output": {"score": 1, "reason": "It did."}}' ;;
    *) exit 9 ;;
  esac`;
  const flags = ['--standalone', '--skill-path', skill.folder, '--repeats', '1', '--agent', `command:${grading}`];
  const { steps } = await withSteps(['skill', 'evaluate', ...flags, '--state-root', join(skill.top, 'calm')]);
  const calm = read(log);
  rmSync(log);
  const answered = steps.findIndex((step) => /^rename .*reply\.json/.test(step)) + 1;
  expect((await killedAt(answered, ['skill', 'evaluate', ...flags])).signal).toBe('SIGKILL');
  expect(read(log)).toBe('task\n');
  const { stdout, stderr } = await pawl(['skill', 'evaluate', ...flags]);
  expect(stderr).toContain('Carrying on');
  expect([readJson(stdout.trim()).evaluation.verdict, read(log)]).toEqual(['pass', calm]);
});

test('a write that the disk cuts short replaces nothing', () => {
  const long = `${BROKEN}\n${'Mind the commas. '.repeat(1000)}\n`;
  const skill = makeSkill(long);
  // A limit on the size of a file ends a write part of the way, as a full disk does.
  const command = [process.execPath, PAWL, 'skill', 'improve', skill.folder];
  const { status } = spawnSync('sh', ['-c', 'ulimit -f 16 && exec "$@"', 'sh', ...command]);
  const backups = readdirSync(join(skill.root, 'backups')).filter((name) => name.endsWith('.bak'));
  expect([status === 0, skill.text(), backups]).toEqual([false, long, []]);
});
