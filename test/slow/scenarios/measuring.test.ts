// How real processes are measured: on one core, watched, pruned, and with builds outside their checkouts.
import { availableParallelism } from 'node:os';
import { describe, expect, test } from 'vitest';
import { BENCH } from '../../../bench/verdict/machine.js';
import { findRepo } from '../../../src/git/repo.js';
import { canShareCore } from '../../../src/measure/local/run-parent.js';
import { openTemporaryRunner } from '../../../src/measure/local/temporary-runner.js';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { tempFolder, writeFiles } from '../../helpers/files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { needs } from '../../helpers/needs.js';
import { pawl } from '../../helpers/pawl.js';
import { SUMS, scenario } from '../../helpers/scenario.js';

const LEAN = { workflow: 'lean', number_of_agents: 1 };
const spin = (seconds) => `perl -e '1 until (times)[0] > ${seconds}'`;

describe.each(['off', 'required'])('with the sandbox %s', (sandbox) => {
  /** Runs the scripts as one job, each as a commit of its own. */
  async function runScripts(context, scripts, bench, mode) {
    needs(context, 'Linux and perl', canShareCore());
    needs(context, 'a sandbox', sandbox === 'off' || (await sandboxFault()) === undefined);
    const folder = makeRepo({ 'b.sh': '' });
    const runs = scripts.map((script, at) => {
      if (script !== scripts[at - 1]) commit(folder, { 'b.sh': script });
      return { commit: git(folder, 'rev-parse', 'HEAD'), command: 'benchmark', seed: 3 };
    });
    const runner = await openTemporaryRunner((await findRepo(folder)).repo, null);
    return runner
      .run({ bench: { ...BENCH, benchmark_command: 'sh b.sh', sandbox, ...bench }, runs, ...mode })
      .finally(() => runner.close());
  }

  test('two runs of one commit get a checkout each, and the same single core', async (context) => {
    const script = 'mkdir mine && sleep 0.2 && sed -n "s/^Cpus_allowed_list:.//p" /proc/self/status';
    const [one, other] = await runScripts(context, [script, script], {}, { together: true });
    expect([one, other]).toMatchObject([
      { ok: true, together: true },
      { ok: true, together: true, score: one.score },
    ]);
  });

  test('on one core, `time` is CPU time, which includes a process that was left behind', async (context) => {
    const samples = await runScripts(
      context,
      ['sleep 1', `(${spin(0.3)} &) | cat; sleep 0.1`],
      { benchmark_format: 'time' },
      { together: true },
    );
    expect(samples.map(({ score }) => score > 0.25)).toEqual([false, true]);
  });

  test('CPU time includes a server that is still running', async (context) => {
    const server = `perl -e '1 until (times)[0] > 0.3; open F, ">done"; sleep 60' >/dev/null 2>&1 &`;
    const [{ score }] = await runScripts(context, [`${server} until [ -e done ]; do sleep 0.2; done`], {
      benchmark_format: 'cpu',
    });
    expect(score).toBeGreaterThan(0.25);
  });

  test('a side that hangs does not take the other down with it', async (context) => {
    const samples = await runScripts(context, ['echo 1', 'sleep 60'], { benchmark_timeout_s: 2 }, { together: true });
    expect(samples).toMatchObject([{ ok: true }, { failure: 'timeout' }]);
  });

  test('watching tells waiting and parallel work from plain work', async (context) => {
    needs(context, 'two cores', availableParallelism() > 1);
    const brief = spin(0.015);
    const scripts = [
      `${spin(0.2)}; ${spin(0.2)}`,
      'sleep 0.5',
      `${spin(0.3)} & ${spin(0.3)} & ${spin(0.3)}; wait`,
      `for i in $(seq 10); do ${brief}; done`,
      `for i in $(seq 10); do ${brief} & ${brief} & ${brief} & ${brief}; wait; done`,
    ];
    const samples = await runScripts(context, scripts, { benchmark_format: 'cpu' }, { watch: true });
    expect(
      samples.map(({ threads, score }) => [threads.blocked_seconds > 0.3, threads.parallel_seconds > 0.25 * score]),
    ).toEqual([
      [false, false],
      [true, false],
      [false, true],
      [false, false],
      [false, true],
    ]);
  });

  test('prune_command reads the output so far, and ends only a candidate that it names', async (context) => {
    needs(context, 'a sandbox', sandbox === 'off' || (await sandboxFault()) === undefined);
    const files = {
      'bench.sh': `[ ! -e diverges ] || { echo "loss nan" >&2; sleep 150; }; ${SUMS['bench.sh']}`,
      'prune.sh': 'grep -q nan',
    };
    const s = await scenario({
      files,
      settings: { ...LEAN, number_of_agents: 2, sandbox, prune_command: 'sh prune.sh' },
    });
    await s.run({ entrant: ({ entrant, add, write }) => (entrant === 1 ? write('diverges', 1) : add('a.txt', -1)) });
    expect(s.verdicts(1)).toEqual(['regression', 'merged']);
    expect(s.history(1).losers[0].failure_analysis.why).toMatch(/prune_command ended the run.*loss nan/s);
    expect(s.json('config/settings.json').sealed_files).toContain('prune.sh');
  });
});

test('a change outside the repository is not credited to a candidate', async () => {
  const outside = tempFolder({ n: '0\n' });
  const s = await scenario({ files: { 'bench.sh': `echo $(($(cat a.txt) + $(cat ${outside}/n)))` }, settings: LEAN });
  await s.run({ entrant: ({ add }) => add('a.txt', -10) });
  writeFiles(outside, { n: '-50\n' });
  await s.run({ entrant: ({ add }) => add('b.txt', -10) });
  expect([1, 2].flatMap(s.verdicts)).toEqual(['merged', 'no_gain']);
  expect(s.warnings()).toContain('something outside the repository changed');
});

test.each([
  ['that the benchmark names', (out) => `cat ${out}/app`, /share a build folder: setup_command writes/],
  ['that only the scores give away', () => 'sh run.sh', /A no longer measures as A/],
])('compare refuses one build folder for both sides, %s', async (_, benchmark, message) => {
  const out = tempFolder();
  const cwd = makeRepo({ n: '100\n', 'run.sh': `cat ${out}/app` });
  commit(cwd, { n: '250\n' });
  const flags = [
    '--benchmark',
    benchmark(out),
    '--setup',
    `cp n ${out}/app`,
    '--direction',
    'lower',
    '--set',
    'sandbox=off',
  ];
  const { code, stderr } = await pawl(['compare', 'HEAD~1', 'HEAD', ...flags], { cwd });
  expect([code, stderr.replace(/\s+/g, ' ')]).toEqual([1, expect.stringMatching(message)]);
});

test("a time stays on the baseline's scale when the machine slows down, also across the user's own commit", async () => {
  const machine = tempFolder({ slowdown: '1\n' });
  const time = `$((($(cat a.txt) * 1000 + $$ % 100) * $(cat ${machine}/slowdown)))`;
  const files = { 'bench.sh': `echo "BenchmarkSum 100 ${time} ns/op"` };
  const s = await scenario({ files, settings: { ...LEAN, pairing: 'sequential', max_pairs: 12 } });
  writeFiles(machine, { slowdown: '3\n' });
  const first = await s.run({ entrant: ({ add }) => add('a.txt', -10) });
  expect(first).toMatchObject({
    ratio: expect.closeTo(0.9, 2),
    pairing: 'sequential',
    best_score: expect.closeTo(90e-6, 6),
  });
  expect((await pawl(['status'], { cwd: s.repo })).stdout).toMatch(/a ratio of 0\.90\d× \(95% interval/);
  git(s.repo, 'switch', '-q', first.branch);
  commit(s.repo, { 'a.txt': '45\n' });
  git(s.repo, 'switch', '-q', 'trunk');
  expect((await s.run({ entrant: ({ add }) => add('a.txt', 10) })).best_score).toBeCloseTo(45e-6, 6);
  const finished = (await pawl(['finish', '--json'], { cwd: s.repo })).json();
  expect(finished).toMatchObject({ ratio: expect.closeTo(0.45, 2), baseline_score: first.baseline_score });
});

test('choosing the method again leaves the best score of a noisy benchmark as it was proven', async () => {
  const files = { 'bench.sh': 'echo $(cat a.txt).$((PAWL_SEED % 97))' };
  const s = await scenario({ files, settings: { ...LEAN, pairing: 'sequential', max_pairs: 12 } });
  const { best_score } = await s.run({ entrant: ({ add }) => add('a.txt', -10) });
  s.set({ measuring: 'thorough' });
  expect(await s.run({ entrant: ({ add }) => add('a.txt', 10) }, { consent: () => true })).toMatchObject({
    best_score,
  });
  expect(s.json('tracking/baseline.json').method.asked).toBe('sequential thorough');
});

test('one core is tried again after a winner that had to be timed in turn', async (context) => {
  needs(context, 'Linux and perl', canShareCore());
  const files = { 'bench.sh': `${spin(0.05)}; sh wait.sh; echo $(cat a.txt).$((PAWL_SEED % 97))`, 'wait.sh': '' };
  const s = await scenario({ files, settings: { ...LEAN, max_pairs: 12 } });
  const baseline = s.json('tracking/baseline.json');
  const method = { ...baseline.method, pairing: 'together' };
  writeFiles(s.root, { 'tracking/baseline.json': JSON.stringify({ ...baseline, method }) });
  const entrant = ({ round, add, write }) => {
    add('a.txt', round === 1 ? -10 : 10);
    write('wait.sh', 'sleep 0.1');
  };
  expect(await s.run({ entrant }, { rounds: 2 })).toMatchObject({ pairing: 'sequential' });
  expect(s.history(1).winner.estimate.pairing).toBe('sequential');
});
