// Each failure gets a clear message. After the fix, the next run ends as an undisturbed one does.
import { spawnSync } from 'node:child_process';
import { appendFileSync, existsSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { needs } from '../helpers/needs.js';
import { outcomeOf } from '../helpers/outcome.js';
import { PAWL, pawl, startPawl, until } from '../helpers/pawl.js';
import { isAlive } from '../helpers/processes.js';
import { BRANCH, SUMS, scenario } from '../helpers/scenario.js';
import { FIRST_MERGES, sums } from '../helpers/sums.js';

let undisturbed;
beforeAll(async () => {
  const s = await sums();
  await s.run();
  undisturbed = outcomeOf(s);
});

/** Shell code that runs `code` the first time that it is reached after `arm`. */
function runOnce(code) {
  const mark = join(tempFolder(), 'armed');
  return { code: `if rm ${mark} 2>/dev/null; then ${code}; fi`, arm: () => writeFileSync(mark, '') };
}

describe('on a small disk of its own', () => {
  const MOUNTS = ['-rm', 'sh', '-c'];
  const canMount = spawnSync('unshare', [...MOUNTS, 'mount -t tmpfs none "$HOME"']).status === 0;

  /** Runs pawl with `disk` on 8 MB, then `fix`, then pawl again, and copies the disk back. */
  function runTwice(s, disk, fix) {
    const script = `set -e
      cp -a "$DISK/." "$COPY/in" && mount -t tmpfs -o size=8m none "$DISK" && cp -a "$COPY/in/." "$DISK"
      (cd "$REPO" && "$@" >/dev/null 2>"$COPY/said") && echo 0 || echo $?
      ${fix}
      (cd "$REPO" && "$@" >/dev/null)
      cp -a "$DISK/." "$COPY/out" && umount -l "$DISK" && rm -r "$DISK" && mv "$COPY/out" "$DISK"`;
    const env = { ...process.env, ONCE: '1', DISK: disk, REPO: s.repo, COPY: tempFolder() };
    const result = spawnSync('unshare', [...MOUNTS, script, 'sh', process.execPath, PAWL, 'run'], {
      env,
      encoding: 'utf8',
    });
    expect(result.status, result.stderr).toBe(0);
    return { code: Number(result.stdout), said: read(env.COPY, 'said') };
  }

  const FILL = 'cat /dev/zero >"$DISK/filler" 2>/dev/null';
  test.for([
    ['repository', 'an agent'],
    ['repository', 'the benchmark'],
    ['worktrees', 'an agent'],
  ])('the disk of the %s fills up while %s runs', async ([which, who], context) => {
    needs(context, 'unshare with user namespaces', canMount);
    const { code, arm } = runOnce(FILL);
    const worktree_root = tempFolder();
    const hook = who === 'an agent' ? { before: code } : { files: { 'bench.sh': `${code}\n${SUMS['bench.sh']}` } };
    const s = await sums({ ...hook, settings: { worktree_root } });
    arm();
    const first = runTwice(s, which === 'repository' ? s.repo : worktree_root, 'rm "$DISK/filler"');
    expect(first).toEqual({ code: 1, said: expect.stringMatching(/The disk is full.*pawl clean/) });
    expect(first.said).not.toMatch(/^\s+at /m);
    expect([s.merges(), s.verdicts(1)]).toEqual([FIRST_MERGES, ['merged', 'merged', 'regression']]);
    // Only a call that was running, and could not write, is made again.
    if (who !== 'an agent') expect(s.calls()).toEqual(undisturbed.calls);
  });

  test.for(['.omc', '.git/objects', '.git/refs'])('%s turns read-only in mid-round', async (folder, context) => {
    needs(context, 'unshare with user namespaces', canMount);
    const { code, arm } = runOnce(`mount --bind -o ro "$DISK/${folder}" "$DISK/${folder}"`);
    const s = await sums({ before: code });
    arm();
    const first = runTwice(s, s.repo, `umount "$DISK/${folder}"`);
    expect(first).toEqual({ code: 1, said: expect.stringMatching(/Make (it|that folder) writable/) });
    // The first reply cannot be stored if the state is read-only.
    expect(outcomeOf(s)).toEqual({
      ...undisturbed,
      calls: folder === '.omc' ? ['round_1/entrant_1', ...undisturbed.calls].sort() : undisturbed.calls,
    });
  });
});

describe('a deleted worktree', () => {
  test('between runs', async () => {
    const worktree_root = tempFolder();
    const s = await sums({ settings: { worktree_root } });
    await s.runUntil('tournament');
    rmSync(worktree_root, { recursive: true });
    await s.run();
    expect(outcomeOf(s)).toEqual(undisturbed);
  });

  test('while an agent works in it', async () => {
    const s = await scenario({ settings: { workflow: 'lean', number_of_agents: 1 } });
    let turns = 0;
    await s.run({
      entrant({ add, cwd }) {
        add('a.txt', -10);
        if (++turns === 1) rmSync(cwd, { recursive: true });
      },
    });
    expect([turns, s.verdicts(1)]).toEqual([2, ['merged']]);
    expect(s.warnings()).toContain('was deleted while in use');
  });

  test('while it is measured', async () => {
    const { code, arm } = runOnce('rm -rf "$PWD"');
    const s = await sums({ files: { 'bench.sh': `${SUMS['bench.sh']}${code}\n` } });
    arm();
    await s.run();
    expect([s.merges(), s.verdicts(1)]).toEqual([FIRST_MERGES, ['merged', 'merged', 'regression']]);
  });
});

test('a damaged state file is named and left alone, and an incomplete last line is dropped', async () => {
  const s = await sums();
  await s.runUntil('tournament');
  const files = ['state/current_round.json', 'state/agent-settings.json', 'state/calls/ledger.jsonl'];
  for (const path of [...files, 'tracking/baseline.json', 'tracking/raw_data.json'].map((name) => join(s.root, name))) {
    const whole = read(path);
    writeFileSync(path, `\0\0${whole}`);
    await expect(s.run()).rejects.toThrow(`${path} is damaged`);
    expect(read(path)).toBe(`\0\0${whole}`);
    writeFileSync(path, whole);
  }
  appendFileSync(join(s.root, 'state/calls/ledger.jsonl'), '{"format_version":1,"type":"lau');
  await s.run();
  expect(s.warnings).toEqual([expect.stringMatching(/The last line of .*ledger.jsonl was cut short/)]);
  expect(outcomeOf(s)).toEqual(undisturbed);
});

test("a stale git lock is named, and the user's own is neither needed nor removed", async () => {
  const s = await sums();
  const lock = `.git/refs/heads/${BRANCH}.lock`;
  writeFiles(s.repo, { [lock]: '', '.git/index.lock': '' });
  await expect(s.run()).rejects.toThrow(`If no git command is running, delete ${join(s.repo, lock)}`);
  rmSync(join(s.repo, lock));
  await s.run();
  expect(outcomeOf(s)).toEqual({ ...undisturbed, locks: ['index.lock'] });
});

test('closed output pipes do not end the run', async () => {
  const s = await sums();
  const { child, done } = startPawl(['run', '--json'], { cwd: s.repo });
  child.stdout.destroy();
  child.stderr.destroy();
  expect((await done).code).toBe(0);
  expect(outcomeOf(s)).toEqual(undisturbed);
});

test('a benchmark that prints without end, and whose grandchild holds the pipe, ends at its deadline', async () => {
  const pids = join(tempFolder(), 'pids');
  const endless = `if [ $(cat c.txt) -gt 100 ]; then (sleep 600 & echo $! >>${pids}); yes 1; fi\n`;
  const s = await sums({ files: { 'bench.sh': endless + SUMS['bench.sh'] }, settings: { benchmark_timeout_s: 2 } });
  await s.run();
  expect([s.merges(), s.verdicts(1)]).toEqual([FIRST_MERGES, ['merged', 'merged', 'timeout']]);
  expect(s.history(1).losers[0].failure_analysis.why).toMatch(/2 s/);
  expect(read(pids).trim().split('\n').filter(isAlive)).toEqual([]);
});

test('an agent that outlives a killed pawl is ended before its worktree is used, and its call is charged', async () => {
  const pid = join(tempFolder(), 'pid');
  const { code, arm } = runOnce(
    `echo $$ >${pid}.new; mv ${pid}.new ${pid}; while :; do echo 100 >${pid}.a; mv ${pid}.a a.txt; sleep 0.05; done`,
  );
  const s = await sums({ before: code });
  arm();
  const first = startPawl(['run'], { cwd: s.repo });
  const agent = await until(() => existsSync(pid) && Number(read(pid)));
  first.child.kill('SIGKILL');
  await first.done;
  expect(isAlive(agent)).toBe(true);
  expect((await pawl(['status', '--json'], { cwd: s.repo })).json()).toMatchObject({ status: 'paused' });
  expect((await pawl(['run'], { cwd: s.repo })).stderr).toContain('Ended 1 command');
  expect(isAlive(agent)).toBe(false);
  expect(outcomeOf(s)).toEqual(undisturbed);
  const { spending } = (await pawl(['status', '--json'], { cwd: s.repo })).json();
  expect(spending).toMatchObject({ calls: 6, cost_usd: 0.06 });
});

test('an agent that costs $0.75 and changes nothing stops at a cap of $3, across a kill', async () => {
  const calls = join(tempFolder({ calls: '' }), 'calls');
  const s = await sums({
    agent: `command:echo call >>${calls}; [ $(wc -l <${calls}) -ne 2 ] || sleep 600
      echo '{"output": "Nothing to do.", "usage": {"cost_usd": 0.75}}'`,
    settings: { max_cost_usd: 3, max_iterations: 50, number_of_agents: 1 },
  });
  const first = startPawl(['run'], { cwd: s.repo });
  await until(() => read(calls) === 'call\n'.repeat(2));
  first.child.kill('SIGKILL');
  await first.done;
  expect(await s.run()).toMatchObject({ status: 'budget_exhausted', cost_usd: 3 });
  expect(read(calls)).toBe('call\n'.repeat(4));
});
