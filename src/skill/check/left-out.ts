import { existsSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import * as z from 'zod';
import { isInside } from '../../system/files.js';
import { surplus } from '../candidate.js';
import { readInput } from '../input.js';
import type { SkillReport } from './check.js';
import { isCutShort } from './finding.js';

const baselineSchema = z.object({
  skills: z.array(
    z.object({
      path: z.string(),
      findings: z.array(z.object({ rule: z.string(), file: z.string(), message: z.string() })),
    }),
  ),
});

/** What `check --json` printed earlier. */
type Baseline = z.infer<typeof baselineSchema>['skills'];
type Entry = Baseline[number];

/** How many findings `--ignore` and `--baseline` left out. A count is absent if its flag was not given. */
export interface LeftOut {
  ignored?: number;
  in_baseline?: number;
}

/** A file has at most one finding of these rules, and its message has a size or a place that may change. */
const MATCHED_BY_RULE = new Set([
  'file-unreadable',
  'encoding',
  'limit-exceeded',
  'name-missing',
  'name-mismatch',
  'name-duplicate',
  'description-too-long',
  'body-too-long',
]);

export function readBaseline(path: string): Baseline {
  return readInput(path, 'what pawl skill check --json printed', baselineSchema).skills;
}

/** The reports without the findings of the ignored rules and those of the baseline. The scores still count them. */
export function leaveOut(
  reports: readonly SkillReport[],
  { ignore, baseline, cwd }: { ignore?: readonly string[] | undefined; baseline?: Baseline | undefined; cwd: string },
): { reports: SkillReport[]; leftOut?: LeftOut } {
  if (!ignore && !baseline) return { reports: [...reports] };
  const entries = pairEntries(reports, baseline ?? [], cwd);
  let ignored = 0;
  let known = 0;
  const rest = reports.map((report) => {
    const wanted = report.findings.filter(({ rule }) => !ignore?.includes(rule));
    const entry = entries.get(report) ?? { path: '', findings: [] };
    // A list that was cut short may hide new findings, so its last finding always counts.
    const old = entry.findings.filter((finding) => !isCutShort(finding)).map((finding) => keyed(finding, entry.path));
    const now = wanted.map((finding) => keyed(finding, report.path));
    const fresh = new Set(surplus(now, old, ({ key }) => key).map(({ finding }) => finding));
    ignored += report.findings.length - wanted.length;
    known += wanted.length - fresh.size;
    return { ...report, findings: wanted.filter((finding) => fresh.has(finding)) };
  });
  return { reports: rest, leftOut: { ...(ignore && { ignored }), ...(baseline && { in_baseline: known }) } };
}

/** The key holds neither the line nor the place of the checkout. */
function keyed(finding: Entry['findings'][number], skill: string): { key: string; finding: object } {
  const { rule, file, message } = finding;
  return { key: [rule, relative(skill, file), MATCHED_BY_RULE.has(rule) ? '' : message].join('\0'), finding };
}

/** Gives each report the entry whose path ends most like its own. No entry is used twice. */
function pairEntries(reports: readonly SkillReport[], baseline: Baseline, cwd: string): Map<SkillReport, Entry> {
  const pairs = new Map<SkillReport, Entry>();
  const free = new Set(baseline);
  const deepest = reports.reduce((most, { path }) => Math.max(most, path.split(sep).length), 0);
  for (let names = deepest; names > 0; names--) {
    const ending = (path: string): string => path.split(sep).slice(-names).join(sep);
    const byEnding = new Map([...free].map((entry) => [ending(entry.path), entry]));
    for (const report of reports) {
      const entry = pairs.has(report) ? undefined : byEnding.get(ending(report.path));
      if (entry && free.delete(entry)) pairs.set(report, entry);
    }
  }
  // A skill at the top of a checkout has the checkout's name, which may be anything.
  const top = reports.find((report) => report.path === cwd || existsSync(join(report.path, '.git')));
  const oldTop = [...free].find(({ path }) => baseline.every((other) => isInside(path, other.path)));
  if (top && oldTop && !pairs.has(top)) pairs.set(top, oldTop);
  return pairs;
}
