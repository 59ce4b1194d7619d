import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { resolveCommit, shallowCloneRemedy } from '../../git/commits.js';
import { exportTree } from '../../git/export-tree.js';
import { checkoutTop } from '../../git/repo.js';
import { UsageError } from '../../system/errors.js';
import { isInside, realPath } from '../../system/files.js';
import { skillFile, skillPathOf } from '../find.js';
import type { Skill } from '../skill.js';
import { stemOf } from '../suite/owner.js';
import type { Suite } from '../suite/suite.js';
import { withScratch, writeTrialFiles } from '../trial/scratch.js';
import {
  filesUnder,
  keptFromAgents,
  projectFiles,
  readSkillVersion,
  type SkillVersion,
} from '../trial/skill-version.js';

/** Runs `work` with the version of a skill that is in another folder or file, or else at a git ref of its repository. */
export function withOtherVersion<T>(
  skill: Skill,
  suite: Suite,
  against: string,
  work: (version: SkillVersion) => Promise<T>,
): Promise<T> {
  return withScratch(async (scratch) => {
    const path = versionAt(skill, against) ?? (await exported(skill, against, scratch));
    // What the suite keeps from agents in the working copy is kept from them in the other version too.
    const [here, there] = [realPath(skill.path), realPath(path)];
    const kept = keptFromAgents({ skill: skill.path, suite, stateRoot: skill.root }).map(realPath);
    const alsoHidden = kept.map((one) => resolve(there, relative(here, one))).filter((one) => !isInside(one, there));
    const version = await readSkillVersion({ skill: path, stateRoot: skill.root, alsoHidden });
    // A skill with no name of its own is named by its folder, which is no part of the change.
    const isUnnamed = version.listing.name === stemOf(path) && !version.text.includes('name:');
    const name = isUnnamed ? stemOf(skill.path) : version.listing.name;
    return work({ ...version, listing: { ...version.listing, name } });
  });
}

/** A folder may also hold the instruction file, or a whole other checkout. */
function versionAt(skill: Skill, against: string): string | undefined {
  if (!existsSync(against)) return undefined;
  if (!statSync(against).isDirectory()) return skillPathOf(against);
  const places = [relative(process.cwd(), skill.path), skill.path === skill.file ? basename(skill.file) : ''];
  const found = places.map((place) => resolve(against, place)).filter((path) => isInside(resolve(against), path));
  return found.find((path) => existsSync(skillFile(path)));
}

/** No commit has what git ignores, such as a build, so that is no part of the change. */
async function shareIgnoredFiles(here: string, there: string): Promise<void> {
  const unignored = new Set((await projectFiles(here, [])).map(({ name }) => name));
  const files = filesUnder(here, []).map((from) => ({ name: relative(here, from), from }));
  writeTrialFiles(
    there,
    files.filter(({ name }) => !unignored.has(name) && !existsSync(join(there, name))),
  );
}

/** The whole commit is written out, since a skill may link to files beside it and belong to a plugin. */
async function exported({ path }: Skill, ref: string, into: string): Promise<string> {
  const real = realPath(path);
  const folder = statSync(real).isDirectory() ? real : dirname(real);
  const top = await checkoutTop(folder);
  const commit = top && (await resolveCommit({ top }, ref));
  if (!top || !commit) {
    const git = top ? `${top} has no such ref. In CI, fetch it first` : `${folder} is in no git repository`;
    const remedy = top ? await shallowCloneRemedy({ top }) : '';
    throw new UsageError(`--against ${ref} is no folder with that skill, and ${git}.${remedy}`);
  }
  const checkout = join(into, basename(top));
  await exportTree(top, commit, checkout);
  const there = join(checkout, relative(top, real));
  if (existsSync(skillFile(there))) {
    if (folder === real) await shareIgnoredFiles(real, there);
    return there;
  }
  throw new UsageError(
    `${relative(top, real) || 'SKILL.md'} does not exist at ${ref}. To run a new skill by itself, use --standalone.`,
  );
}
