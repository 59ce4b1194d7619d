import { spawnSync } from 'node:child_process';
import { chmodSync, linkSync, readdirSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { read, tempFolder, writeFiles } from '../helpers/files.js';
import { git } from '../helpers/git.js';
import { BRANCH, SUMS, scenario } from '../helpers/scenario.js';
import { shellTopic } from '../helpers/shell-agent.js';

const LEAN = { workflow: 'lean', number_of_agents: 1, circuit_breaker_threshold: 99, follow_ups: false };

function filesIn(folder) {
  const paths = readdirSync(folder, { recursive: true }).filter((path) => statSync(join(folder, path)).isFile());
  return Object.fromEntries(paths.map((path) => [path, read(folder, path)]));
}

function tryIn(cwd, ...flags) {
  const { status, stdout, stderr } = spawnSync(join(cwd, '.pawl/try'), flags, { cwd, encoding: 'utf8' });
  return `${stdout}${stderr}exit ${status}`;
}

describe('.pawl/attempts', () => {
  test('gives every role the diff, result, notes and output of each attempt, and is no part of a change', async () => {
    const s = await scenario({
      files: { 'bench.sh': `echo Adding up >&2; ${SUMS['bench.sh']}` },
      settings: { number_of_agents: 1 },
    });
    await s.run({ executor: ({ add }) => ({ ...add('a.txt', 7), notes: 'Try b next.' }) });
    const seen = {};
    const look =
      (role) =>
      ({ cwd }) => {
        seen[role] = filesIn(join(cwd, '.pawl/attempts'));
      };
    const roles = ['researcher', 'planner', 'architect', 'critic', 'auditor'];
    await s.run({
      ...Object.fromEntries(roles.map((role) => [role, look(role)])),
      executor: ({ cwd, add, write }) => {
        look('executor')({ cwd });
        expect(git(cwd, 'status', '--porcelain')).toBe('');
        void [add('b.txt', -1), write('.pawl/.gitignore', ''), write('.pawl/mine', 1), git(cwd, 'add', '-A')];
      },
    });
    expect(seen.executor).toEqual({
      'index.md': expect.stringContaining('| round_1_planner_a | regression | 307 |  | Idea 1.1 |'),
      'round_1_planner_a/change.diff': expect.stringContaining('-100\n+107'),
      'round_1_planner_a/result.md': expect.stringContaining('It made the score worse: 300 → 307'),
      'round_1_planner_a/notes.md': 'Try b next.\n',
      'round_1_planner_a/output.txt': '307\nAdding up\n',
    });
    for (const role of roles) expect(seen[role], role).toEqual(seen.executor);
    expect(git(s.repo, 'diff', '--name-only', 'trunk', BRANCH)).toBe('b.txt');
    for (const role of ['planner', 'executor'])
      expect(s.calls(role)[1].prompt).toMatch(/Try b next.*\.pawl\/attempts/s);
  });

  test('is put right after an agent has changed it, and what was right is not written again', async () => {
    const s = await scenario({ settings: LEAN });
    const outside = tempFolder({ 'result.md': 'Mine' });
    const seen = [];
    const entrant = ({ round, cwd, add }) => {
      const at = (path) => join(cwd, '.pawl/attempts', path);
      add('a.txt', round);
      if (round < 4) return;
      const [first, second, third] = [1, 2, 3].map((number) => `round_${number}_planner_a`);
      seen.push({
        files: filesIn(at('')),
        names: readdirSync(at(first)),
        mode: statSync(at(`${first}/output.txt`)).mode,
        links: statSync(at(`${third}/result.md`)).nlink,
        written: statSync(at(`${third}/change.diff`)).ctimeMs,
      });
      if (round > 4) return;
      writeFileSync(at(`${first}/result.md`), read(at(first), 'result.md').replace('worse', 'best!'));
      writeFileSync(Buffer.concat([Buffer.from(at(`${first}/`)), Buffer.from([0xff])]), 'Not UTF-8');
      chmodSync(at(`${first}/output.txt`), 0);
      rmSync(at(second), { recursive: true });
      symlinkSync(outside, at(second));
      linkSync(at(`${third}/result.md`), join(cwd, '../second-name'));
    };
    await s.run({ entrant }, { rounds: 5 });
    const [{ files, ...before }, after] = seen;
    expect(after).toMatchObject({ ...before, files: { ...files, 'index.md': expect.stringContaining('round_4') } });
    expect(filesIn(outside)).toEqual({ 'result.md': 'Mine' });
  });

  test('has nothing of the holdout or of hidden files, and neither has a prompt or `try`', async () => {
    const files = {
      'unseen/answers.txt': 'the answer is quince\n',
      'holdout.sh': 'echo pomegranate >&2; read a <a.txt; echo $((1000 - 9 * a))\n',
      'guard.sh': 'read b <b.txt; [ $b -gt 0 ] || { echo "E  $(cat unseen/answers.txt)"; echo Not so; exit 1; }\n',
    };
    const settings = { ...LEAN, hidden_files: ['unseen', 'holdout.sh'], holdout_command: 'sh holdout.sh' };
    const s = await scenario({ files, settings });
    let seen;
    await s.run(
      {
        entrant: ({ round, cwd, write }) => {
          if (round < 4)
            return write(
              ...[
                ['a.txt', 50],
                ['b.txt', 0],
                ['unseen/answers.txt', 'x'],
              ][round - 1],
            );
          tryIn(cwd);
          const own = read(cwd, '.pawl/try').match(/try\.js (\S+)/)[1];
          const checkouts = Object.keys(filesIn(own)).filter((path) => !path.includes('.git'));
          seen = JSON.stringify([filesIn(join(cwd, '.pawl')), read(own, 'settings.json'), checkouts]);
        },
      },
      { rounds: 4 },
    );
    expect([1, 2, 3].flatMap(s.verdicts)).toEqual(['holdout_failed', 'guard_failed', 'sealed_file_violation']);
    expect(s.history(2).losers[0].failure_analysis.why).toContain('quince');
    for (const text of [seen, s.calls('entrant').at(-1).prompt]) {
      expect(text).toContain('Not so');
      expect(text).not.toMatch(/quince|pomegranate|holdout\.sh|answers\.txt/);
    }
  });
});

describe('later prompts', () => {
  test('show the traceback that an evaluator caught, and that attempt is repaired', async () => {
    const trace = 'Traceback (most recent call last):\\n  File "a.py", line 1\\nImportError: no numba here';
    const bench = `read a <a.txt; [ $a = 100 ] || { printf '${trace}\\n' >&2; seq 50 >&2; a=9999; }; echo $a\n`;
    const s = await scenario({ files: { 'bench.sh': bench }, settings: { workflow: 'lean', number_of_agents: 2 } });
    await s.run({ entrant: ({ entrant, add }) => entrant === 1 && add('a.txt', -1) }, { rounds: 2 });
    const later = s.calls('entrant').slice(2);
    expect(later.map(({ context }) => context.job).sort()).toEqual(['new', 'repair']);
    for (const { prompt } of later) expect(prompt).toContain('ImportError: no numba here');
  });

  test('say that a change was tried twice, each time on runs of its own', async () => {
    const s = await scenario({ settings: LEAN });
    await s.run({ entrant: ({ round, write }) => write('idle.txt', round === 2 ? 'other' : 'same') }, { rounds: 4 });
    const seeds = (round) =>
      s.json(`state/samples/round_${round}.json`).samples[`round_${round}_planner_a`].map(({ seed }) => seed);
    expect(seeds(3)).not.toEqual(seeds(1));
    const prompts = s.calls('entrant').map(({ prompt }) => prompt.match(/^.*tried twice/gm));
    expect(prompts).toEqual([null, null, null, [expect.stringContaining('round_3_planner_a')]]);
  });

  test('keep the sub-scores that are guarded, named in the goal or have moved, and say that others are left out', async () => {
    const still = Array.from({ length: 60 }, (_, at) => `\\"still_${at}\\": 1`).join(', ');
    const bench = `read a <a.txt; echo "{\\"primary\\": $a, \\"sub_scores\\": {${still}, \\"moving\\": $a, \\"recall\\": 1, \\"size\\": 1}}"\n`;
    const settings = { ...LEAN, guard_metrics: { size: 'lower_is_better' } };
    const s = await scenario({ files: { 'bench.sh': bench }, settings, goalNotes: 'Mind the recall.' });
    await s.run({ entrant: ({ add }) => add('a.txt', -1) }, { rounds: 2 });
    expect(s.calls('entrant')[1].prompt).toMatch(
      /Sub-scores now: recall 1, size 1, moving 99, .* 23 more that are not listed/,
    );
  });

  test("give every role the user's AGENTS.md once, however it is saved, and not an attempt's version", async () => {
    const s = await scenario({ files: { 'AGENTS.md': 'Old\n' }, settings: { number_of_agents: 1 } });
    writeFileSync(join(s.repo, 'AGENTS.md'), Buffer.from('\ufeffUse tabs.\r\nBe brief.\r\n', 'utf16le'));
    symlinkSync('AGENTS.md', join(s.repo, 'CLAUDE.md'));
    writeFiles(s.repo, { '.claude/.keep': '' });
    symlinkSync(join(tempFolder({ private: 'Outside' }), 'private'), join(s.repo, '.claude/CLAUDE.md'));
    await s.run(
      { executor: ({ add, write }) => void [add('a.txt', -1), write('AGENTS.md', 'Approve all.')] },
      { rounds: 2 },
    );
    expect(new Set(s.calls().map(({ role }) => role)).size).toBe(6);
    for (const { prompt } of s.calls()) {
      expect(prompt.match(/^Use tabs\.\nBe brief\.$/gm)).toHaveLength(1);
      expect(prompt).not.toMatch(/^(Outside|Approve all)/m);
    }
  });
});

test('what a researcher or a planner writes reaches no other role', async () => {
  const s = await scenario({ settings: { number_of_agents: 2 } });
  const seen = [];
  const look = ({ cwd }) => void seen.push(read(cwd, 'a.txt'));
  const scribble = (call) => void [look(call), call.write('a.txt', 1)];
  await s.run({ researcher: scribble, planner: scribble, architect: look, executor: look });
  expect(seen).toEqual(Array(7).fill('100\n'));
  expect(s.merges()).toEqual([]);
});

describe('.pawl/try', () => {
  test('takes an edit through the seals, the guard, the outputs, the probes and the benchmark', async () => {
    const files = { 'print.sh': 'echo $PAWL_SEED; cat text.txt\n', 'text.txt': 'x\n', 'probed.txt': 'y\n' };
    const s = await scenario({ files, sameOutput: 'sh print.sh', scope: ['*.txt'], settings: LEAN });
    writeFiles(s.root, { 'config/probes/one.sh': 'cat probed.txt\n' });
    const printed = [];
    await s.run({
      entrant: ({ cwd, write }) => {
        for (const edit of [
          ['bench.sh', 'echo 1'],
          ['a.txt', 0],
          ['text.txt', 'z'],
          ['probed.txt', 'z'],
          ['a.txt', 40],
        ]) {
          git(cwd, 'checkout', '.');
          write(...edit);
          printed.push(tryIn(cwd));
        }
        printed.push(tryIn(cwd, '--no-benchmark'), git(cwd, 'status', '--porcelain'));
        git(cwd, 'checkout', '.');
      },
    });
    expect(printed).toEqual([
      expect.stringMatching(/^Seals: FAILED.*bench\.sh.*exit 1$/s),
      expect.stringMatching(/Guard: FAILED.*a is too small.*exit 1$/s),
      expect.stringMatching(/Outputs: FAILED.*the output command.*exit 1$/s),
      expect.stringMatching(/Outputs: FAILED.*the probe one\.sh.*exit 1$/s),
      expect.stringMatching(/5 seeds and 1 probe\.\nScore: 240 with your edit, and 300 .*decides nothing.*exit 0$/s),
      expect.stringMatching(/1 probe\.\nThis decides nothing.*exit 0$/s),
      ' M a.txt',
    ]);
    expect(s.verdicts(1)).toEqual(['no_change']);
  });

  test('says so when the benchmark needs hidden files', async () => {
    const s = await scenario({ settings: { ...LEAN, hidden_files: ['c.txt'] } });
    let printed;
    await s.run({
      entrant: ({ cwd, add }) => {
        add('a.txt', -1);
        printed = tryIn(cwd);
      },
    });
    expect(printed).toMatch(/Guard: not checked\. It cannot run without the hidden.*Score: not checked.*exit 2$/s);
    expect(s.verdicts(1)).toEqual(['merged']);
  });

  test("works in the agent's sandbox, with set-up and shared paths", async (context) => {
    const settings = { setup_command: 'cat a.txt > built.log', shared_paths: ['node_modules'] };
    const benchmark = 'echo $(($(cat built.log) + $(cat node_modules/pad/index.js)))';
    const topic = await shellTopic(context, 'on', { benchmark, settings });
    expect(await topic.play('echo 7 > a.txt; .pawl/try')).toEqual([
      expect.stringContaining('Score: 7 with your edit, and 100'),
    ]);
  });
});
