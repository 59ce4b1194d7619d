// The commands here stand in for Go: each lists its build cache, and adds a file to it.
import { beforeEach, expect, test } from 'vitest';
import { sandboxFault } from '../../src/measure/sandbox/sandbox.js';
import { warmCacheOf, warmingFrom } from '../../src/measure/sandbox/warm-cache.js';
import { commit, git } from '../helpers/git.js';
import { needs } from '../helpers/needs.js';
import { pawl } from '../helpers/pawl.js';
import { busyRepo, shellTopic } from '../helpers/shell-agent.js';
import { project } from './project.js';

beforeEach(async (context) => needs(context, 'a sandbox', (await sandboxFault()) === undefined));

test('every tree starts from what the trusted commit compiled, and no other tree can change that', async () => {
  const build = 'mkdir -p "$GOCACHE"; cat "$GOCACHE/entry" || echo 0; cat score > "$GOCACHE/entry"';
  const { top, head, folder, runner, bench } = await project({}, { sandbox: 'required', benchmark_command: build });
  const direct = `echo 9 > ${warmCacheOf(folder)}/GOCACHE/entry`;
  const [second, third] = [commit(top, { score: '2\n' }), commit(top, { score: '3\n' })];
  const warming = warmingFrom(head, runner);
  const found = async (commit, changes = {}) => {
    const runs = [{ commit, command: 'benchmark', seed: 1 }];
    const [{ score, failure }] = await warming.run({ bench: { ...bench, ...changes }, runs });
    return score ?? failure;
  };
  expect([await found(head), await found(second), await found(second)]).toEqual([0, 1, 2]);
  expect(await found(second, { benchmark_command: `${direct} && echo 1` })).toBe('logic_error');
  expect([await found(third), await found(head)]).toEqual([1, 1]);
});

test("after `pawl clean`, a run fills the cache from the user's commit, and `.pawl/try` starts from it", async (context) => {
  const guard = 'mkdir -p "$GOCACHE"; cat "$GOCACHE/entry" || cat a.tx? > "$GOCACHE/entry"; test ! -e show';
  const user = busyRepo({ 'go.mod': '', 'a.txt': '41\n' });
  const topic = await shellTopic(context, 'on', { user, guard });
  await topic.play('echo 30 > a.txt');
  expect(git(user.repo, 'show', 'improve/smaller_sum:a.txt')).toBe('30');
  expect((await pawl(['clean'], { cwd: user.repo })).code).toBe(0);
  const [printed] = await topic.play('echo 20 > a.txt; touch show; .pawl/try');
  expect(printed).toMatch(/Guard: FAILED.*\b41\b/s);
  expect(printed).not.toContain('No such file');
});
