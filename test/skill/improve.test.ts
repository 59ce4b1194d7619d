import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { describeImprovement } from '../../src/report/skill/improve.js';
import { improveSkill } from '../../src/skill/improve/improve.js';
import { completeReview, listReviews } from '../../src/skill/stages/review.js';
import { rollback } from '../../src/skill/stages/rollback.js';
import { read, readJson, tempFolder, writeFiles } from '../helpers/files.js';
import { makeSkill, proposal, scripted, suiteOf, TIDY } from '../helpers/skill.js';

const BROKEN = TIDY.replace('tables. Use', 'tables: use');
const decisions = ({ changes }) => changes.map(({ title, decision }) => `${title} ${decision}`);

async function improved(skill, options = {}) {
  const result = await improveSkill({ path: skill.folder, ...options });
  return { ...result.skills[0], result };
}

describe('with no model', () => {
  test.for([
    ['description', 'Tidy tables. Good for: CSV'],
    ['argument-hint', '[src] [dest]'],
    ['description', 'Triage bug #12 first'],
  ])('%s: %s is quoted whole, whatever the line endings', async ([key, value]) => {
    for (const [bom, eol] of [
      ['', '\n'],
      ['\ufeff', '\r\n'],
    ]) {
      const fields = { name: 'tidy', description: 'Tidies tables.', [key]: value };
      const lines = [
        '---',
        ...Object.entries(fields).map((pair) => pair.join(': ')),
        '---',
        '',
        'Keep the header.',
        '',
      ];
      const skill = makeSkill(bom + lines.join(eol));
      const { undo } = await improved(skill);
      expect(skill.text()).toBe(lines.join(eol).replace(value, JSON.stringify(value)));
      expect(parse(skill.text().split('---')[1])).toEqual(fields);
      await rollback({ receipt: undo });
      expect(skill.text()).toBe(bom + lines.join(eol));
    }
  });

  test('a skill with no defects, empty headings and a dry run cause no write', async () => {
    const empty = `${TIDY.split('# Tidy')[0]}## Usage\n\n## Examples\n\n## Tests\n`;
    for (const [text, dryRun, changes] of [
      [TIDY, false, 0],
      [empty, false, 0],
      [`\ufeff${BROKEN}`, true, 2],
    ]) {
      const skill = makeSkill(text);
      const outcome = await improved(skill, { dryRun });
      expect([outcome.stop_reason, outcome.changes.length, outcome.undo]).toEqual(['nothing_left', changes, null]);
      expect([skill.text(), existsSync(skill.root)]).toEqual([text, false]);
    }
  });

  test('one bad skill or path does not stop the others', async () => {
    const top = tempFolder({
      'a/SKILL.md': Buffer.from(`\ufeff${TIDY}`, 'utf16le'),
      'b/.hidden/tidy/SKILL.md': BROKEN,
    });
    const { skills } = await improveSkill({ path: [top, join(top, 'typo')] });
    expect(skills).toMatchObject([
      { error: { exit_code: 2, message: expect.stringContaining('UTF-16') } },
      { error: null, changes: [{ decision: 'keep' }] },
      { path: join(top, 'typo'), error: { exit_code: 2 } },
    ]);
  });

  test('after an interrupted batch, every skill has an undo command for all its repairs', async () => {
    const top = tempFolder({ 'a/SKILL.md': BROKEN, 'b/SKILL.md': BROKEN });
    const controller = new AbortController();
    const options = { path: top, stateRoot: join(top, '.state') };
    const onEvent = ({ type }) => type === 'skill_finished' && controller.abort(new Error('Stop'));
    await expect(improveSkill({ ...options, onEvent, signal: controller.signal })).rejects.toThrow('Stop');
    for (const { undo } of (await improveSkill(options)).skills) await rollback({ receipt: undo });
    expect([read(top, 'a/SKILL.md'), read(top, 'b/SKILL.md')]).toEqual([BROKEN, BROKEN]);
  });

  test('two at once make each repair once', async () => {
    const skill = makeSkill(`\ufeff${BROKEN}`);
    const both = await Promise.all([improved(skill), improved(skill)]);
    expect(both.flatMap(({ changes }) => changes)).toHaveLength(2);
    expect(both.map(({ error }) => error)).toEqual([null, null]);
  });
});

describe('with a model', () => {
  const withSuite = (text = TIDY) => makeSkill(text, suiteOf(3));

  test('repairs come first, a failure steers the retry, and the proven edit is kept', async () => {
    const skill = makeSkill(BROKEN, suiteOf(4, { t4: { holdout: true, prompt: 'Do the unseen thing' } }));
    const agent = scripted({
      propose: () => [proposal('harm', 'add_code_examples'), proposal('cure', 'add_guardrail')],
      passes: (text, task) =>
        text !== '' && !text.includes('harm') && (text.includes('cure') || ['t1', 't4'].includes(task)),
    });
    const events = [];
    const outcome = await improved(skill, { agent, maxIterations: 1, onEvent: (event) => events.push(event.type) });
    expect(decisions(outcome)).toEqual(['Quote the value of description keep', 'harm revert', 'cure keep']);
    expect(outcome.stop_reason).toBe('max_iterations');
    expect(skill.text()).toMatch(/"Tidies[\s\S]*those were\.\n\n## cure/);
    const [first, second] = agent.asked('skill_proposer').map(({ prompt }) => prompt);
    expect(first).toMatch(/Task t2: passed 0 of 3[\s\S]*Nope\.[\s\S]*Task t1: passed 3 of 3/);
    expect(second).toMatch(/add_code_examples \(coverage\) failed[\s\S]*\+Mind the harm\./);
    expect(first + second).not.toMatch(/unseen thing|\bt4\b|held-out/);
    expect(agent.requests.some(({ cwd }) => cwd.startsWith(skill.top))).toBe(false);
    expect(new Set(events)).toEqual(
      new Set([
        'change_decided',
        'attempt_started',
        'trials_started',
        'call_started',
        'call_finished',
        'trial_finished',
        'candidate_chosen',
        'skill_finished',
      ]),
    );
    expect(outcome.changes.reduce((sum, { cost_usd }) => sum + cost_usd, 0)).toBeCloseTo(agent.requests.length / 100);
    expect(readJson(outcome.undo, 'attempt-2/evaluation.json').evaluation.candidates_tried).toBe(4);
    expect(describeImprovement(outcome.result, { diffs: true })).toMatch(
      /50% → 100% \(\+50 points, 95% interval[\s\S]*Cost \$[\s\S]*pawl skill rollback/,
    );
    await rollback({ receipt: outcome.undo });
    expect(skill.text()).toBe(BROKEN);
  });

  test('with no suite an edit is queued once, and the file is never touched', async () => {
    const skill = makeSkill();
    const agent = scripted({ propose: () => [proposal('idea')] });
    const outcome = await improved(skill, { agent });
    await improved(skill, { agent });
    expect([decisions(outcome), outcome.stop_reason]).toEqual([['idea pending_promote'], 'nothing_left']);
    expect([listReviews(skill.root).length, existsSync(join(skill.root, 'backups'))]).toEqual([1, false]);
    expect(describeImprovement(outcome.result, { diffs: true })).toContain('pawl skill suite');
    expect((await rollback({ receipt: outcome.changes[0].receipt })).status).toBe('no_change');
  });

  test('the proposer is shown a queued edit, until there are tasks to prove it', async () => {
    const skill = makeSkill();
    const agent = scripted({ propose: (_, n) => (n === 1 ? [proposal('idea')] : []) });
    await improved(skill, { agent });
    writeFiles(skill.folder, suiteOf(1));
    await improved(skill, { agent });
    const shown = /Edits that wait for a person[\s\S]*\+Mind the idea\./;
    expect(agent.asked('skill_proposer').map(({ prompt }) => shown.test(prompt))).toEqual([false, true, false]);
  });

  test('the receipt of a queued edit undoes it once it is approved', async () => {
    const skill = makeSkill();
    const { changes } = await improved(skill, { agent: scripted({ propose: () => [proposal('idea')] }) });
    await completeReview(skill.root, { id: changes[0].id, approve: true });
    expect(skill.text()).toContain('## idea');
    expect([(await rollback({ receipt: changes[0].receipt })).status, skill.text()]).toEqual(['success', TIDY]);
  });

  test('a dry run refuses the suite that the real run would refuse', async () => {
    const agent = scripted({});
    const broken = await improved(makeSkill(BROKEN, suiteOf(1, { t1: { prompt: null } })), { agent, dryRun: true });
    expect(broken).toMatchObject({ changes: [], error: { exit_code: 2 } });
    const sound = await improved(withSuite(BROKEN), { agent, dryRun: true });
    expect([sound.changes.length, existsSync(sound.state_root), agent.requests]).toEqual([1, false, []]);
  });

  test('a category is dropped after two failures in a run, and after three across runs', async () => {
    const skill = makeSkill();
    let serial = 0;
    const bad = () => ({ execution_plan: { action: 'append', content: `## See\n\n[This](gone-${serial}.md)` } });
    const agent = scripted({ propose: () => [proposal(`p${++serial}`, 'add_code_examples', bad())] });
    const counts = [];
    for (let run = 0; run < 3; run++) counts.push((await improved(skill, { agent })).changes.length);
    expect(counts).toEqual([2, 1, 0]);
  });

  test('before paying to evaluate a failed category again, it asks for another', async () => {
    const category = (n) => (n < 4 ? 'add_code_examples' : 'add_guardrail');
    const agent = scripted({ propose: (_, n) => [proposal(`p${n}`, category(n))] });
    const outcome = await improved(makeSkill(TIDY, suiteOf(1)), { agent, maxIterations: 1, maxRetries: 1 });
    expect(outcome.changes.map(({ title }) => title)).toEqual(['p1', 'p4']);
  });

  test('the skill returned unchanged is no gain, however the tasks vary', async () => {
    let flip = 0;
    const same = proposal('same', 'docs', { execution_plan: { action: 'replace_text', old: 'Limits', new: 'Limits' } });
    const agent = scripted({ propose: () => [same], passes: () => flip++ % 2 === 0 });
    expect(await improved(withSuite(), { agent })).toMatchObject({ stop_reason: 'nothing_left', changes: [] });
  });

  test('an agent that always fails gives no score, and the repairs stay', async () => {
    const agent = { name: 'down', call: async () => ({ error: { kind: 'other', message: 'exit 9' } }) };
    const outcome = await improved(withSuite(BROKEN), { agent });
    expect(outcome).toMatchObject({
      stop_reason: 'errors',
      error: { exit_code: 1, message: expect.stringContaining('exit 9') },
    });
    expect(outcome.changes).toMatchObject([{ basis: 'repair', evaluation: null }]);
  });

  test('it stops at the cap, at a plateau, and before undoing its own edit', async () => {
    const fresh = scripted({ propose: (_, n) => [proposal(`p${n}`)] });
    const capped = await improved(withSuite(), { agent: fresh, maxCostUsd: 0.2 });
    expect([capped.stop_reason, capped.changes, capped.result.spent.calls]).toEqual(['budget_exhausted', [], 20]);
    const flat = await improved(makeSkill(), { agent: fresh, plateauWindow: 3 });
    expect([flat.stop_reason, flat.changes.length]).toEqual(['plateau', 3]);
    const swap = (from, to) => proposal(to, 'docs', { execution_plan: { action: 'replace_text', old: from, new: to } });
    const agent = scripted({ propose: (_, n) => [n % 2 ? swap('# Tidy', '# Neat') : swap('# Neat', '# Tidy')] });
    expect((await improved(makeSkill(), { agent, allowUnproven: true })).stop_reason).toBe('oscillation');
  });

  test('a broken suite or a refusal to pay applies nothing, and a custom judge is used', async () => {
    const agent = scripted({ propose: () => [proposal('cure')], passes: (text) => !text.includes('cure') });
    const skill = makeSkill(BROKEN, suiteOf(1, { t1: { judge: { type: 'guess' } } }));
    expect((await improved(skill, { agent })).error).toMatchObject({
      exit_code: 2,
      message: expect.stringContaining('t1'),
    });
    const other = withSuite(BROKEN);
    await expect(improved(other, { agent, approve: () => Promise.reject(new Error('No')) })).rejects.toThrow('No');
    expect([skill.text(), other.text(), agent.requests]).toEqual([BROKEN, BROKEN, []]);
    const judge = {
      name: 'contrary',
      judge: async ({ output }) => ({ score: Number(output === 'Nope.'), reason: '' }),
    };
    expect(decisions(await improved(withSuite(), { agent, judge, maxIterations: 1 }))).toEqual(['cure keep']);
  });

  test("the author's own change during an attempt is not overwritten", async () => {
    const skill = makeSkill();
    const rewrite = { execution_plan: { action: 'replace', heading: 'Limits', content: 'Guess.' } };
    const agent = scripted({
      propose(_, n) {
        if (n === 1) writeFileSync(skill.file, `${TIDY}By hand.\n`);
        return n === 1 ? [proposal('rewrite', 'docs', rewrite)] : [];
      },
    });
    expect((await improved(skill, { agent, allowUnproven: true })).changes).toEqual([]);
    expect(skill.text()).toBe(`${TIDY}By hand.\n`);
  });

  test('after an abort the same call resumes, under the same cap', async () => {
    const skill = makeSkill();
    const controller = new AbortController();
    const agent = scripted({ propose: (_, n) => [proposal(`p${n}`)] });
    const options = { agent, allowUnproven: true, maxCalls: 3 };
    const onEvent = ({ type }) => type === 'candidate_chosen' && controller.abort(new Error('Stop'));
    await expect(improved(skill, { ...options, onEvent, signal: controller.signal })).rejects.toThrow('Stop');
    expect(decisions(await improved(skill, options))).toEqual(['p1 keep', 'p2 keep', 'p3 keep']);
    expect([agent.requests.length, readdirSync(join(skill.root, 'runs')).length]).toEqual([3, 1]);
  });

  test('in a batch the most corrected skill gets the budget, and every skill its repairs', async () => {
    const event = JSON.stringify({ skill_id: 'z', outcome: 'correction', user_message_snippet: 'Wrong again' });
    const top = tempFolder({ 'a/SKILL.md': BROKEN, 'z/SKILL.md': TIDY, 'feedback.jsonl': event });
    const agent = scripted({});
    const { skills } = await improveSkill({ path: top, agent, maxCalls: 1, sources: [join(top, 'feedback.jsonl')] });
    expect(skills).toMatchObject([
      { path: join(top, 'z'), stop_reason: 'nothing_left' },
      { path: join(top, 'a'), stop_reason: 'budget_exhausted' },
    ]);
    expect([agent.requests[0].prompt, read(top, 'a/SKILL.md')]).toEqual([
      expect.stringContaining('Wrong again'),
      expect.stringContaining('"Tidies'),
    ]);
  });
});
