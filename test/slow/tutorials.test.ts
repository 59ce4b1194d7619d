// Runs the commands of the tutorials as they are written. Only the choice of the agent is replaced.
import { execFile } from 'node:child_process';
import { chmodSync, cpSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { packagePath } from '../../src/system/folders.js';
import { read, tempFolder } from '../helpers/files.js';
import { git } from '../helpers/git.js';
import { bareRemote, fakeGh } from '../helpers/hand-over.js';
import { PAWL } from '../helpers/pawl.js';
import { commandAgent } from '../helpers/scenario.js';

/** Returns the folder beside the clone, and all that was printed. */
async function follow(page, env) {
  const blocks = [...read(packagePath(page)).matchAll(/^```sh\n(.*?)^```/gms)].map(([, commands]) => commands);
  // The skill has defects, so its first check exits 1.
  const script = blocks
    .join('')
    .replace(/^AGENT=.*/m, '')
    .replace(/^pawl skill check .*/m, '$& || [ $? = 1 ]');
  const folder = tempFolder({ 'bin/pawl': `#!/bin/sh\nexec '${process.execPath}' '${PAWL}' "$@"\n` });
  chmodSync(join(folder, 'bin/pawl'), 0o755);
  cpSync(packagePath('examples'), join(folder, 'clone/examples'), { recursive: true });
  const PATH = `${join(folder, 'bin')}:${env.PATH ?? process.env.PATH}`;
  const options = { cwd: join(folder, 'clone'), env: { ...process.env, ...env, PATH } };
  return { folder, ...(await promisify(execFile)('sh', ['-ec', script], options)) };
}

test('the tutorial ends with a pull request and a merged gain', { timeout: 900_000 }, async () => {
  const [gh, remote, REMOTE] = [fakeGh(), bareRemote(), 'https://github.com/me/overlaps'];
  const config = { 'user.name': 'Test', 'user.email': 'test@example.invalid', [`url.${remote}.insteadOf`]: REMOTE };
  for (const [key, value] of Object.entries(config)) git(remote, 'config', '--global', key, value);
  const { folder, stdout } = await follow('docs/tutorial.md', { AGENT: 'tuner', REMOTE, PATH: gh.PATH });
  expect(stdout).toMatch(/-linear is better than the original.*Opened the pull request/s);
  expect(git(join(folder, 'overlaps'), 'log', '--reverse', '--format=%an: %s', 'main')).toContain(
    'Test: Thank the reader\nTest: Tune CELL_SIZE',
  );
  expect(read(packagePath('docs/tutorial.md'))).toContain(read(packagePath('examples/overlaps/bench.mjs')));
});

test('the tutorial for skills repairs the skill, keeps a proven edit, and undoes that', async () => {
  const { spec } = commandAgent(`{
    skill_task: ({ prompt }) => {
      const [skill, request] = prompt.split('<request>');
      const groups = { [skill.includes('Upgrade notes') ? 'Upgrade notes' : 'Changed']: /^\\w+!:.*/gm, Added: /^feat:.*/gm, Fixed: /^fix:.*/gm };
      const lines = Object.entries(groups).flatMap(([name, commits]) => (request.match(commits) ? [name, ...request.match(commits)] : []));
      return { text: ['Release ' + request.match(/\\d[\\d.]+\\d/)[0], ...lines].join('\\n') };
    },
    skill_proposer: () => ({ candidates: [{
      title: 'Put breaking changes first', category: 'clarify_steps', dimension: 'coverage', strategy: 'group', rationale: 'Two tasks fail.',
      edits: [{ target_path: 'SKILL.md', execution_plan: { action: 'replace_text', old: 'the rest under', new: 'the rest under Upgrade notes,' } }],
    }] }),
  }`);
  const { folder, stdout } = await follow('docs/skill-tutorial.md', { AGENT: spec });
  expect(stdout).toMatch(/3 repairs.*Pass rate 50% → 100%.*1 edit kept/s);
  const skill = read(folder, 'skill-tutorial/release-notes/SKILL.md');
  expect([skill.includes('references/style.md'), skill.includes('Upgrade notes')]).toEqual([true, false]);
});
