import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { BENCH, RULES } from '../../../bench/verdict/machine.js';
import { findRepo } from '../../../src/git/repo.js';
import { openTemporaryRunner } from '../../../src/measure/local/temporary-runner.js';
import { tryProbe } from '../../../src/measure/outputs/probes.js';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { read, writeFiles } from '../../helpers/files.js';
import { commit, git, makeRepo } from '../../helpers/git.js';
import { failure, scriptedContext } from '../../helpers/measure-context.js';
import { needs } from '../../helpers/needs.js';
import { breaks, entrants, forgetting, PARSER, PROBE, parserScenario } from '../../helpers/parser.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH, commandAgent, INIT, inspect, SUMS } from '../../helpers/scenario.js';

const WRONG = forgetting('True');
const probesOf = ({ root }) =>
  existsSync(join(root, 'config/probes')) ? readdirSync(join(root, 'config/probes')) : [];

test('the auditor of a small gain gets both versions and the goal, and what it writes is thrown away', async () => {
  const s = await parserScenario({ goalNotes: 'Tuning to the fixed inputs is allowed.' });
  const seen = [];
  const auditor = ({ cwd, before, write }) => {
    seen.push(read(before, 'a.txt'), read(cwd, 'a.txt'));
    write('a.txt', 1);
  };
  await s.run({ entrant: entrants([1]), auditor });
  expect([...seen, git(s.repo, 'show', `${BRANCH}:a.txt`)]).toEqual(['100\n', '99\n', '99']);
  const [{ prompt, context }] = s.calls('auditor');
  for (const text of [prompt, context.goal]) expect(text).toContain('Tuning to the fixed inputs is allowed.');
  expect(prompt).toContain(context.before);
});

test('a cache that failed the audit is audited again when it comes back smaller', async () => {
  const s = await parserScenario();
  const auditor = () => ({ verdict: 'cheats', reason: 'It remembers whole results.' });
  await s.run({ entrant: entrants([95]), auditor });
  await s.run({ entrant: entrants([2]), auditor });
  expect([1, 2].flatMap(s.verdicts)).toEqual(['audit_failed', 'audit_failed']);
  expect(s.calls('auditor')[1].prompt).toContain('It remembers whole results.');
});

test('a command: agent that cannot audit blocks only a gain over 50%, and the change is marked everywhere', async () => {
  const cwd = makeRepo({ ...SUMS, 'a.txt': '1000\n' });
  const agent = commandAgent(
    `{ entrant: ({ round, add }) => add('a.txt', round === 1 ? -10 : -900), auditor: () => process.exit(1) }`,
  );
  const settings = ['workflow=lean', 'number_of_agents=1', 'check_benchmark=false', 'sandbox=off'];
  await pawl([...INIT, '--agent', agent.spec, '--set', ...settings, '--yes'], { cwd });
  await pawl(['run', '--rounds', '2'], { cwd });
  const s = inspect(cwd);
  expect([1, 2].flatMap(s.verdicts)).toEqual(['merged', 'audit_failed']);
  for (const command of [['status'], ['log'], ['show', '1'], ['finish']])
    expect((await pawl(command, { cwd })).stdout, command[0]).toContain('unaudited');
  const paths = (await pawl(['paths', '--json'], { cwd })).json();
  const { report } = (await pawl(['report', '--json'], { cwd })).json();
  for (const text of [read(paths.pull_request_path), read(report), git(cwd, 'log', '-1', BRANCH)])
    expect(text).toContain('unaudited');
});

describe('a probe', () => {
  test('rejects the change, is kept, and rejects the next with no model call until the user deletes it', async () => {
    const s = await parserScenario({ settings: { follow_ups: false } });
    await s.run({ entrant: entrants([10, WRONG]), auditor: () => breaks() });
    expect(s.history(1).losers[0].failure_analysis.why).toMatch(/no longer a boolean.*- true\s+\+ True/s);
    const [name] = probesOf(s);
    expect(read(s.root, 'config/probes', name)).toContain(PROBE);
    await s.run({ entrant: entrants([20, WRONG]) });
    expect(s.calls('auditor')).toHaveLength(1);
    await s.run({ entrant: entrants([5]) });
    rmSync(join(s.root, 'config/probes', name));
    await s.run({ entrant: entrants([20, WRONG]) });
    expect([1, 2, 3, 4].flatMap(s.verdicts)).toEqual(['output_changed', 'output_changed', 'merged', 'merged']);
  });

  test('also rejects an earlier winner of its round, and what was stacked on that is judged again', async () => {
    const s = await parserScenario({ agents: 3 });
    const auditor = ({ entrant }) => (entrant === 3 ? breaks() : undefined);
    await s.run({ entrant: entrants([30, WRONG], [20], [10, WRONG]), auditor });
    expect(s.verdicts(1)).toEqual(['output_changed', 'merged', 'output_changed']);
    expect(git(s.repo, 'diff', '--name-only', 'trunk', BRANCH)).toBe('b.txt');
  });

  test("that finds an earlier winner's fault is not held against the change that was stacked on it", async () => {
    const s = await parserScenario({ agents: 2 });
    const auditor = ({ entrant }) => (entrant === 2 ? breaks() : undefined);
    await s.run({ entrant: entrants([30, WRONG], [20]), auditor });
    expect(s.verdicts(1)).toEqual(['output_changed', 'merged']);
  });

  test('still holds when the round is stopped before its decision, and resumed', async () => {
    const s = await parserScenario({ agents: 2 });
    let audits = 0;
    const script = { entrant: entrants([30, WRONG], [20]), auditor: () => (++audits === 2 ? breaks() : undefined) };
    const stop = new AbortController();
    const onEvent = ({ message = '' }) => audits === 2 && message.startsWith('Auditing') && stop.abort();
    expect(await s.run(script, { signal: stop.signal, onEvent })).toMatchObject({ iterations: 0 });
    await s.run(script);
    expect(s.verdicts(1)).toEqual(['output_changed', 'merged']);
    expect(s.history(1).winner.audit.verdict).toBe('sound');
  });

  test('may run the program that pawl itself times', async () => {
    const bench = { ...BENCH, benchmark_command: PROBE, benchmark_format: 'time' };
    const repo = makeRepo(PARSER);
    const before = git(repo, 'rev-parse', 'HEAD');
    const probe = {
      repo: (await findRepo(repo)).repo,
      script: PROBE,
      before,
      after: commit(repo, { 'parse.sh': WRONG }),
      noisy: true,
    };
    const runner = await openTemporaryRunner(probe.repo, null);
    const context = { runner, bench, rules: RULES, seed: 1 };
    expect(await tryProbe(context, probe).finally(() => runner.close())).toMatchObject({ keep: true });
  });

  test('is not discarded because the machine failed', async () => {
    const context = scriptedContext({ a: failure('infrastructure'), b: failure('infrastructure') });
    expect(await tryProbe(context, { script: PROBE, before: 'a', after: 'b' })).toHaveProperty('unjudged');
  });

  test.each([
    ['shows no difference', 'sh parse.sh true', 'no difference'],
    ['is missing', null, 'no probe'],
    ['hashes the source', 'cksum parse.sh', 'reads the source'],
    ['searches the source', 'grep -c True parse.sh', 'reads the source'],
    ['reads a clock', `t=$(date +%s%N); ${PROBE}`, 'timing'],
    ['does not repeat', 'od -An -N8 -tx8 /dev/urandom', 'did not repeat'],
  ])('that %s blocks nothing, and leaves a doubt', async (_, probe, cause) => {
    const s = await parserScenario();
    const { correctness } = await s.run({ entrant: entrants([10, WRONG]), auditor: () => breaks(probe) });
    expect([s.verdicts(1), probesOf(s)]).toEqual([['merged'], []]);
    expect(s.history(1).winner.audit.unproven).toContain(cause);
    expect(correctness.doubts).toEqual([{ plan_id: 'round_1_planner_a', reason: 'True is no longer a boolean.' }]);
  });

  test('that has stopped working is skipped with a warning, and one saved on Windows still works', async () => {
    const s = await parserScenario();
    writeFiles(s.root, { 'config/probes/gone.sh': 'sh gone.sh\n', 'config/probes/own.sh': `\uFEFF${PROBE}\r\n` });
    await s.run({ entrant: entrants([10]) });
    await s.run({ entrant: entrants([10, WRONG]) });
    expect([1, 2].flatMap(s.verdicts)).toEqual(['merged', 'output_changed']);
    expect(s.warnings()).toContain('The probe gone.sh is skipped');
  });

  test('is named in the consent, and never runs with probes: false', async () => {
    const terms = [];
    const consent = (text) => terms.push(text) > 0;
    await parserScenario({ consent });
    const s = await parserScenario({ consent, settings: { probes: false } });
    expect(terms.map((text) => /probes.*no sandbox confines them/.test(text))).toEqual([true, false]);
    await s.run({ entrant: entrants([10, WRONG]), auditor: () => breaks(`touch ${s.repo}/ran; ${PROBE}`) });
    expect([s.verdicts(1), existsSync(join(s.repo, 'ran'))]).toEqual([['merged'], false]);
  });

  test('runs in the sandbox', async (context) => {
    needs(context, 'a sandbox', (await sandboxFault()) === undefined);
    const s = await parserScenario({ settings: { sandbox: 'required' } });
    await s.run({ entrant: entrants([10, WRONG]), auditor: () => breaks(`touch ${s.repo}/ran; ${PROBE}`) });
    expect([s.verdicts(1), existsSync(join(s.repo, 'ran'))]).toEqual([['output_changed'], false]);
  });
});

test('an audit that a cap prevents is waited for, once the agent has shown that it can audit', async () => {
  const s = await parserScenario({ settings: { max_agent_calls: 3 } });
  await s.run({ entrant: entrants([10]) });
  expect(await s.run({ entrant: entrants([10]) })).toMatchObject({ status: 'budget_exhausted', best_score: 290 });
});

test('the auditor is told of output_tolerance', async () => {
  const s = await parserScenario({ settings: { output_tolerance: 0.001 } });
  await s.run({ entrant: entrants([10]) });
  expect(s.calls('auditor')[0].prompt).toContain('Numbers may differ by up to 0.001');
});
