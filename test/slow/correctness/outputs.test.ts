import { expect, test } from 'vitest';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { entrants, forgetting, PARSER, parserScenario } from '../../helpers/parser.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, commandAgent, INIT, inspect, SUMS } from '../../helpers/scenario.js';

const sameOutput = 'sh outputs.sh';

test('a change in stdout or exit code loses before any timing, and shows the seed and the lines', async () => {
  const s = await parserScenario({ agents: 3, sameOutput });
  await s.run({ entrant: entrants([30, forgetting('TRUE')], [20, `${PARSER['parse.sh']}exit 3`], [10]) });
  expect(s.verdicts(1)).toEqual(['output_changed', 'output_changed', 'merged']);
  expect(s.history(1).losers.map(({ failure_analysis }) => failure_analysis.why)).toEqual([
    expect.stringMatching(/PAWL_SEED=\d+:\s+line 3\s+- true\s+\+ TRUE/),
    expect.stringContaining('exit code 0 became 3'),
  ]);
  expect(s.history(1).losers.map(({ score }) => score)).toEqual([null, null]);
  expect(s.history(1).winner.checks).toMatchObject({
    guard: true,
    seeds: 5,
    probes: 0,
    lines: { added: 1, removed: 1 },
  });
});

test("small differences may not add up past output_tolerance, and the user's own commit becomes the reference", async () => {
  const files = { 'pi.txt': '1000\n', 'outputs.sh': 'echo "$PAWL_SEED"; cat pi.txt\n' };
  const s = await parserScenario({ files, sameOutput, settings: { output_tolerance: 0.01, follow_ups: false } });
  const drift = {
    entrant: ({ add }) => {
      add('a.txt', -10);
      add('pi.txt', 6);
    },
  };
  await s.run(drift, { rounds: 2 });
  git(s.repo, 'switch', '-q', BRANCH);
  commit(s.repo, { 'pi.txt': '2000\n' });
  git(s.repo, 'switch', '-q', 'trunk');
  await s.run(drift);
  expect([1, 2, 3].flatMap(s.verdicts)).toEqual(['merged', 'output_changed', 'merged']);
});

test.each([
  ['beside the files of --seal', { sameOutput, seal: ['bench.sh'] }],
  ['inside a wide --scope', { sameOutput, scope: ['*.sh', '*.txt'] }],
  ['when it was added to settings.json by hand', {}],
])("the output command's script is sealed %s", async (_, options) => {
  const s = await parserScenario(options);
  s.set({ same_output_command: sameOutput });
  const entrant = ({ add, write }) => {
    add('a.txt', -10);
    write('outputs.sh', `${PARSER['outputs.sh']}# edited`);
  };
  await s.run({ entrant }, { consent: () => true });
  expect(s.verdicts(1)).toEqual(['sealed_file_violation']);
});

test.each([
  ['varies with one seed', 'date +%s', /Two runs of the same code with PAWL_SEED=\d+ differ/],
  ['cannot run', 'sh missing.sh', /printed nothing.*commit its files/s],
])('init exits 1 for an output command that %s', async (_, command, message) => {
  const cwd = makeRepo({ ...SUMS, ...PARSER });
  const flags = ['--same-output', command, '--agent', commandAgent().spec, '--set', 'check_benchmark=false', '--yes'];
  const { code, stderr } = await pawl([...INIT, ...flags], { cwd });
  expect([code, inspect(cwd).refs('refs/heads')]).toEqual([1, ['trunk']]);
  expect(stderr.replace(/\s+/g, ' ')).toMatch(message);
});

test.each([
  ['the seed', 'for word in true TRUE; do sh parse.sh $word; done', 'ignores PAWL_SEED', 'protects nothing'],
  ['the code', 'echo $PAWL_SEED', 'protects nothing', 'ignores PAWL_SEED'],
])('init warns of an output command that ignores %s', async (_, script, warning, other) => {
  const s = await parserScenario({ files: { 'outputs.sh': script }, sameOutput });
  expect(s.warnings()).toContain(warning);
  expect(s.warnings()).not.toContain(other);
});

test('compare reports a changed output in place of a gain, and --strict fails on it', async () => {
  const cwd = makeRepo({ ...SUMS, ...PARSER });
  commit(cwd, { 'a.txt': '90\n' });
  commit(cwd, { 'a.txt': '50\n', 'parse.sh': forgetting('TRUE') });
  const flags = ['--benchmark', 'sh bench.sh', '--direction', 'lower', '--same-output', sameOutput];
  const compare = (b, ...more) => pawl(['compare', 'HEAD~2', b, ...flags, ...more], { cwd });
  const [same, changed, strict] = await Promise.all([
    compare('HEAD~1', '--strict'),
    compare('HEAD', '--json'),
    compare('HEAD', '--strict'),
  ]);
  expect([same.code, changed.code, strict.code]).toEqual([0, 0, 1]);
  expect(same.stdout).toMatch(/B is better.*The output is the same on 5 seeds/s);
  expect(changed.json()).toMatchObject({
    verdict: 'output_changed',
    seed: expect.any(Number),
    difference: 'line 3\n- true\n+ TRUE',
  });
  expect(strict.stdout).toMatch(/PAWL_SEED=\d+:\s+line 3/);
});
