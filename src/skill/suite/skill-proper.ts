import { basename, dirname, relative, sep } from 'node:path';
import { isInside } from '../../system/files.js';
import { escapeRegExp } from '../../system/text.js';
import { listSkillFiles } from '../check/files/skill-files.js';
import { type Owner, textOf } from './owner.js';

const SCRIPT = /\.(py|sh|bash|ps1|rb|pl|[cm]?[jt]s)$/;
const TEST = /(^|\/)(tests?\/|test_[^/]*$)|[._]test\.\w+$/;

/**
 * Those of `paths` that the agent needs in order to follow the instructions, as opposed to the files that are kept for
 * the suite: the files that the text names, and those that lie with its scripts.
 */
export function partsOfSkill(owner: Owner, paths: readonly string[]): string[] {
  if (paths.length === 0) return [];
  const texts = instructionsOf(owner);
  const isNamed = (path: string): boolean => texts.some((text) => names(text, path));
  return paths.filter((path) => {
    const top = [owner.folder, owner.pluginRoot].find((folder) => folder !== undefined && isInside(folder, path));
    const name = relative(top ?? path, path).replaceAll(sep, '/');
    if (top === undefined || name.startsWith('evals/')) return false;
    if (isNamed(path)) return true;
    if (TEST.test(name) || dirname(name) === '.') return false;
    const isWithNamedScript = (): boolean =>
      listSkillFiles(dirname(path), []).files.some((other) => SCRIPT.test(other) && isNamed(other));
    return /^(scripts|bin)\//.test(name) || (SCRIPT.test(name) && isWithNamedScript());
  });
}

/** The main text, and the Markdown files that it leads to. */
function instructionsOf({ folder, file }: Owner): string[] {
  if (file !== undefined) return [textOf(file)];
  const { main, files } = listSkillFiles(folder, []);
  const waiting = new Set(files.filter((path) => /\.md$/i.test(path) && !/^evals[\\/]/.test(relative(folder, path))));
  const texts = [textOf(main)];
  for (const text of texts) {
    for (const path of waiting) if (names(text, path) && waiting.delete(path)) texts.push(textOf(path));
  }
  return texts;
}

/** Whether the text has the file's name as a word. With a folder before it, that must be the file's folder. */
function names(text: string, path: string): boolean {
  const [folder, name] = [basename(dirname(path)), basename(path)].map(escapeRegExp);
  return new RegExp(`(?<![\\w.-])(?<!(?<!${folder}|_DIR)(?<=\\w)/)${name}(?![\\w-])`).test(text);
}
