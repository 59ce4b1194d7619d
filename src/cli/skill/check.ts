import { checkJson, checkText, type Repaired } from '../../report/skill/check.js';
import { checkSarif } from '../../report/skill/sarif.js';
import { checkSkills } from '../../skill/check/batch.js';
import type { SkillReport } from '../../skill/check/check.js';
import type { Host } from '../../skill/check/hosts.js';
import { findSkills } from '../../skill/find.js';
import { applyRepairs } from '../../skill/stages/repair.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson } from '../terminal/output.js';
import { raiseExitCode, reportAndContinue } from './exit-code.js';

export interface CheckFlags {
  host?: Host;
  format: 'text' | 'json' | 'sarif';
  json?: boolean;
  fix?: boolean;
  stateRoot?: string;
}

export async function check(paths: string[], flags: CheckFlags): Promise<void> {
  const folders = findSkills(paths, reportAndContinue);
  if (folders.length === 0) return;
  let reports = checkSkills(folders, flags);
  const repaired = flags.fix ? await interruptible((signal) => repairAll(reports, flags, signal)) : undefined;
  if (repaired) reports = checkSkills(folders, flags);
  if (flags.json || flags.format === 'json') printJson(checkJson(reports, repaired));
  else if (flags.format === 'sarif') printJson(checkSarif(reports, process.cwd()));
  else print(checkText(reports, process.cwd(), repaired));
  if (reports.some(({ findings }) => findings.some(({ severity }) => severity === 'error'))) raiseExitCode(1);
}

async function repairAll(
  reports: SkillReport[],
  { host, stateRoot }: CheckFlags,
  signal: AbortSignal,
): Promise<Repaired> {
  const repaired: Repaired = new Map();
  for (const { path, findings } of reports) {
    if (!findings.some((finding) => finding.fixable)) continue;
    try {
      repaired.set(path, await applyRepairs(path, { host, stateRoot, signal, onWarning: note }));
    } catch (error) {
      reportAndContinue(error);
      if (signal.aborted) break;
    }
  }
  return repaired;
}
