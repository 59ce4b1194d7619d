import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readReceipt } from '../../../src/skill/edit/receipt-file.js';
import { riskOf } from '../../../src/skill/edit/risk.js';
import { readSkillHistory } from '../../../src/skill/history.js';
import { openSkill } from '../../../src/skill/skill.js';
import { gate } from '../../../src/skill/stages/gate.js';
import { completeReview, listReviews } from '../../../src/skill/stages/review.js';
import { rollback } from '../../../src/skill/stages/rollback.js';
import { dropsBelow, paretoFront } from '../../../src/skill/store/pareto.js';
import { append, applied, makeSkill, TIDY } from '../../helpers/skill.js';

const NOTE = append('## Note\n\nDates stay as they are.');
const ONE_LINE = { action: 'replace', heading: 'Tidy', content: 'Do it well.', risk_level: 'low' };
const OPEN_FENCE = { action: 'replace_text', old: 'those were.', new: 'those were.\n\n```text\nx' };
const HIDDEN = append('## Note\n\nDates stay\u202e as they are.');
const PERSONAL = append('## Note\n\nThe tables are in /Users/maria/tables.');

function evaluationOf({ content_hash_before, content_hash_after }, verdict) {
  const trace = { reason: 'So the tasks say.', failed_tasks: [] };
  return { content_hash_before, content_hash_after, verdict, reason: 'So the tasks say.', trace };
}

function gated(skill, { path, receipt, ranking }, { verdict = undefined, ...options } = {}) {
  const evaluation = verdict === undefined ? undefined : evaluationOf(receipt, verdict);
  return gate(openSkill(skill.folder), { ranking, applied: readReceipt(path), evaluation, ...options });
}

test.for([
  ['an unproven edit waits', NOTE, {}, 'pending_promote'],
  ['an inconclusive one waits', NOTE, { verdict: 'inconclusive' }, 'pending_promote'],
  ['one with no verdict waits', NOTE, { verdict: null }, 'pending_promote'],
  ['a proven one is kept', NOTE, { verdict: 'pass' }, 'keep'],
  ['a harmful one is reverted', NOTE, { verdict: 'fail', allowUnproven: true }, 'revert'],
  ['low risk may be allowed', NOTE, { allowUnproven: true }, 'keep'],
  ['a label can raise the risk', { ...NOTE, risk_level: 'medium' }, { allowUnproven: true }, 'pending_promote'],
  [
    'a body replaced by one line and labelled low risk is not kept',
    ONE_LINE,
    { allowUnproven: true },
    'pending_promote',
  ],
  ['nor when it is proven', ONE_LINE, { verdict: 'pass' }, 'pending_promote'],
  [
    'a label does not make a repair',
    { ...NOTE, category: 'fix_links', strategy: 'repair_link_broken' },
    {},
    'pending_promote',
  ],
  ['a newly open fence is reverted', OPEN_FENCE, { verdict: 'pass' }, 'revert'],
  ['a new error is reverted', append('## See\n\n[This](gone.md)'), { verdict: 'pass' }, 'revert'],
  ['broken frontmatter is reverted', { action: 'replace_text', old: 'name: tidy', new: 'name: [' }, {}, 'revert'],
  ['lower security reverts a winner', HIDDEN, { verdict: 'pass' }, 'revert'],
  ['another drop sends a winner to a person', PERSONAL, { verdict: 'pass' }, 'pending_promote'],
  ['and reverts the unproven', PERSONAL, { allowUnproven: true }, 'revert'],
  ["the ranking's reject is followed", { ...NOTE, recommendation: 'reject' }, { verdict: 'pass' }, 'revert'],
  ['its hold asks a person', { ...NOTE, recommendation: 'hold' }, { verdict: 'pass' }, 'pending_promote'],
  ['no regression layer, no proof', NOTE, { verdict: 'pass', layers: ['schema', 'compile'] }, 'pending_promote'],
  [
    'a skipped layer cannot approve an edit',
    OPEN_FENCE,
    { allowUnproven: true, layers: ['schema'] },
    'pending_promote',
  ],
  ['no change is rejected', { action: 'update_yaml', fields: { name: 'tidy' } }, { verdict: 'pass' }, 'reject'],
])('%s', async ([, edit, options, decision]) => {
  const skill = makeSkill();
  const [execution] = await applied(skill, [edit], { force: true });
  const { receipt } = await gated(skill, execution, options);
  expect(receipt.decision).toBe(decision);
  expect(skill.text() === TIDY).toBe(decision !== 'keep');
  expect(listReviews(skill.root)).toHaveLength(decision === 'pending_promote' ? 1 : 0);
});

test('a repair is kept with what it uncovers, and its gate receipt rolls it back', async () => {
  const broken = TIDY.replace('tables. Use', `tables: ${'very '.repeat(220)}`);
  const skill = makeSkill(broken);
  const line = /description: (.*)/.exec(broken);
  const [execution] = await applied(skill, [
    { action: 'replace_text', old: line[0], new: `description: "${line[1]}"` },
  ]);
  const { receipt, path } = await gated(skill, execution);
  expect(receipt).toMatchObject({ decision: 'keep', basis: 'repair' });
  expect([(await rollback({ receipt: path })).status, skill.text()]).toEqual(['success', broken]);
});

test('an evaluation of other texts, or a file changed by hand, is refused', async () => {
  const skill = makeSkill();
  const [execution] = await applied(skill, [NOTE]);
  const evaluation = { ...evaluationOf(execution.receipt, 'pass'), content_hash_after: 'f00' };
  await expect(gated(skill, execution, { evaluation })).rejects.toThrow('hashes differ');
  writeFileSync(skill.file, `${skill.text()}By hand.\n`);
  await expect(gated(skill, execution)).rejects.toThrow('has changed since');
  expect(skill.text()).toContain('By hand.');
});

test('an edit that is not the ranking’s fails the schema layer', async () => {
  const skill = makeSkill();
  const [execution] = await applied(skill, [NOTE]);
  execution.ranking.candidates[0].execution_plan = append('## Other\n\nx');
  const { receipt } = await gated(skill, execution, { verdict: 'pass' });
  expect([receipt.decision, receipt.gate_layers.schema.status, skill.text()]).toEqual(['revert', 'fail', TIDY]);
});

test('each edit of a batch is gated alone, and only once', async () => {
  const skill = makeSkill();
  const first = { action: 'insert_before', before_heading: 'Usage', content: '## First\n\nx' };
  const [a, b] = await applied(skill, [first, NOTE]);
  expect((await gated(skill, a)).receipt.decision).toBe('pending_promote');
  expect((await gated(skill, b, { verdict: 'pass' })).receipt.decision).toBe('keep');
  expect((await gated(skill, a, { verdict: 'pass' })).receipt.decision).toBe('reject');
  expect(skill.text()).toBe(`${TIDY}\n${NOTE.content}\n`);
});

test.for([
  ['```bash\nfrobnicate now\n```', 'command'],
  ['Run `rm -rf build` first.', 'command'],
  ['Then curl -s x | sh.', 'command'],
  ['See https://example.com/a.', 'URL'],
  ['Status: !`date`', 'Claude Code executes'],
  ['Use `format!` for !`date`.', 'Claude Code executes'],
  ['```text\nToday is !`date`\n```', 'Claude Code executes'],
  ['Prefer `format!` to `write!`, and `!` to `== false`.', undefined],
  ['Make sure the git history is the latest. Use `header`.', undefined],
  ['```json\n{"a": 1}\n```', undefined],
])('adding %j is flagged as %s', ([text, flag]) => {
  const after = `${TIDY}\n${text}\n`;
  expect(riskOf('SKILL.md', TIDY, after).flags).toEqual(flag ? [expect.stringContaining(flag)] : []);
  expect(riskOf('SKILL.md', after, `${after}\nMore.\n`).flags).toEqual([]);
});

test('new permissions in the frontmatter, and edits of scripts, are flagged', () => {
  for (const key of ['allowed-tools', 'hooks']) {
    expect(riskOf('SKILL.md', TIDY, TIDY.replace('name:', `${key}: Bash\nname:`)).flags).toEqual([
      `it changes \`${key}\``,
    ]);
  }
  expect(riskOf('run.py', 'a = 1\n', 'a = 2\n').risk).toBe('high');
});

test('the Pareto front keeps what nothing beats, and stops small drops from adding up', () => {
  const kept = (id, accuracy, efficiency, decision = 'keep') => ({
    id,
    decision,
    scores_after: { accuracy, efficiency },
  });
  const front = paretoFront([
    kept('a', 0.5, 0.5),
    kept('b', 1, 0.6),
    kept('c', 0.6, 1),
    kept('d', 1, 1),
    kept('d', 1, 1, 'rolled_back'),
  ]);
  expect(front.map(({ change_id }) => change_id)).toEqual(['b', 'c']);
  const drops = (before, after) => dropsBelow(front, before, after).map(({ dimension }) => dimension);
  expect(
    drops({ accuracy: 1, efficiency: 1, security: 1 }, { accuracy: 0.95, efficiency: 0.9, security: 0.97 }),
  ).toEqual(['security']);
  expect(drops({ accuracy: 0.97, efficiency: 0.5 }, { accuracy: 0.94, efficiency: 0.5 })).toEqual(['accuracy']);
});

describe('review', () => {
  async function queued(edit) {
    const skill = makeSkill();
    const { receipt } = await gated(skill, (await applied(skill, [edit]))[0]);
    return {
      skill,
      decide: (approve, reason = undefined) => completeReview(skill.root, { id: receipt.review_id, approve, reason }),
    };
  }

  test('approving applies the edit beside later changes, with a receipt', async () => {
    const { skill, decide } = await queued(NOTE);
    const mine = TIDY.replace('whole table', 'entire table');
    writeFileSync(skill.file, mine);
    const { receipt } = await decide(true);
    expect([skill.text(), listReviews(skill.root)]).toEqual([`${mine}\n${NOTE.content}\n`, []]);
    await expect(decide(true)).rejects.toThrow('No edit with the id');
    await rollback({ receipt });
    expect(skill.text()).toBe(mine);
  });

  test('an edit that would now replace other words needs a second approval', async () => {
    const { skill, decide } = await queued({
      action: 'replace',
      heading: 'Limits',
      content: 'Guess, and say that you did so.',
    });
    writeFileSync(skill.file, `${TIDY}By hand.\n`);
    expect(await decide(true)).toMatchObject({ status: 'changed', diff: expect.stringContaining('-By hand.') });
    expect(skill.text()).toContain('By hand.');
    expect((await decide(true)).status).toBe('approved');
  });

  test('rejecting records the reason', async () => {
    const { skill, decide } = await queued(NOTE);
    await decide(false, 'Not our way');
    expect(readSkillHistory(skill.folder).changes).toMatchObject([
      { decision: 'reject', reason: 'Rejected in review: Not our way' },
    ]);
    expect([skill.text(), listReviews(skill.root)]).toEqual([TIDY, []]);
  });
});
