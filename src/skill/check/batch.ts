import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { realPath } from '../../system/files.js';
import { skillFile } from '../find.js';
import { type CheckOptions, checkSkill, type SkillReport } from './check.js';
import { cite, findingAt } from './finding.js';
import { scoresOf } from './rules.js';

/** Checks each skill, and then what only shows across them: two with one name. */
export function checkSkills(folders: readonly string[], options: CheckOptions = {}): SkillReport[] {
  const reports = folders.map((folder) => checkSkill(folder, options));
  const byName = new Map<string, SkillReport[]>();
  for (const report of reports) {
    const name = report.name?.text.normalize('NFKC').trim();
    if (!name) continue;
    const key = `${pluginOf(report.path)}\0${name}`;
    byName
      .set(key, byName.get(key) ?? [])
      .get(key)
      ?.push(report);
  }
  for (const namesakes of byName.values()) if (namesakes.length > 1) flagNamesakes(namesakes, options);
  return reports;
}

/** A plugin's skills are known by its name and theirs, so two plugins may each have an `init`. */
function pluginOf(folder: string): string {
  const top = dirname(dirname(folder));
  return ['.claude-plugin', '.codex-plugin'].some((name) => existsSync(join(top, name))) ? top : '';
}

/** Links to one file are one skill, installed twice. */
function flagNamesakes(namesakes: SkillReport[], { host }: CheckOptions): void {
  const skills = namesakes.map((report) => {
    const file = skillFile(report.path);
    return { report, file, real: realPath(file) };
  });
  for (const { report, file, real } of skills) {
    const other = skills.find((skill) => skill.real !== real);
    if (!other || !report.name) continue;
    const message = `The skill in ${cite(relative(report.path, other.report.path), 200)} is also named ${cite(report.name.text)}. Installed together, one hides the other.`;
    report.findings.push(findingAt(file, { rule: 'name-duplicate', line: report.name.line, message }, host));
    report.scores = scoresOf(report.findings);
  }
}
