import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkText } from '../../../src/report/skill/check.js';
import { checkSkills } from '../../../src/skill/check/batch.js';
import { checkSkill } from '../../../src/skill/check/check.js';
import { tempFolder } from '../../helpers/files.js';
import { rulesOf, skill } from './skills.js';

// Built from parts, so that no secret scanner reports this file.
const TOKEN = ['ghp', 'Zq81LmN4vB7cK2aW9sD5fG3hJ6tY0uPeRiOx'].join('_');
const REPOSITORY = { '.git/HEAD': '', 'docs/style.md': 'x', 'scripts/test.sh': '', 'src/key.ts': TOKEN };
const inRepository = (path, text) => join(tempFolder({ ...REPOSITORY, [path]: text }), path);

test.each([
  ['AGENTS.md', 'Follow [the style](docs/style.md), and run `./scripts/test.sh`.', []],
  ['web/AGENTS.md', '\ufeffFollow [the style](docs/style.md).', []],
  ['agents/AGENTS.md', 'Be brief.', []],
  ['AGENTS.md', '---\n\nBe brief.\n\n---\n\nNote: this too.', []],
  ['AGENTS.md', '---\ntitle: a: b\n---\n\nBe brief.', ['frontmatter-invalid:2']],
  [
    'AGENTS.md',
    `[a](gone.md)\n${TOKEN}\nPass\u200bword\nRun \`sh scripts/gone.sh\`.\n\n\`\`\`sh\nmake`,
    ['link-broken:1', 'secret:2', 'invisible-character:3', 'script-missing:4', 'fence-unclosed:6'],
  ],
  ['CLAUDE.md', '@docs/style.md\n@docs/gone.md\n@CLAUDE.local.md, `@a.md` or me@example.md', ['link-broken:2']],
  ['.claude/agents/review.md', skill({ header: 'name: claude-x\ndescription: See <example>.\ntools: Read' }), []],
  ['.claude/agents/review.md', 'Review it.', ['frontmatter-missing:1']],
  ['agents/review.md', skill({ header: 'tools: Read' }), ['name-missing:1', 'description-missing:1']],
  ['.github/agents/review.md', skill({ header: 'description: Reviews.' }), []],
  ['src/agents/prompt.md', 'Review it.', []],
  ['.claude/commands/ship.md', 'Run `./scripts/ship.sh`, and write SHIP.md.', []],
  ['commands/ship.md', skill({ header: 'argument-hint: [branch]' }), ['field-invalid:2']],
])('case %#, %s, gets only the checks that fit', (path, text, expected) => {
  expect(rulesOf(inRepository(path, text), { host: 'portable' })).toEqual(expected);
});

test('the report and its repairs are of that file alone', () => {
  const file = inRepository('AGENTS.md', 'Read docs/STYLE.md and [this](Docs/style.md).');
  const report = checkSkill(file);
  expect(report.path).toBe(file);
  expect(report.findings.map(({ repair }) => repair.file)).toEqual([file, file]);
  const overrides = new Map([
    [file, 'Read [this](docs/new.md).'],
    [join(file, '../docs/new.md'), '[Not checked](gone.md)'],
  ]);
  expect(rulesOf(file, { overrides })).toEqual([]);
});

test('a file that cannot be read is one finding on that file', () => {
  const file = inRepository('AGENTS.md', Buffer.from('Be brief.', 'utf16le'));
  expect(checkSkill(file)).toMatchObject({ path: file, findings: [{ rule: 'encoding', file }] });
});

test('files and skills are checked together, and a subagent may have the name of a skill', () => {
  const top = tempFolder({ 'demo/SKILL.md': skill(), 'agents/demo.md': skill() });
  const reports = checkSkills([join(top, 'demo/SKILL.md'), join(top, 'agents/demo.md')]);
  expect(reports[0].path).toBe(join(top, 'demo'));
  expect(checkText(reports, top)).toContain('Checked 1 skill and 1 file: no findings.');
});
