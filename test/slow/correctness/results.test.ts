import { expect, test } from 'vitest';
import { read, writeFiles } from '../../helpers/files.js';
import { commit, git } from '../../helpers/git.js';
import { breaks, entrants, forgetting, PROBE, parserScenario } from '../../helpers/parser.js';
import { pawl } from '../../helpers/pawl.js';
import { BRANCH } from '../../helpers/scenario.js';

/** What the user reads after `pawl finish`: the status, the page and the pull request. */
async function finished({ repo: cwd }) {
  const result = (await pawl(['finish', '--json'], { cwd })).json();
  const { report } = (await pawl(['report', '--json'], { cwd })).json();
  return { result, texts: [(await pawl(['status'], { cwd })).stdout, read(report), read(result.description)] };
}

test('each check is reported apart from the gain, and a doubt stays text', async () => {
  const s = await parserScenario({ sameOutput: 'sh outputs.sh' });
  writeFiles(s.root, { 'config/probes/own.sh': PROBE });
  await s.run({ entrant: entrants([10]), auditor: () => ({ ...breaks('true'), reason: 'It may <b>leak</b>.' }) });
  const { result, texts } = await finished(s);
  expect(result.correctness).toMatchObject({ audited: 1, final: { guard: true, seeds: 5, probes: 1, failures: [] } });
  for (const text of texts) {
    for (const fact of [
      'passed on the final tree',
      'the same for 5 fresh seeds',
      '1 matched',
      '1 change audited',
      'leak',
      'Memory',
      '1 added, 1 removed',
    ])
      expect(text).toContain(fact);
  }
  for (const text of texts.slice(1)) expect(text).not.toContain('<b>leak');
});

test('with no check at all, they say so', async () => {
  const s = await parserScenario({ guard: undefined, settings: { audit_above: null } });
  await s.run({ entrant: entrants([10]) });
  const before = (await pawl(['status'], { cwd: s.repo })).stdout;
  for (const text of [before, ...(await finished(s)).texts])
    expect(text).toContain('Nothing checked that the behaviour is unchanged');
});

test('finish finds a fault that was merged before its probe existed, names the round, and opens no pull request', async () => {
  const s = await parserScenario({ agents: 2 });
  await s.run({ entrant: entrants([10], [-1]) });
  await s.run({ entrant: entrants([-1], [10, forgetting('True')]) });
  writeFiles(s.root, { 'config/probes/own.sh': PROBE });
  const { result, texts } = await finished(s);
  expect([result.verdict, result.correctness.final.first_wrong_round]).toEqual(['better', 2]);
  for (const text of texts) expect(text).toMatch(/FAILS on the final tree.*own\.sh/s);
  expect(texts[0]).toMatch(/Next +pawl revert 2/);
  const refused = await pawl(['finish', '--pr'], { cwd: s.repo });
  expect([refused.code, refused.stderr]).toEqual([1, expect.stringContaining('was not pushed')]);

  await pawl(['revert', '2', '--because', 'True is lost.'], { cwd: s.repo });
  expect((await finished(s)).texts[0]).toMatch(/Next +git merge/);
});

test.each([
  ['changes no output', { NEWS: 'Faster.\n' }, 'the same for 5 fresh seeds on the final tree'],
  ['changes the output', { 'parse.sh': forgetting('TRUE') }, 'perhaps because of your own commits'],
])("finish compares with the branch's start after a commit by the user that %s", async (_, files, text) => {
  const s = await parserScenario({ sameOutput: 'sh outputs.sh' });
  await s.run({ entrant: entrants([10]) });
  git(s.repo, 'checkout', '-q', BRANCH);
  commit(s.repo, files);
  git(s.repo, 'checkout', '-q', 'trunk');
  const { result, texts } = await finished(s);
  expect([result.correctness.final.failures, texts[2]]).toEqual([[], expect.stringContaining(text)]);
});
