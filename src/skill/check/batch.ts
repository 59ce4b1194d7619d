import { relative } from 'node:path';
import { realPath } from '../../system/files.js';
import { pluginRootOf } from '../plugin.js';
import { type CheckOptions, checkSkill, type SkillReport } from './check.js';
import { findingAt, quoteForMessage } from './finding.js';
import { scoresOf } from './rules.js';

/** Checks each skill or instruction file, and then that no two skills have the same name. */
export function checkSkills(paths: readonly string[], options: CheckOptions = {}): SkillReport[] {
  const reports = paths.map((path) => checkSkill(path, options));
  const byName = new Map<string, SkillReport[]>();
  for (const report of reports) {
    const name = report.name?.text.normalize('NFKC').trim();
    if (!name) continue;
    // A plugin's skills are prefixed with the plugin's name, so two plugins may each have an `init`.
    const key = `${pluginRootOf(report.path) ?? ''}\0${name}`;
    byName.set(key, [...(byName.get(key) ?? []), report]);
  }
  for (const sameName of byName.values()) if (sameName.length > 1) flagDuplicates(sameName, options);
  return reports;
}

/** Whether any finding is an error or, if `strict`, a warning. */
export function failsCheck(reports: readonly SkillReport[], strict: boolean | undefined): boolean {
  const failing = strict ? ['error', 'warning'] : ['error'];
  return reports.some(({ findings }) => findings.some(({ severity }) => failing.includes(severity)));
}

/** Symbolic links to the same file are one skill installed twice, and are not reported. */
function flagDuplicates(sameName: SkillReport[], { host }: CheckOptions): void {
  const skills = sameName.map((report) => ({ report, real: realPath(report.file) }));
  for (const { report, real } of skills) {
    const other = skills.find((skill) => skill.real !== real);
    if (!other || !report.name) continue;
    const message = `The skill in ${quoteForMessage(relative(report.path, other.report.path), 200)} is also named ${quoteForMessage(report.name.text)}. Installed together, one hides the other.`;
    report.findings.push(findingAt(report.file, { rule: 'name-duplicate', line: report.name.line, message }, host));
    report.scores = scoresOf(report.findings);
  }
}
