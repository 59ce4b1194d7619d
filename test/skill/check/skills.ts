import { join } from 'node:path';
import { applyEdit } from '../../../src/markdown/edit.js';
import { checkSkill } from '../../../src/skill/check/check.js';
import { read, tempFolder } from '../../helpers/files.js';

export const skill = ({ header = 'name: demo\ndescription: Tidy tables.', body = 'Align the columns.' } = {}) =>
  `---\n${header}\n---\n\n${body}\n`;

/** A skill's folder, named `demo`. */
export function makeSkill(text, files = {}) {
  const all = Object.entries({ 'SKILL.md': text, ...files }).map(([path, content]) => [`demo/${path}`, content]);
  return join(tempFolder(Object.fromEntries(all)), 'demo');
}

export const rulesOf = (folder, options = {}) =>
  checkSkill(folder, options).findings.map(({ rule, line }) => `${rule}:${line}`);

/** SKILL.md after every repair, made in memory. */
export function repaired(folder) {
  const file = join(folder, 'SKILL.md');
  for (let text = read(file); ; ) {
    const repair = checkSkill(folder, { overrides: new Map([[file, text]]) }).findings.find(
      (one) => one.repair,
    )?.repair;
    if (!repair) return text;
    const result = applyEdit(text, repair.edit);
    if (result.status !== 'success') throw new Error(result.reason);
    text = result.text;
  }
}
