import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { openAgentSession } from '../../../src/skill/agent-session.js';
import { CATEGORIES } from '../../../src/skill/candidate.js';
import { openSkill } from '../../../src/skill/skill.js';
import { withPanel } from '../../../src/skill/stages/panel.js';
import { propose, proposeAvoidingFailures } from '../../../src/skill/stages/propose.js';
import { score } from '../../../src/skill/stages/score.js';
import { memoryOf } from '../../../src/skill/steering/memory.js';
import { rank } from '../../../src/skill/steering/rank.js';
import { complaintStrength, complaintsAbout, readSources } from '../../../src/skill/steering/sources.js';
import { describeTraces } from '../../../src/skill/steering/trace.js';
import { readTraces } from '../../../src/skill/steering/trace-file.js';
import { tempFolder } from '../../helpers/files.js';
import { append, makeSkill, proposal, scripted, TIDY } from '../../helpers/skill.js';

const saved = (content, name = 'file.json') => join(tempFolder({ [name]: content }), name);
const traces = (...values) => values.flatMap((value) => readTraces(saved(JSON.stringify(value)), []));
const sessionOf = (agent) =>
  openAgentSession({ agent, folder: tempFolder(), maxCostUsd: 25, maxCalls: 100, onEvent() {} });
const titles = ({ candidates }) => candidates.map(({ title }) => title);

async function proposed(list, options = {}, text = TIDY) {
  const agent = scripted({ propose: () => list });
  const skill = openSkill(makeSkill(text).folder);
  const result = await propose(skill, { session: await sessionOf(agent), callId: 'p', maxCandidates: 9, ...options });
  return { ...result, skill, request: agent.requests[0] };
}

const THREE = [
  proposal('examples', 'add_code_examples'),
  proposal('outputs', 'add_output_artifacts'),
  proposal('guard', 'add_guardrail'),
];

test('with no model, a skill with no defects gets no candidate and a broken one its repairs', async () => {
  const options = { callId: 'p', maxCandidates: 5 };
  expect((await propose(openSkill(makeSkill().folder), options)).candidates).toEqual([]);
  const { candidates } = await propose(openSkill(makeSkill(`\ufeff${TIDY}`).folder), options);
  expect(candidates).toMatchObject([
    { id: 'C001', category: 'fix_frontmatter', risk_level: 'low', trace_adjusted: false },
  ]);
});

describe('traces', () => {
  const once = {
    failed_category: 'add_code_examples',
    failed_dimension: 'coverage',
    failure_reason: 'It made the answers long.',
  };

  test('a failed category goes last, behind the rest of its dimension, and score keeps that order', async () => {
    const result = await proposed(THREE, { traces: traces(once) });
    expect(result.candidates.map(({ title, trace_adjusted }) => [title, trace_adjusted])).toEqual([
      ['guard', false],
      ['outputs', true],
      ['examples', true],
    ]);
    expect(score(result.skill, result.candidates).map(({ candidate }) => candidate.title)).toEqual(titles(result));
    expect(result.request.prompt).toContain('It made the answers long.');
    expect(result.request.prompt).not.toContain('neighbouring');
    expect(result.request.context).toEqual({ skill_text: TIDY, avoid_categories: ['add_code_examples'] });
  });

  test('another category of the failed dimension is taken without asking again', async () => {
    const agent = scripted({ propose: () => THREE.slice(0, 2) });
    const options = { session: await sessionOf(agent), callId: 'p', maxCandidates: 9, traces: traces(once) };
    const result = await proposeAvoidingFailures(openSkill(makeSkill().folder), options);
    expect([titles(result)[0], agent.requests.length]).toEqual(['outputs', 1]);
  });

  test('after two failures it is gone, however the model spells it', async () => {
    const list = [proposal('again', 'Add Code-Examples'), ...THREE];
    expect(titles(await proposed(list, { traces: traces(once, once) }))).toEqual(['guard', 'outputs']);
  });

  test('after two failures the prompt asks for neighbouring dimensions', async () => {
    const { request } = await proposed(THREE, { traces: traces(once, { failed_category: 'add_output_artifacts' }) });
    expect(request.prompt).toContain('failed twice. Try a neighbouring dimension: accuracy, trigger_quality.');
  });

  test('an attempted strategy is not offered again, nor the same edit under another name', async () => {
    const same = { action: 'replace_text', old: 'those were.', new: 'those were.\n\n## outputs\n\nMind the outputs.' };
    const given = traces({ reason: 'No.', attempted_strategies: ['Guard'], execution_plan: same });
    expect(titles(await proposed(THREE, { traces: given }))).toEqual(['examples']);
  });

  test('the rules hold for any proposals and any feedback', () => {
    const category = fc.constantFrom(...Object.keys(CATEGORIES));
    const dimension = fc.constantFrom(...Object.values(CATEGORIES));
    const drafts = fc.array(
      fc.record({ category, dimension, priority_score: fc.double({ min: 0.2, max: 0.9, noNaN: true }) }),
    );
    const property = fc.property(drafts, fc.array(category, { maxLength: 5 }), dimension, (list, failed, pressed) => {
      const { candidates } = rank(
        list.map((candidate, index) => ({ candidate: { ...candidate, strategy: '' }, hash: String(index) })),
        {
          traces: failed.map((failed_category) => ({ failed_category, attempted_strategies: [] })),
          memory: { ...memoryOf([]), successes: new Map(failed.map((name) => [name, 9])) },
          complaints: [{ source: 'a', dimension: pressed, weight: 99 }],
          excludedEdits: [],
        },
      );
      const failures = (one) => failed.filter((name) => name === one.category).length;
      expect(candidates.map(failures)).toEqual(
        list
          .map(failures)
          .filter((count) => count < 2)
          .sort(),
      );
      const scores = candidates.map(({ priority_score }) => priority_score);
      expect(scores).toEqual(scores.toSorted((a, b) => b - a));
      expect(scores.every((value) => value > 0 && value <= 1)).toBe(true);
    });
    fc.assert(property, { seed: 5, numRuns: 300 });
  });

  test("they read the same however they were saved, and in the Python tool's forms", () => {
    const text = JSON.stringify(once, null, 2);
    for (const content of [
      `\ufeff\r\n${text.replaceAll('\n', '\r\n')}\r\n`,
      Buffer.from(`\ufeff${text}`, 'utf16le'),
      `[${text},]`,
      text.replace('failed_category', 'Failed_Category').replace('add_code_examples', 'ADD_CODE_EXAMPLES'),
    ]) {
      expect(readTraces(saved(content), [])).toEqual(traces(once));
    }
    expect(readTraces(saved(`${JSON.stringify(once)}\n\n${JSON.stringify(once)}\n`), [])).toEqual(traces(once, once));
    const python = { type: 'failure_trace', candidate_id: 'cand-01-docs', reason: null, gate_blockers: ['too long'] };
    expect(traces(python, { failed_tasks: [{ task_id: 't1' }] })).toMatchObject([
      { failed_category: 'docs', failure_reason: 'too long' },
      { failed_tasks: ['{"task_id":"t1"}'] },
    ]);
  });

  test.for(['', '{}', '[]', '{"hello": 1}', 'prose', '{"reason": "x", "decision": "keep"}'])(
    '%j is no trace',
    (content) => {
      expect(() => readTraces(saved(content), [])).toThrow(expect.objectContaining({ exitCode: 2 }));
    },
  );

  test('their part of the prompt is bounded, with the newest first', () => {
    const many = Array.from({ length: 50 }, (_, index) => ({
      failure_reason: `n${index} ${'長'.repeat(999)}`,
      attempted_strategies: [],
      failed_tasks: [],
    }));
    expect(Buffer.byteLength(describeTraces(many))).toBeLessThan(2000);
    expect(describeTraces(many)).toContain('n49');
  });
});

test('memory drops a category after three failures, until it works or they grow old', () => {
  const time = '2026-03-01T00:00:00Z';
  const record = (id, more) => ({
    id,
    time,
    candidate: { category: 'trim_content' },
    decision: 'revert',
    failed: true,
    ...more,
  });
  const three = [record('a'), record('b'), record('c')];
  const dropped = (records, days = 1) => memoryOf(records, Date.parse(time) + days * 86_400_000).dropped;
  expect([dropped(three.slice(1)), dropped(three), dropped(three, 31)]).toEqual([[], ['trim_content'], []]);
  expect(dropped([...three, record('d', { decision: 'keep', basis: 'person', failed: false })])).toEqual([]);
});

describe('feedback', () => {
  const now = Date.parse('2026-03-01T00:00:00Z');
  const event = (id, more = {}) =>
    JSON.stringify({
      event_id: id,
      timestamp: '2026-03-01T00:00:00Z',
      skill_id: 'tidy',
      outcome: 'correction',
      confidence: 0.9,
      user_message_snippet: `It overwrote my file ${id}`,
      dimension_hint: 'security',
      ...more,
    });
  const skill = openSkill(makeSkill().folder);
  const complaints = (...files) =>
    complaintsAbout(
      skill,
      readSources(
        files.map((content) => saved(content, 'f.txt')),
        now,
      ),
    );
  const pressure = (...files) => complaintStrength('security', complaints(...files));

  test("this skill's corrections raise their dimension and reach the prompt", async () => {
    const file = [
      event('a', { skill_id: 'plugin:Tidy' }),
      event('b', { skill_id: 'untidy' }),
      event('c', { outcome: 'acceptance' }),
    ];
    const result = await proposed(THREE, { complaints: complaints(file.join('\n')) });
    expect(result.candidates[0]).toMatchObject({ title: 'guard', evidence: ['feedback: It overwrote my file a'] });
    expect(result.request.prompt.match(/overwrote my file \w/g)).toEqual(['overwrote my file a']);
  });

  test('they count more when recent, repeated or backed by a second source, and once when copied', () => {
    const order = [
      pressure(event('a', { timestamp: '2025-12-01T00:00:00Z' })),
      pressure(event('a')),
      pressure(`${event('a')}\n${event('b')}`),
      pressure(event('a'), event('b')),
    ];
    expect([...new Set(order)].sort((a, b) => a - b)).toEqual(order);
    expect(pressure(event('a'), event('a'))).toBe(order[1]);
  });

  test('a memory file and notes are sources too, and a note counts by whole words', () => {
    const memory = (succeeded) =>
      JSON.stringify([{ type: 'guardrail', succeeded, context: { dimension: 'security' }, hit_count: 3 }]);
    const raised = [memory(false), memory(true), '- Security is weak', 'It shows insecurity'].map(
      (file) => pressure(file) > 0,
    );
    expect(raised).toEqual([true, false, true, false]);
  });

  test("JSON in the user's own shape is read as notes, or the message shows the shape that is wanted", () => {
    const memory = {
      version: 2,
      failed: ['It lost a row'],
      lessons: [
        { skill: 'tidy', note: 'Security is weak', times: 2 },
        { skill: 'other', notes: ['Too slow'] },
      ],
    };
    expect(complaints(JSON.stringify(memory))).toMatchObject([
      { text: 'failed: It lost a row' },
      { text: 'lessons: note: Security is weak; times: 2', dimension: 'security' },
    ]);
    expect(() => complaints('{"outcome": "bad"}')).toThrow('such as {"skill_id": "tidy", "outcome": "correction"');
    expect(() => complaints('{"succeeded": "no"}')).toThrow('such as {"type": "add_guardrail", "succeeded": false');
  });

  test('a file reads the same however it was saved, and a bad line is named', () => {
    const lines = [event('a'), event('b')];
    for (const content of [
      `\ufeff${lines.join('\r\n\r\n')}\r\n`,
      Buffer.from(`\ufeff${lines.join('\n')}`, 'utf16le'),
      lines.join('\n\ufeff').replaceAll('correction', 'Correction').replaceAll('security', 'SECURITY'),
      `[\n${lines.join(',\n')}\n]`,
      `// March\n${lines.join(',\n')},\n`,
    ]) {
      expect(pressure(content)).toBe(pressure(lines.join('\n')));
    }
    expect(() => pressure(`${lines[0]}\n\n{"torn`)).toThrow('line 3');
    expect(() => pressure(`${lines[0]}\n${event('b', { outcome: 'meh' })}`)).toThrow(/line 2[\s\S]*outcome/);
  });
});

test('scoring looks at the result, not at the labels', async () => {
  const edits = [
    append('## Note\n\nDates stay as they are.'),
    { action: 'replace', heading: 'Tidy', content: 'Do it well.' },
    { action: 'replace', heading: 'Missing', content: 'x' },
    { action: 'update_yaml', fields: { name: 'tidy' } },
    append('## See\n\n[This](gone.md)'),
  ];
  const list = edits.map((execution_plan, index) =>
    proposal(`p${index}`, 'clarify_steps', { execution_plan, risk_level: 'low' }),
  );
  const { skill, candidates } = await proposed([...list, proposal('escape', 'docs', { target_path: '../x.md' })]);
  const scored = score(skill, candidates).map(({ candidate }) => candidate);
  expect(scored.map(({ recommendation }) => recommendation)).toEqual([
    'accept_for_execution',
    'hold',
    'reject',
    'reject',
    'reject',
    'reject',
  ]);
  expect(scored[1].risk_level).toBe('high');
  expect(scored[1].score).toBeLessThan(scored[0].score);
});

test.for([
  [{ structure: 8, caution: 7, user: 9, security: 8 }, 'CONSENSUS', 'accept_for_execution'],
  [{ structure: 2, caution: 7, user: 9, security: 8 }, 'VERIFIED', 'accept_for_execution'],
  [{ structure: 8, caution: 7, user: 9, security: 1 }, 'VERIFIED', 'hold'],
  [{ structure: 2, caution: 3, user: 9, security: 8 }, 'SPLIT', 'hold'],
  [{ structure: 2, caution: 3, user: 1, security: 2 }, 'CONSENSUS', 'reject'],
  [{ structure: 8, caution: null, user: 9, security: 8 }, 'VERIFIED', 'accept_for_execution'],
  [{ structure: null, caution: null, user: null, security: 9 }, null, 'hold'],
])('a panel of %j is %s, and says %s', async ([scores, label, recommendation]) => {
  const { skill, candidates } = await proposed([THREE[0]]);
  const session = await sessionOf(
    scripted({ review: (reviewer) => ({ score: scores[reviewer], reason: 'Because.' }) }),
  );
  const reviewed = await withPanel(session, TIDY, score(skill, candidates)[0]);
  expect(reviewed).toMatchObject({ recommendation, panel: { label } });
  expect(reviewed.panel.reviews.map((review) => review.score)).toEqual(Object.values(scores));
});
