import { existsSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { realPath } from '../../system/files.js';
import { skillFile } from '../find.js';
import { type CheckOptions, checkSkill, type SkillReport } from './check.js';
import { findingAt, quoteForMessage } from './finding.js';
import { scoresOf } from './rules.js';

/** Checks each skill, and then checks that no two have the same name. */
export function checkSkills(folders: readonly string[], options: CheckOptions = {}): SkillReport[] {
  const reports = folders.map((folder) => checkSkill(folder, options));
  const byName = new Map<string, SkillReport[]>();
  for (const report of reports) {
    const name = report.name?.text.normalize('NFKC').trim();
    if (!name) continue;
    const key = `${pluginOf(report.path)}\0${name}`;
    byName.set(key, [...(byName.get(key) ?? []), report]);
  }
  for (const sameName of byName.values()) if (sameName.length > 1) flagDuplicates(sameName, options);
  return reports;
}

/** A plugin's skills are prefixed with the plugin's name, so two plugins may each have an `init`. */
function pluginOf(folder: string): string {
  const top = dirname(dirname(folder));
  return ['.claude-plugin', '.codex-plugin'].some((name) => existsSync(join(top, name))) ? top : '';
}

/** Symbolic links to the same file are one skill installed twice, and are not reported. */
function flagDuplicates(sameName: SkillReport[], { host }: CheckOptions): void {
  const skills = sameName.map((report) => {
    const file = skillFile(report.path);
    return { report, file, real: realPath(file) };
  });
  for (const { report, file, real } of skills) {
    const other = skills.find((skill) => skill.real !== real);
    if (!other || !report.name) continue;
    const message = `The skill in ${quoteForMessage(relative(report.path, other.report.path), 200)} is also named ${quoteForMessage(report.name.text)}. Installed together, one hides the other.`;
    report.findings.push(findingAt(file, { rule: 'name-duplicate', line: report.name.line, message }, host));
    report.scores = scoresOf(report.findings);
  }
}
