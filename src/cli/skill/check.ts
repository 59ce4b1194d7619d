import { checkJson, checkText, type Repaired } from '../../report/skill/check.js';
import { checkSarif } from '../../report/skill/sarif.js';
import { checkSkills, failsCheck } from '../../skill/check/batch.js';
import type { SkillReport } from '../../skill/check/check.js';
import type { Host } from '../../skill/check/hosts.js';
import { leaveOut, readBaseline } from '../../skill/check/left-out.js';
import { findSkills } from '../../skill/find.js';
import { applyRepairs } from '../../skill/stages/repair.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson } from '../terminal/output.js';
import { raiseExitCode, reportAndContinue } from './exit-code.js';

export interface CheckFlags {
  host?: Host;
  format: 'text' | 'json' | 'sarif';
  json?: boolean;
  ignore?: string[];
  baseline?: string;
  strict?: boolean;
  fix?: boolean;
  stateRoot?: string;
}

export async function check(given: string[], flags: CheckFlags): Promise<void> {
  const baseline = flags.baseline === undefined ? undefined : readBaseline(flags.baseline);
  const paths = findSkills(given, reportAndContinue);
  if (paths.length === 0) return;
  let all = checkSkills(paths, flags);
  const repaired = flags.fix ? await interruptible((signal) => repairAll(all, flags, signal)) : undefined;
  if (repaired) all = checkSkills(paths, flags);
  const cwd = process.cwd();
  const { reports, leftOut } = leaveOut(all, { ignore: flags.ignore, baseline, cwd });
  if (flags.json || flags.format === 'json') printJson(checkJson(reports, repaired, leftOut));
  else if (flags.format === 'sarif') printJson(checkSarif(reports, cwd, leftOut));
  else print(checkText(reports, cwd, repaired, leftOut));
  if (failsCheck(reports, flags.strict)) raiseExitCode(1);
}

async function repairAll(
  reports: SkillReport[],
  { host, stateRoot, ignore }: CheckFlags,
  signal: AbortSignal,
): Promise<Repaired> {
  const repaired: Repaired = new Map();
  for (const { path, findings } of reports) {
    if (!findings.some((finding) => finding.fixable)) continue;
    try {
      repaired.set(path, await applyRepairs(path, { host, ignore, stateRoot, signal, onWarning: note }));
    } catch (error) {
      reportAndContinue(error);
      if (signal.aborted) break;
    }
  }
  return repaired;
}
