import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { checkSkill } from '../../src/skill/check/check.js';
import { findSkills, readSkillFile } from '../../src/skill/find.js';
import { makeStateRoot } from '../../src/skill/state-root.js';
import { tempFolder } from '../helpers/files.js';
import { skill } from './check/skills.js';

const tree = (...folders) => tempFolder(Object.fromEntries(folders.map((folder) => [`${folder}/SKILL.md`, skill()])));

test('a tree gives nested and hidden skills, but none from git, packages or a state root', () => {
  const top = tree('a', 'a/inner', '.claude/skills/b', '.git/c', 'x/node_modules/d', 'kept/e');
  makeStateRoot(join(top, 'kept'));
  expect(findSkills([top, join(top, 'a')]).map((path) => relative(top, path))).toEqual([
    '.claude/skills/b',
    'a',
    'a/inner',
  ]);
  expect(findSkills([join(top, 'a/SKILL.md')])).toEqual([join(top, 'a')]);
});

test('a linked skill is found once, and a loop of links ends', () => {
  const [top, elsewhere] = [tree('real'), tree('far')];
  const links = { alias: 'real', far: join(elsewhere, 'far'), skills: '.', loop: 'loop', dangling: 'gone' };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, join(top, name));
  expect(findSkills([top]).map((path) => relative(top, path))).toEqual(['far', 'real']);
});

test('skill.md is checked and its spelling reported, but a page of that name is no skill', () => {
  const top = tempFolder({ 'demo/skill.md': skill(), 'docs/skill.md': '# What a skill is\n' });
  expect(findSkills([top])).toEqual([join(top, 'demo')]);
  expect(checkSkill(join(top, 'demo')).findings).toMatchObject([{ rule: 'file-name-case' }]);
});

test('a path with no skill says why', () => {
  const top = tempFolder({ 'SKILL.md.txt': skill() });
  expect(() => findSkills([top])).toThrow(/Rename SKILL.md.txt to SKILL.md/);
  expect(() => findSkills([join(top, 'SKILL.md.txt')])).toThrow(/is not a SKILL.md/);
  expect(() => findSkills([join(top, 'gone')])).toThrow(/does not exist/);
});

test('a file is read exactly', () => {
  const text = '\ufeffa\r\n\ufffd\r';
  expect(readSkillFile(join(tempFolder({ 'SKILL.md': text }), 'SKILL.md'))).toBe(text);
});
