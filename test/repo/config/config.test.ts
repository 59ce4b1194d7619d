import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { currentPhase, parseGoal } from '../../../src/repo/config/goal.js';
import { DEFAULT_HARNESS, parseHarness } from '../../../src/repo/config/harness.js';
import { addIdea, clearIdeas, parseIdeas, readIdeas } from '../../../src/repo/config/ideas.js';
import { readSettings } from '../../../src/repo/config/settings.js';
import { readText } from '../../../src/system/files.js';
import { tempFolder } from '../../helpers/files.js';

const seeded = { seed: 7, numRuns: 60 };
const word = fc.stringMatching(/^[a-z][a-z_]{0,8}[a-z]$/);

/** The ways in which editors save one text. */
const saveStyles = fc.constantFrom(
  (text) => text,
  (text) => `\ufeff${text}`,
  (text) => text.replaceAll('\n', '\r\n'),
  (text) => text.replaceAll('\n', '\r'),
  (text) => text.replaceAll('\n', ' \n'),
  (text) => text.trimEnd(),
  (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le'),
);
const saved = (content) => `${tempFolder({ file: content })}/file`;

describe('settings.json', () => {
  const clean =
    '{\n"agent": "tuner",\n"benchmark_command": "curl //x /* y */",\n"benchmark_direction": "lower_is_better"\n}\n';

  test('reads the same however it was saved, with comments and a trailing comma', () => {
    const expected = readSettings(saved(clean));
    const untidy = clean.replace('{', '{ // Mine.').replace('better"', 'better", /* Less. */');
    fc.assert(
      fc.property(saveStyles, (save) => void expect(readSettings(saved(save(untidy)))).toEqual(expected)),
      { ...seeded, numRuns: 20 },
    );
    expect(expected.settings).toMatchObject({
      benchmark_command: 'curl //x /* y */',
      number_of_agents: 3,
      max_cost_usd: 25,
    });
  });

  test.each([
    [clean.replace('"tuner",', '"tuner"'), /comma expected on line 3/],
    [clean.replace('"tuner"', '“tuner”'), /line 2/],
    [Buffer.from(clean.replace('curl', 'é'), 'latin1'), /not UTF-8/],
    ['[]', /one JSON object/],
    [clean.replace('{', '{"format_version": 2,'), /format version 2/],
    [
      clean.replace('{', '{"max_pairs": "9", "min_gain": "1,5%", "role_agents": {"critic": "gpt"},'),
      /role_agents.critic.*min_gain.*max_pairs/s,
    ],
    [clean.replace('benchmark_direction', 'benchmarkDirection'), /found nothing.*Did you mean "benchmark_direction"/s],
    [clean.replace('{', '{"benchmark_format": "regex", "benchmark_pattern": "took .*",'), /group/],
  ])('names the cause: %#', (content, message) => {
    expect(() => readSettings(saved(content))).toThrow(message);
  });
});

describe('harness.md', () => {
  test('has the rules whose sections are there, and the listed families, however it was saved', () => {
    const rules = fc.subarray(['H001', 'H002', 'H003']);
    const property = fc.property(rules, fc.uniqueArray(word), saveStyles, (on, families, save) => {
      const text = [
        '# Rules\n<!--\n## H001 Off\n-->\n```\n## H002 Quoted\n```',
        ...on.map((rule) => `## ${rule} — A rule\nText.`),
        `## Custom Approach Families\n<!-- - \`example\` -->\n${families.map((name) => `- \`${name}\`: mine`).join('\n')}\n`,
      ].join('\n\n');
      const harness = parseHarness(readText(saved(save(text))));
      expect([harness.h001, harness.h002, harness.h003]).toEqual(
        ['H001', 'H002', 'H003'].map((rule) => on.includes(rule)),
      );
      expect(new Set(harness.families)).toEqual(new Set([...parseHarness('').families, ...families]));
    });
    fc.assert(property, seeded);
  });

  test('starts with three rules and no custom ones', () => {
    expect(parseHarness(DEFAULT_HARNESS)).toMatchObject({ h001: true, h002: true, h003: true, customRules: '' });
  });
});

describe('goal.md', () => {
  test('gives back the targets of its phases, however it was saved', () => {
    const target = fc.record({
      metric: word,
      comparison: fc.constantFrom('>=', '<=', '>', '<', '='),
      value: fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0),
    });
    const property = fc.property(
      fc.array(fc.array(target, { minLength: 1, maxLength: 3 }), { maxLength: 4 }),
      saveStyles,
      (phases, save) => {
        const rows = phases.map(
          (targets, index) =>
            `| p${index} | Focus | ${targets.map((t) => `${t.metric} ${t.comparison} ${t.value}`).join(', ')} |`,
        );
        const text = [
          '## Objective',
          'Faster.',
          '## Phases',
          '| Phase | Focus | Targets |',
          '|---|:-:|---|',
          ...rows,
          '',
        ].join('\n');
        const goal = parseGoal(readText(saved(save(text))), 'goal.md');
        expect([goal.objective, goal.phases.map(({ targets }) => targets)]).toEqual(['Faster.', phases]);
      },
    );
    fc.assert(property, seeded);
  });

  test('the current phase is the first that is not met, and a missing score meets none', () => {
    const { phases } = parseGoal('## Phases\n|P|T|\n|-|-|\n|one|a ≥ 2|\n|two|b<1|', 'goal.md');
    expect(
      [{ a: 1 }, { a: 2 }, { a: 2, b: 1 }, { a: 2, b: 0 }].map((scores) => currentPhase(phases, scores)?.name),
    ).toEqual(['one', 'two', 'two', undefined]);
  });

  test.each(['quite fast', 'bytes <= 12,000'])('a target like "%s" is refused, not guessed at', (target) => {
    expect(() => parseGoal(`## Phases\n|P|T|\n|-|-|\n|one|${target}|`, 'goal.md')).toThrow('the phase "one"');
  });
});

describe('idea.md', () => {
  test('holds items, paragraphs and sections', () => {
    const text =
      '# Ideas\n<!-- - no\n-->\n- One\n  more\n- Two\n\nThree\n```\n- code\n\nx\n```\n\n## Four\nBody.\n\n### Detail\n';
    expect(parseIdeas(text).map((idea) => idea.text)).toEqual([
      'One\nmore',
      'Two',
      'Three\n```\n- code\n\nx\n```',
      'Four\nBody.\n\n### Detail',
    ]);
  });

  test('any text that is added comes back whole, and clearing one leaves the others', async () => {
    const line = fc.oneof(word, fc.constantFrom('- item', '## Title', '<!-- note', '```', '1. x', '', '评估', '---'));
    const idea = fc.array(line, { maxLength: 3 }).map((lines) => ['Try', ...lines].join('\n').trim());
    const property = fc.asyncProperty(fc.uniqueArray(idea, { minLength: 1, maxLength: 3 }), async (ideas) => {
      const folder = tempFolder({ 'idea.md': '# Ideas\n\n## Mine\n\nKeep.\n' });
      const topic = { paths: { idea_path: `${folder}/idea.md`, state_dir: folder } };
      for (const text of ideas) await addIdea(topic, text);
      await clearIdeas(topic, [ideas[0]]);
      expect(readIdeas(topic)).toEqual([...ideas.slice(1), 'Mine\n\nKeep.']);
    });
    await fc.assert(property, seeded);
  });
});
