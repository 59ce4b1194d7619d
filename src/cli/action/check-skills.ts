import { basename, join, relative, resolve } from 'node:path';
import { commitNamed } from '../../git/commits.js';
import { exportTree } from '../../git/export-tree.js';
import { findRepo } from '../../git/repo.js';
import { checkJson, checkMarkdown, checkText } from '../../report/skill/check.js';
import { checkSkills, failsCheck } from '../../skill/check/batch.js';
import type { SkillReport } from '../../skill/check/check.js';
import { leaveOut } from '../../skill/check/left-out.js';
import { findSkills } from '../../skill/find.js';
import { UsageError } from '../../system/errors.js';
import { isInside } from '../../system/files.js';
import { withTempFolder } from '../../system/temp-folder.js';
import { note } from '../terminal/output.js';
import { baseRevision } from './base.js';
import type { CheckInputs } from './inputs.js';
import type { Outcome } from './step.js';

export async function checkSkillsStep(inputs: CheckInputs): Promise<Outcome> {
  const { paths, host, ignore, findings, strict } = inputs;
  const cwd = process.cwd();
  const all = checkSkills(findSkills(paths), { host });
  const base = findings === 'new' ? await baseRevision(inputs.base) : undefined;
  const baseline = base === undefined ? undefined : await checkAt(base, inputs);
  const { reports, leftOut } = leaveOut(all, { ignore, baseline, cwd });
  const failed = failsCheck(reports, strict);
  note(checkText(reports, cwd, undefined, leftOut));
  return {
    verdict: failed ? 'fail' : 'pass',
    exitCode: failed ? 1 : 0,
    summary: checkMarkdown(reports, { cwd, failed, base, leftOut }),
    problem: failed ? 'The skill check failed. The job summary lists its findings.' : undefined,
    json: checkJson(reports, undefined, leftOut),
  };
}

/** Checks the same paths as they are at a revision. */
async function checkAt(revision: string, { paths, host }: CheckInputs): Promise<SkillReport[]> {
  const { repo } = await findRepo('.');
  const commit = await commitNamed(repo, revision);
  return withTempFolder('pawl-base-', async (folder) => {
    // A skill at the top of the checkout must have the same folder name in both.
    const top = join(folder, basename(repo.top));
    await exportTree(repo.top, commit, top);
    const inRepo = paths.map((path) => resolve(path)).filter((path) => isInside(repo.top, path));
    const there = inRepo.map((path) => join(top, relative(repo.top, path)));
    const skills = findSkills(there, (error) => {
      // A path that held no skill yet has only new findings.
      if (!(error instanceof UsageError)) throw error;
    });
    return checkSkills(skills, { host });
  });
}
