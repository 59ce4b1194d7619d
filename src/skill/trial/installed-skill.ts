// A trial's own copy of the skill, laid out as a host would install it.
import { dirname, join } from 'node:path';
import type { Env } from '../../system/process.js';
import { writeTrialFiles } from './scratch.js';
import type { SkillVersion } from './skill-version.js';

export interface InstalledSkill {
  /** Undefined for an instruction file, which has no folder of its own. */
  folder: string | undefined;
  /** The variables that a host sets. */
  env: Env;
  /** Its text as a host gives it to the model. */
  text: string;
  write(): void;
}

/** `top` is an empty folder, apart from the task's. */
export function installedIn(top: string, version: SkillVersion, request: string): InstalledSkill {
  const { plugin, fileName, isInstructionFile } = version;
  const place = plugin?.skillPath ?? (isInstructionFile ? fileName : version.listing.name.replace(/[^\w-]+/g, '-'));
  const path = isInstructionFile ? dirname(place) : place;
  const folder = isInstructionFile ? undefined : join(top, path);
  const env = { CLAUDE_SKILL_DIR: folder, CLAUDE_PLUGIN_ROOT: plugin && top };
  const values: Env = { ...env, baseDir: folder, ARGUMENTS: request };
  const text = version.text.replace(
    /\$\{(CLAUDE_SKILL_DIR|CLAUDE_PLUGIN_ROOT)\}|\{(baseDir)\}|\$(ARGUMENTS)\b(?!\[)/g,
    (found, ...names) => values[names.slice(0, 3).find(Boolean)] ?? found,
  );
  const own = [{ name: fileName, content: version.text }, ...version.files];
  const files = [...(plugin?.files ?? []), ...own.map((file) => ({ ...file, name: join(path, file.name) }))];
  return { folder, env, text, write: () => writeTrialFiles(top, files) };
}
