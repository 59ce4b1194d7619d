import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { improveSkill } from '../../src/skill/improve/improve.js';
import { rollback } from '../../src/skill/stages/rollback.js';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { BROKEN, IMPROVED, IMPROVING_SCRIPT, REPAIRED } from '../helpers/improved-skill.js';
import { KILL_STEPS, killedAt, killedAtEachStep, withSteps } from '../helpers/kills.js';
import { skillOutcomeOf } from '../helpers/outcome.js';
import { PAWL, pawl } from '../helpers/pawl.js';
import { makeSkill, suiteOf, TIDY } from '../helpers/skill.js';

test('a repair survives a kill at every durable write', async () => {
  const command = (skill) => ['skill', 'improve', skill.folder];
  const undisturbed = makeSkill(BROKEN);
  const { steps } = await withSteps(command(undisturbed));
  const left = new Set();
  for (let step = 1; step <= steps.length; step++) {
    const skill = makeSkill(BROKEN);
    expect((await killedAt(step, command(skill))).signal).toBe('SIGKILL');
    left.add(skill.text());
    const { skills } = await improveSkill({ path: skill.folder });
    expect(skillOutcomeOf(skill), `killed at step ${step}`).toEqual(skillOutcomeOf(undisturbed));
    await rollback({ receipt: skills[0].undo });
    expect(skill.text()).toBe(BROKEN);
  }
  expect(left).toEqual(new Set([BROKEN, REPAIRED]));
});

test('a run with a model survives a kill at every durable write, and pays for no answer twice', {
  timeout: 1_200_000,
}, async () => {
  const agent = `command:. ${join(tempFolder({ 'agent.sh': IMPROVING_SCRIPT }), 'agent.sh')}`;
  const command = (skill) => ['skill', 'improve', skill.folder, '--agent', agent, '--max-iterations', '1', '--json'];
  const [undisturbed, interrupted] = [makeSkill(BROKEN, suiteOf(2)), makeSkill(BROKEN, suiteOf(2))];
  const { steps } = await withSteps(command(undisturbed), { env: KILL_STEPS });
  const left = new Set();
  const last = await killedAtEachStep(command(interrupted), { env: KILL_STEPS }, () => left.add(interrupted.text()));
  expect(last.code, last.stderr).toBe(0);
  expect(last.steps.length).toBeGreaterThanOrEqual(steps.length);
  expect(skillOutcomeOf(interrupted)).toEqual(skillOutcomeOf(undisturbed));
  expect(skillOutcomeOf(interrupted).changes.map(([, decision]) => decision)).toEqual(['keep', 'revert', 'keep']);
  // Every text that a kill left was whole and had passed the gate.
  expect(left).toEqual(new Set([BROKEN, REPAIRED, IMPROVED]));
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
  const undisturbed = read(log);
  rmSync(log);
  const answered = steps.findIndex((step) => /^rename .*reply\.json/.test(step)) + 1;
  expect((await killedAt(answered, ['skill', 'evaluate', ...flags])).signal).toBe('SIGKILL');
  expect(read(log)).toBe('task\n');
  const { stdout, stderr } = await pawl(['skill', 'evaluate', ...flags]);
  expect(stderr).toContain('Carrying on');
  expect([readJson(stdout.trim()).evaluation.verdict, read(log)]).toEqual(['pass', undisturbed]);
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
