import { dirname, resolve } from 'node:path';
import type { SkillFiles } from './skill-files.js';

/** The variables by which hosts let a skill name its own folder or its plugin's, with the slash after them. */
export const HOST_VARIABLE = /(?:\{baseDir\}|\$\{?CLAUDE_(?:SKILL_DIR|PLUGIN_ROOT)\}?)"?\//;

/**
 * The folders that a path in `file` may start from, the likeliest first. `variable` is the host's variable that the
 * path starts with, or empty. There are none if it is not known where that variable leads.
 */
export function startingFolders(variable: string, file: string, skill: SkillFiles): string[] {
  if (variable.includes('PLUGIN')) return [skill.pluginRoot ?? []].flat();
  if (variable) return skill.alone ? [] : [skill.folder, skill.realFolder];
  return [dirname(file), ...skill.workingFolders];
}

export function existsIn(folders: readonly string[], path: string, skill: SkillFiles): boolean {
  return folders.some((folder) => {
    const whole = resolve(folder, path);
    return skill.spelling(whole) === whole;
  });
}

/** `path` in the letter case of the file that it was meant to name from `folder`, if there is just one. */
export function respelt(folder: string, path: string, skill: SkillFiles): string | undefined {
  const written = resolve(folder, path).split('/');
  const actual = skill.spelling(written.join('/'))?.split('/');
  const [steps = ''] = /^(?:\.\.?\/)*/.exec(path) ?? [];
  const names = path.slice(steps.length).split('/');
  if (!actual || written.slice(-names.length).join('/') !== names.join('/')) return undefined;
  return steps + actual.slice(-names.length).join('/');
}
