import { expect, test } from 'vitest';
import { fitProse } from '../../src/cli/terminal/output.js';
import { skillPage } from '../../src/report/page/skill-page.js';
import { describeHistory } from '../../src/report/skill/history.js';
import { describeEvent, describeImprovement } from '../../src/report/skill/improve.js';
import { readSkillHistory } from '../../src/skill/history.js';
import { improveSkill } from '../../src/skill/improve/improve.js';
import { makeSkill, proposal, scripted, suiteOf, TIDY } from '../helpers/skill.js';

test('a narrow terminal breaks prose at words, and never a command or a diff', () => {
  const verbatim = '  +Mind the commas in every table.\n  To undo: pawl skill rollback --receipt some/folder';
  expect(fitProse(`  kept      Mind the commas in every table\n${verbatim}`, { isTTY: true, columns: 32 })).toBe(
    `  kept      Mind the commas in\n            every table\n${verbatim}`,
  );
});

test('an edit that was queued twice waits once, under the id that review takes', async () => {
  const skill = makeSkill();
  const options = { path: skill.folder, agent: scripted({ propose: () => [proposal('idea')] }), maxIterations: 1 };
  await improveSkill(options);
  await improveSkill(options);
  const history = readSkillHistory(skill.folder);
  const { id } = history.changes[1];
  expect(history.changes.map(({ superseded_by }) => superseded_by)).toEqual([id, null]);
  const page = skillPage([history]);
  for (const text of [describeHistory(history, {}), page]) expect(text.match(/--show \w+/g)).toEqual([`--show ${id}`]);
  expect(page).toMatch(/Waiting for you<\/h2><strong[^>]*>1 edit</);
});

test.for([
  ['add a task that it fails', () => true],
  ['check that the judges can be satisfied', () => false],
  ['more tasks of the kind that it helps', (text, calls) => text.includes('idea') && calls === 1],
])('an unproven edit says what is needed: %s', async ([advice, passes]) => {
  let calls = 0;
  const agent = scripted({
    propose: () => [proposal('idea')],
    passes: (text) => passes(text, text.includes('idea') ? ++calls : 0),
  });
  const lines = [];
  const onEvent = (event) => lines.push(describeEvent(event));
  const result = await improveSkill({ path: makeSkill(TIDY, suiteOf(1)).folder, agent, onEvent });
  expect(describeImprovement(result, { diffs: false })).toContain(advice);
  expect(lines).toContainEqual(expect.stringMatching(/^ {2}queued: Unproven/));
  // The advice depends on the held-out tasks, so no proposer may see it.
  const retry = agent.asked('skill_proposer')[1].prompt;
  expect([retry.includes('No gain beyond chance'), retry.includes(advice)]).toEqual([true, false]);
});
