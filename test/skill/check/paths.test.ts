// biome-ignore-all lint/suspicious/noTemplateCurlyInString: skills write a host's variables in this way
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkSkill } from '../../../src/skill/check/check.js';
import { tempFolder } from '../../helpers/files.js';
import { makeSkill, repaired, rulesOf, skill } from './skills.js';

const faultsOf = (folder, options) =>
  rulesOf(folder, options)
    .filter((rule) => !rule.startsWith('file-unreferenced'))
    .map((rule) => rule.split(':')[0]);

test.each([
  ['For forms, read FORMS.md first.', ['path-case']],
  ['Run `python Scripts/Fill.py`.', ['path-case']],
  ['Keep AGENTS.md short, and draw with D3.js.', []],
  ['See [FORMS.md](forms.md) or https://example.com/FORMS.md <!-- x -->\n\n<!-- FORMS.md -->', []],
  ['If it is a form, read references/gone.md.', ['file-missing']],
  ['Use `templates/gone.html`.', ['file-missing']],
  ['Read {baseDir}/gone.md.', ['file-missing']],
  ['To create a chart, run `python scripts/gone.py`.', ['script-missing']],
  ['```bash\n./scripts/gone.sh --all\n```', ['script-missing']],
  ['```\nnode "${CLAUDE_SKILL_DIR}/gone.js"\n```', ['script-missing']],
  ['Run `python ${CLAUDE_SKILL_DIR}/scripts/fill.py` on {baseDir}/forms.md.', []],
  ["Edit src/index.ts and package.json in the user's project.", []],
  ['```yaml\n- run: python scripts/ci.py\n```', []],
  ['Create scripts/new.py, then run `python scripts/new.py`.', []],
  ['Read {baseDir}/notes.md if it exists.', []],
  ['Keep facts in a file, such as `references/rates.md`.', []],
  ['Run `python scripts/<name>.py`, `python scripts/your_script.py` or `templates/*.html`.', []],
  ['Outside a plugin, ${CLAUDE_PLUGIN_ROOT}/gone.md cannot be looked up.', []],
])('%j', (body, expected) => {
  const files = ['forms.md', 'agents.md', 'd3.js', 'scripts/fill.py', 'templates/page.html'];
  const folder = makeSkill(skill({ body }), Object.fromEntries(files.map((file) => [file, 'x'])));
  expect(faultsOf(folder)).toEqual(expected);
});

test('a name in the wrong case is repaired everywhere, unless the text may mean two files', () => {
  const after = (body) => repaired(makeSkill(skill({ body }), { 'plan.md': 'x' }));
  expect(after('PLAN.md has the steps.\n\nFollow `PLAN.md`.')).toBe(
    skill({ body: 'plan.md has the steps.\n\nFollow `plan.md`.' }),
  );
  for (const body of ['Save it as PLAN.md.', 'The form is plan.md, and PLAN.md is the result.'])
    expect(after(body)).toBe(skill({ body }));
});

test.each(['plugin/.claude-plugin/plugin.json', '.claude-plugin/marketplace.json'])(
  "with %s, each of a host's variables leads to its own folder",
  (manifest) => {
    const body = [
      'Run `sh ${CLAUDE_PLUGIN_ROOT}/bin/go.sh`, and read [this](${CLAUDE_PLUGIN_ROOT}/skills/other/references/a.md).',
      "See also other's references/a.md.",
      'Run `sh {baseDir}/bin/go.sh`.',
      'Run `sh $CLAUDE_PLUGIN_ROOT/own.sh`.',
      '[Gone](${CLAUDE_PLUGIN_ROOT}/gone.md)',
    ].join('\n');
    const top = tempFolder({
      [manifest]: '{"plugins": [{"source": "./plugin"}]}',
      'plugin/bin/go.sh': '',
      'plugin/skills/other/references/a.md': '',
      'plugin/skills/demo/SKILL.md': skill({ body }),
      'plugin/skills/demo/own.sh': '',
    });
    const installed = join(tempFolder(), 'demo');
    symlinkSync(join(top, 'plugin/skills/demo'), installed);
    expect(rulesOf(join(top, 'plugin/skills/demo'))).toEqual([
      'script-missing:8',
      'script-missing:9',
      'link-broken:10',
    ]);
    expect(rulesOf(installed)).toEqual(['script-missing:8', 'script-missing:9', 'link-broken:10']);
  },
);

test("a project's skill may run the project's scripts", () => {
  const text = skill({ body: 'Run `python scripts/build.py`.' });
  const top = tempFolder({ '.git/HEAD': '', 'scripts/build.py': '', '.claude/skills/demo/SKILL.md': text });
  expect(rulesOf(join(top, '.claude/skills/demo'))).toEqual([]);
});

test('an icon that the host reads, and a folder named without a slash, are referenced', () => {
  const folder = makeSkill(skill({ body: 'The fonts are in `./fonts`.' }), {
    'agents/openai.yaml': 'interface:\n  icon_small: ./assets/icon.png\n',
    'assets/icon.png': 'x',
    'assets/unused.png': 'x',
    'fonts/serif.ttf': 'x',
  });
  expect(checkSkill(folder).findings).toMatchObject([
    { message: expect.stringContaining('1 bundled file: "assets/unused.png"') },
  ]);
});

test('an override of a file that is not on disk counts as a file of the skill', () => {
  const folder = makeSkill(skill());
  const overrides = new Map([
    [join(folder, 'SKILL.md'), skill({ body: 'Read [this](references/new.md), and run `sh scripts/new.sh`.' })],
    [join(folder, 'references/new.md'), 'See [more](gone.md) and [the scripts](../scripts/).'],
    [join(folder, 'scripts/new.sh'), 'echo done'],
    [join(folder, 'unused.md'), 'Text.'],
  ]);
  expect(checkSkill(folder, { overrides }).findings).toMatchObject([
    { rule: 'file-unreferenced', message: expect.stringContaining('1 bundled file: "unused.md"') },
    { rule: 'link-broken', file: join(folder, 'references/new.md'), message: expect.stringContaining('gone.md') },
  ]);
});
