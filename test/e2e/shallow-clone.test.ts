import { expect, test } from 'vitest';
import { tempFolder } from '../helpers/files.js';
import { commit, git, makeRepo } from '../helpers/git.js';
import { pawl } from '../helpers/pawl.js';

const MEASURE = ['--benchmark', 'echo 1', '--direction', 'lower'];
const EVALUATE = ['skill', 'evaluate', '--skill-path', 'tidy', '--agent', 'command:true', '--yes'];

function origin() {
  const task = { id: 'one', prompt: 'Tidy up', judge: { type: 'contains', expected: ['done'] } };
  const folder = makeRepo({
    'tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies a folder. Use it when asked to tidy.\n---\nTidy up.\n',
    'suite.json': JSON.stringify({ tasks: [task] }),
    'old.json': JSON.stringify({ tasks: [{ ...task, commit: 'HEAD~2' }] }),
  });
  commit(folder);
  return folder;
}

test.each([
  [['compare', 'HEAD~2', 'HEAD', ...MEASURE]],
  [[...EVALUATE, '--task-suite', 'suite.json', '--against', 'HEAD~2']],
  [[...EVALUATE, '--task-suite', 'old.json', '--standalone']],
  [['init', '--goal', 'Less', ...MEASURE, '--agent', 'tuner', '--yes', '--set', 'target_branch=main']],
])('%j names fetch-depth in a shallow clone, and only there', async (args) => {
  const [whole, shallow] = [origin(), tempFolder()];
  git(shallow, 'clone', '-q', '--depth=1', `file://${whole}`, '.');
  const [inWhole, inShallow] = await Promise.all([whole, shallow].map((cwd) => pawl(args, { cwd })));
  expect([inShallow.code, inShallow.stderr]).toEqual([2, expect.stringContaining('`fetch-depth: 2`')]);
  expect([inWhole.code, inWhole.stderr]).toEqual([2, expect.not.stringContaining('fetch-depth')]);
});
