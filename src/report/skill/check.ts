import { relative } from 'node:path';
import type { Finding, SkillReport } from '../../skill/check/check.js';
import type { LeftOut } from '../../skill/check/left-out.js';
import { DIMENSIONS } from '../../skill/check/rules.js';
import type { Repairs } from '../../skill/stages/repair.js';
import { isInside } from '../../system/files.js';
import { pluralize, shellQuote } from '../../system/text.js';
import { codeSpan, escapeMarkdown, markdownTable } from '../markdown.js';

const SEVERITIES = ['error', 'warning', 'info'];
const MOST_ROWS = 100;

/** What `--fix` did, by the path of each report. */
export type Repaired = Map<string, Pick<Repairs, 'changes' | 'undo'>>;

/** Leaves out the repairs' edits and diffs: they quote the file, which may hold a secret. */
export function checkJson(reports: readonly SkillReport[], repaired?: Repaired, leftOut?: LeftOut): object {
  const skills = reports.map(({ path, scores, findings }) => {
    const { changes = [], undo = null } = repaired?.get(path) ?? {};
    const repairs = changes.map(({ title, category, file, receipt }) => ({ title, category, file, receipt }));
    return {
      path,
      scores,
      findings: findings.map(({ repair: _, ...finding }) => finding),
      ...(repaired && { repairs, undo }),
    };
  });
  return { format_version: 1, skills, left_out: leftOut };
}

/** One `file:line: severity: message [rule]` for each finding, which editors and terminals can follow. */
export function checkText(
  reports: readonly SkillReport[],
  cwd: string,
  repaired?: Repaired,
  leftOut?: LeftOut,
): string {
  const shown = (path: string): string => shownFrom(cwd, path);
  const groups = reports.map(({ path, findings }) => {
    const { changes = [], undo } = repaired?.get(path) ?? {};
    return [
      ...changes.map(({ file, title }) => `${shown(file)}: repaired: ${title}.`),
      ...(undo ? [`To undo: pawl skill rollback --receipt ${shellQuote(shown(undo))}`] : []),
      ...findings.map(
        ({ file, line, severity, message, rule, fixable }) =>
          `${shown(file)}:${line}: ${severity}: ${message} [${rule}${fixable ? ', fixable' : ''}]`,
      ),
    ].join('\n');
  });
  return [...groups.filter(Boolean), summary(reports, repaired, leftOut).join('\n')].join('\n\n');
}

/** For a job summary, with the gravest findings first. `base` is the revision whose findings were left out. */
export function checkMarkdown(
  reports: readonly SkillReport[],
  { cwd, failed, base, leftOut }: { cwd: string; failed: boolean; base?: string; leftOut?: LeftOut },
): string {
  const findings = reports.flatMap((report) => report.findings);
  const rows = findings
    .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .slice(0, MOST_ROWS)
    .map(({ severity, file, line, message, rule }) =>
      [severity, `${shownFrom(cwd, file)}:${line}`, message, rule].map((cell) => escapeMarkdown(cell, 400)),
    );
  const fixable = findings.filter((finding) => finding.fixable).length;
  const facts = [
    `Checked ${checked(reports)}.`,
    base !== undefined && `Only findings that are new since ${codeSpan(base)} count.`,
    leftOut && `Left out: ${describeLeftOut(leftOut)}.`,
    fixable > 0 && `\`pawl skill check --fix\` repairs ${fixable}.`,
  ];
  return [
    `## The skill check ${failed ? 'failed' : 'passed'}: ${tally(findings)}`,
    facts.filter(Boolean).join(' '),
    rows.length > 0 && markdownTable(['Severity', 'Place', 'Finding', 'Rule'], rows),
    findings.length > rows.length && `Not shown: ${pluralize(findings.length - rows.length, 'more finding')}.`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

function shownFrom(cwd: string, path: string): string {
  return isInside(cwd, path) ? relative(cwd, path) : path;
}

function summary(reports: readonly SkillReport[], repaired?: Repaired, leftOut?: LeftOut): string[] {
  const findings = reports.flatMap((report) => report.findings);
  const repairs = [...(repaired?.values() ?? [])].flatMap(({ changes }) => changes).length;
  const made = repaired ? ` and made ${pluralize(repairs, 'repair')}` : '';
  const fixable = findings.filter((finding) => finding.fixable).length;
  const mean = (dimension: (typeof DIMENSIONS)[number]): string =>
    (reports.reduce((sum, { scores }) => sum + scores[dimension], 0) / reports.length).toFixed(2);
  return [
    `Checked ${checked(reports)}${made}: ${tally(findings)}.${fixable > 0 && !repaired ? ` --fix repairs ${fixable}.` : ''}`,
    ...(leftOut ? [`Left out: ${describeLeftOut(leftOut)}.`] : []),
    `${reports.length > 1 ? 'Mean hygiene' : 'Hygiene'}: ${DIMENSIONS.map((name) => `${name} ${mean(name)}`).join(', ')}`,
    'Hygiene counts defects. Whether a skill works takes tasks: pawl skill evaluate --help',
  ];
}

function checked(reports: readonly SkillReport[]): string {
  const files = reports.filter(({ path, file }) => path === file).length;
  const skills = reports.length - files;
  return [skills && pluralize(skills, 'skill'), files && pluralize(files, 'file')].filter(Boolean).join(' and ');
}

function describeLeftOut({ ignored, in_baseline }: LeftOut): string {
  return [
    ...(ignored === undefined ? [] : [`${pluralize(ignored, 'finding')} of ignored rules`]),
    ...(in_baseline === undefined ? [] : [`${pluralize(in_baseline, 'finding')} in the baseline`]),
  ].join(', and ');
}

function tally(findings: readonly Finding[]): string {
  if (findings.length === 0) return 'no findings';
  const amount = (severity: string): number => findings.filter((finding) => finding.severity === severity).length;
  return `${pluralize(amount('error'), 'error')}, ${pluralize(amount('warning'), 'warning')}, ${amount('info')} info`;
}
