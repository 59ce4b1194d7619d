import { applyEdit } from '../../markdown/edit.js';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { LimitError } from '../../markdown/limits.js';
import { realPath } from '../../system/files.js';
import { type Candidate, type FileChange, surplus } from '../candidate.js';
import type { Finding, SkillReport } from '../check/check.js';
import { checkNow, type Skill } from '../skill.js';
import { type Cuts, cutsOf } from './cuts.js';
import type { Preview } from './preview.js';
import { type EditRisk, higherRisk, riskOf } from './risk.js';

/** What an edit does to a skill, as far as code can tell without running it. */
export interface EditAnalysis extends EditRisk {
  before: SkillReport;
  after: SkillReport;
  /** Whether the result is exactly what one of check's own fixes makes. The candidate's labels play no part. */
  repair: boolean;
  resolved: Finding[];
  introduced: Finding[];
  /** What worked before the edit and no longer does. */
  broken: string[];
  cuts: Cuts;
}

/** `before` is the check of the unedited skill, if the caller has it. */
export function analyseEdit(
  skill: Skill,
  candidate: Candidate,
  { changes }: Preview,
  before = checkNow(
    skill,
    changes.map((change) => [change.file, change.before ?? '']),
  ),
): EditAnalysis {
  const harmless = {
    flags: [],
    removedShare: 0,
    risk: candidate.risk_level,
    introduced: [],
    broken: [],
    cuts: cutsOf([]),
  };
  if (changes.length === 0) return { ...harmless, before, after: before, repair: false, resolved: [] };
  const after = checkNow(
    skill,
    changes.map((change) => [change.file, change.after]),
  );
  const resolved = surplus(before.findings, after.findings, findingKey);
  // A repair keeps the author's words, so any defect that it reveals was there before.
  if (changes.every((change) => isRepair(change, before)))
    return { ...harmless, before, after, repair: true, resolved };
  const introduced = surplus(after.findings, before.findings, findingKey);
  const risks = changes.map(riskWithinLimits);
  return {
    flags: [...new Set(risks.flatMap(({ flags }) => flags))],
    removedShare: Math.max(...risks.map(({ removedShare }) => removedShare)),
    risk: risks.map(({ risk }) => risk).reduce(higherRisk, candidate.risk_level),
    before,
    after,
    repair: false,
    resolved,
    introduced,
    broken: whatBroke(changes, introduced),
    cuts: cutsOf(changes),
  };
}

export function describeFinding({ rule, message }: Finding): string {
  return `${rule}: ${message}`;
}

/** A key for a finding that stays the same when the finding moves to another line. */
function findingKey({ rule, file, message }: Finding): string {
  return `${rule}\0${file}\0${message.replace(/\d[\d,]*/g, '')}`;
}

function isRepair({ file, before, after }: FileChange, report: SkillReport): boolean {
  const edits = report.findings.flatMap(({ repair }) =>
    repair && realPath(repair.file) === realPath(file) ? [repair.edit] : [],
  );
  return edits.some((edit) => applyEdit(before, edit).text === after);
}

function riskWithinLimits({ file, before, after }: FileChange): EditRisk {
  try {
    return riskOf(file, before ?? '', after);
  } catch (error) {
    if (error instanceof LimitError) return { flags: [error.message], removedShare: 0, risk: 'high' };
    throw error;
  }
}

function whatBroke(changes: readonly FileChange[], introduced: Finding[]): string[] {
  const faults = introduced.filter(({ rule, severity }) => severity === 'error' || rule === 'fence-unclosed');
  const parses = (text: string | null): boolean => parseFrontmatter(text ?? '').status === 'ok';
  const lost = changes.some(({ before, after }) => parses(before) && !parses(after));
  const reported = faults.some(({ rule }) => rule.startsWith('frontmatter-'));
  return [...faults.map(describeFinding), ...(lost && !reported ? ['The frontmatter no longer parses.'] : [])];
}
