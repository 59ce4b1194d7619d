import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkSkills } from '../../../src/skill/check/batch.js';
import { leaveOut } from '../../../src/skill/check/left-out.js';
import { findSkills } from '../../../src/skill/find.js';
import { tempFolder } from '../../helpers/files.js';
import { skill } from './skills.js';

/** The findings that `after` adds to `before`. Each is a checkout in a folder of its own. */
function added(before, after) {
  const baseline = checkSkills(findSkills([tempFolder(before)]));
  const cwd = tempFolder(after);
  const { reports } = leaveOut(checkSkills(findSkills([cwd])), { baseline, cwd });
  return reports.flatMap(({ findings }) =>
    findings.map(({ file, line, rule }) => `${file.slice(join(cwd, '/').length)}:${line} ${rule}`),
  );
}

const demo = (body, folder = 'demo') => ({ [join(folder, 'SKILL.md')]: skill({ body }) });

test('a finding may move or grow, but another link, or the same one again, is new', () => {
  const long = 'Step.\n'.repeat(500);
  expect(added(demo(`[a](step1.md)\n${long}`), demo(`[a](step2.md)\n[a](step1.md)\n[a](step1.md)\n${long}`))).toEqual([
    'demo/SKILL.md:6 link-broken',
    'demo/SKILL.md:8 link-broken',
  ]);
});

test("one skill's findings do not excuse another's, even with the same folder name", () => {
  const [broken, sound] = ['[a](gone.md)', 'Text.'];
  const before = { ...demo(broken, 'a/demo'), ...demo(sound, 'b/demo') };
  expect(added(before, { ...demo(sound, 'a/demo'), ...demo(broken, 'b/demo'), ...demo(broken, 'c/demo') })).toEqual([
    'b/demo/SKILL.md:6 link-broken',
    'c/demo/SKILL.md:6 link-broken',
    'c/demo/SKILL.md:2 name-duplicate',
  ]);
});

test('a skill that is the whole checkout is matched under any name', () => {
  expect(added(demo('[a](gone.md)', '.'), demo('Text.\n\n[a](gone.md)', '.'))).toEqual([]);
});

test('a list that was cut short still fails, since it may hide new findings', () => {
  const many = '[a](gone.md)\n'.repeat(100);
  expect(added(demo(`${many}[a](gone.md)`), demo(`${many}[b](new.md)`))).toEqual(['demo/SKILL.md:105 link-broken']);
});
