import { chmodSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { beforeAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { read, readJson, tempFolder } from '../helpers/files.js';
import { git } from '../helpers/git.js';
import { ACTION, pullRequest, ROOT, startAction } from '../helpers/github.js';
import { until } from '../helpers/pawl.js';

const temp = tempFolder();
const run = (workspace, inputs, env = {}) => startAction(workspace, inputs, { temp, env }).done;
const SCORE = { benchmark: 'cat score', direction: 'lower' };
const scores = (before, after, depth?) => pullRequest({ score: `${before}\n` }, { score: `${after}\n` }, depth);
const rendered = (markdown) => new MarkdownIt({ html: true, linkify: true }).render(markdown);

/** A PATH on which these scripts come first. */
function pathWith(programs) {
  const folder = tempFolder(
    Object.fromEntries(Object.entries(programs).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`])),
  );
  for (const name of Object.keys(programs)) chmodSync(join(folder, name), 0o755);
  return `${folder}:${process.env.PATH}`;
}

function expectError(result, message) {
  expect(result.code).toBeGreaterThan(0);
  expect(result.outputs).toEqual({ verdict: 'error', ratio: '', 'result-file': '' });
  expect(result.summary).toMatch(message);
  expect(result.commands).toEqual([expect.stringMatching(/^::error title=pawl::/)]);
}

// The first step installs and builds for real, and the others use its build.
beforeAll(async () => {
  const first = await run(scores(1, 1), SCORE, { NODE_ENV: 'production' });
  expect([first.code, first.outputs.verdict], first.log).toEqual([0, 'same']);
}, 600_000);

describe('compare', () => {
  test('a regression in any commit of the pull request fails the step, unless strict is false', async () => {
    const workspace = scores(100, 150);
    const [strict, lenient] = await Promise.all([run(workspace, SCORE), run(workspace, { ...SCORE, strict: 'false' })]);
    expect([strict.code, lenient.code]).toEqual([1, 0]);
    expect(strict.outputs).toMatchObject({ verdict: 'worse', ratio: '1.5' });
    expect(readJson(strict.outputs['result-file'])).toMatchObject({ a: { score: 100 }, b: { score: 150 } });
    expect(strict.summary).toMatch(/^## B is worse than A, by 50 \(50%\)/);
    expect(strict.commands).toEqual(['::error title=pawl::B is worse than A, by 50 (50%25).']);
    expect(lenient.commands).toEqual([expect.stringMatching(/^::warning .*B is worse/)]);
    expect(strict.log).not.toContain('Building pawl');
  });

  test('each input reaches the comparison, and nothing is left in the workspace or for later steps', async () => {
    const workspace = pullRequest({ 'my app/n': '2\n' }, { 'my app/n': '3\n' });
    const result = await run(workspace, {
      'working-directory': 'my app',
      base: 'HEAD~1',
      setup: 'cp n built\ntouch ready\n',
      benchmark: `test -z "$GITHUB_OUTPUT$GITHUB_STEP_SUMMARY$GITHUB_ENV$GITHUB_PATH" && echo "{\\"rate\\": $(cat built)}"`,
      format: 'json',
      metric: 'rate',
      direction: 'higher',
      guard: 'test -e ready',
      'same-output': 'echo $PAWL_SEED',
      settings: 'max_pairs=2\r\n\n  min_gain=1%\n',
    });
    expect([result.code, result.outputs.verdict, result.commands], result.log).toEqual([0, 'better', []]);
    expect(result.summary).toMatch(/HEAD\\~1.*from 2 pairs.*passed the guard.*The output is the same/s);
    expect([git(workspace, 'status', '--porcelain', '--ignored'), result.forLaterSteps]).toEqual(['', '']);
  });

  test('changed output fails the step, and stays text in the summary and the log', async () => {
    const workspace = pullRequest({ out: 'one\n' }, { out: '<img src=x>\n::add-mask::one\n##[error]two\n' });
    const result = await run(workspace, { ...SCORE, benchmark: 'echo 1', 'same-output': 'cat out' });
    expect([result.code, result.outputs.verdict, result.outputs.ratio]).toEqual([1, 'output_changed', '']);
    expect(rendered(result.summary)).toContain('&lt;img src=x&gt;');
    expect(result.log).toContain('##[error]two');
    expect(result.commands).toEqual([expect.stringMatching(/^::error title=pawl::B changes the output/)]);
  });

  test('a benchmark that fails is an error, even if strict is false', async () => {
    const result = await run(scores(1, 2), { ...SCORE, benchmark: 'echo ::notice::fine; exit 3', strict: 'false' });
    expectError(result, /has no score.*::notice::fine/s);
  });

  test('a checkout of depth 1, or of another commit than the merge, is an error', async () => {
    expectError(await run(scores(1, 2, 1), SCORE), /`fetch-depth: 2`/);
    const workspace = scores(1, 2, 3);
    expectError(await run(workspace, SCORE, { GITHUB_EVENT_NAME: 'pull_request_target' }), /not the pull request's/);
    const GITHUB_SHA = git(workspace, 'rev-parse', 'HEAD');
    git(workspace, 'checkout', '-q', 'HEAD^2');
    expectError(await run(workspace, SCORE, { GITHUB_SHA }), /not the pull request's merge commit/);
  });

  test('where bubblewrap cannot start, the summary says so, and sandbox=required fails', async () => {
    const env = { PATH: pathWith({ bwrap: 'echo "bwrap: setting up uid map: Permission denied" >&2; exit 1' }) };
    const result = await run(scores(2, 1), SCORE, env);
    expect([result.code, result.summary]).toEqual([0, expect.stringContaining('Commands run without a sandbox')]);
    expectError(await run(scores(2, 1), { ...SCORE, settings: 'sandbox=required' }, env), /cannot start here/);
  });

  test.each([
    ['SIGINT', /Stopped by SIGINT/],
    ['SIGKILL', /pawl did not finish/],
  ])('a step that is ended by %s has a summary and no good verdict', async (signal, message) => {
    const started = join(tempFolder(), 'started');
    const inputs = { ...SCORE, benchmark: `touch ${started}; sleep 2; echo 1`, settings: 'sandbox=off' };
    const { child, done } = startAction(scores(1, 2), inputs, { temp });
    await until(() => existsSync(started));
    child.kill(signal);
    const { code, summary, outputs } = await done;
    expect(code).not.toBe(0);
    expect([summary, outputs.verdict]).toEqual([expect.stringMatching(message), 'error']);
  });
});

describe('skill check', () => {
  const CHECK = { command: 'skill check' };
  const skill = (name, body) =>
    `---\nname: ${name}\ndescription: Tidies a folder. Use it when asked to tidy.\n---\n${body}\n`;
  const OLD = { 'skills/tidy/SKILL.md': skill('tidy', 'Read [this](old.md).') };

  test('a pull request fails only on the findings that it adds', async () => {
    const moved = pullRequest(OLD, { 'skills/tidy/SKILL.md': skill('tidy', 'First look.\n\nRead [this](old.md).') });
    const added = pullRequest(OLD, { 'more/neat/SKILL.md': skill('neat', 'Read [this](new~~x~~.md).') });
    const [same, all, worse, ignored] = await Promise.all([
      run(moved, CHECK),
      run(moved, { ...CHECK, findings: 'all' }),
      run(added, { ...CHECK, paths: 'skills\nmore/neat\n', host: 'claude-code' }),
      run(added, { ...CHECK, ignore: 'bom\nlink-broken' }),
    ]);
    expect([same, all, worse, ignored].map(({ code, outputs }) => `${code} ${outputs.verdict}`)).toEqual([
      '0 pass',
      '1 fail',
      '1 fail',
      '0 pass',
    ]);
    expect(same.summary).toMatch(/^## The skill check passed.*1 finding in the baseline/s);
    expect(rendered(worse.summary)).toMatch(/<td>more\/neat\/SKILL.md:5<\/td>\n<td>[^<]*new~~x~~\.md/);
    expect(worse.summary).not.toContain('old.md');
    expect(readJson(worse.outputs['result-file']).left_out).toEqual({ in_baseline: 1 });
  });

  test('a warning fails the step only if strict, and a long list is cut', async () => {
    const misnamed = Array.from({ length: 120 }, (_, at) => [`skills/s${at}/SKILL.md`, skill(`other${at}`, 'Tidy.')]);
    const workspace = pullRequest(OLD, Object.fromEntries(misnamed));
    const [strict, lenient] = await Promise.all([run(workspace, CHECK), run(workspace, { ...CHECK, strict: 'false' })]);
    expect([strict.code, lenient.code]).toEqual([1, 0]);
    expect(strict.summary).toMatch(/120 warnings.*Not shown: 20 more findings/s);
  });

  test('a path with no skill, or a base that was not fetched, is an error', async () => {
    expectError(await run(pullRequest(OLD, {}), { ...CHECK, paths: 'skills\nskils' }), /skils does not exist/);
    expectError(await run(pullRequest(OLD, {}, 1), CHECK), /`fetch-depth: 2`/);
  });
});

describe('inputs', () => {
  const COMMANDS = ['benchmark', 'setup', 'guard', 'same-output'];
  const OF_CHECK = ['paths', 'host', 'ignore', 'findings'];

  test.each(Object.keys(ACTION.inputs).filter((name) => !COMMANDS.includes(name)))('%s stays text', async (name) => {
    const ran = join(tempFolder(), 'ran');
    const text = `--help'"; touch ${ran}; $(touch ${ran}) \`touch ${ran}\` <img src=x>\n::add-mask::x\nverdict=better`;
    const others = OF_CHECK.includes(name)
      ? { command: 'skill check' }
      : { ...SCORE, benchmark: 'echo \'{"primary": 1}\'' };
    const result = await run(scores(1, 2), { ...others, [name]: text });
    expectError(result, /^## pawl has no result/);
    expect(existsSync(ran)).toBe(false);
    expect(rendered(result.summary)).not.toContain('<img');
  });

  test('all faults are named together, and so is an input of the other command', async () => {
    const result = await run(scores(1, 2), { strict: 'yes', paths: 'skills' });
    expectError(result, /strict: expected true or false.*benchmark: expected.*paths: not an input of compare/s);
  });

  test('the manual lists each input and output, and its workflows use no other', () => {
    const manual = read(ROOT, 'docs/ci.md');
    for (const name of Object.keys({ ...ACTION.inputs, ...ACTION.outputs }))
      expect(manual).toContain(`| \`${name}\` |`);
    const examples = [...manual.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
    const steps = examples.flatMap((example) => (example.jobs ? Object.values(example.jobs)[0].steps : example));
    const used = steps.filter(({ uses }) => uses?.includes('/pawl@')).flatMap((step) => Object.keys(step.with));
    expect(used).toContain('benchmark');
    expect(Object.keys(ACTION.inputs)).toEqual(expect.arrayContaining([...new Set(used)]));
  });
});

describe('building', () => {
  const oldNode = () => pathWith({ node: 'echo 18; exit 1' });

  test("with a Node that is too old, pawl uses the tool cache's, and the benchmark keeps the project's", async () => {
    const RUNNER_TOOL_CACHE = tempFolder();
    const cached = join(RUNNER_TOOL_CACHE, 'node/22.12.0/x64/bin/node');
    mkdirSync(dirname(cached), { recursive: true });
    symlinkSync(process.execPath, cached);
    const result = await run(
      scores(1, 2),
      { ...SCORE, benchmark: 'node || true' },
      { PATH: oldNode(), RUNNER_TOOL_CACHE },
    );
    expect(readJson(result.outputs['result-file']).a.score).toBe(18);
    expectError(await run(scores(1, 2), SCORE, { PATH: oldNode() }), /actions\/setup-node/);
  });

  test('a build that fails is quoted in the summary', async () => {
    const env = { npm_config_offline: 'true' };
    const result = await startAction(scores(1, 2), SCORE, { temp: tempFolder(), env }).done;
    expectError(result, /could not be built.*ENOTCACHED/s);
  });
});
