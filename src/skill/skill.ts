import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { errorCode, UsageError } from '../system/errors.js';
import { realPath } from '../system/files.js';
import { userStateFolder } from '../system/folders.js';
import { tryLock, withLock } from '../system/lock.js';
import { sha256 } from '../system/text.js';
import { type CheckOptions, checkSkill, type SkillReport } from './check/check.js';
import { readSkillFile, skillFile, skillPathOf } from './find.js';
import { findStateRoot, makeStateRoot } from './state-root.js';
import { type DecisionRecord, readDecisions, stateFolder } from './store/decision-log.js';
import { finishInterruptedSave, wasInterrupted } from './store/save.js';

export interface SkillOptions {
  /** `--state-root`. */
  stateRoot?: string | undefined;
  /** `--task-suite`. No edit may touch it or its judges' files. */
  taskSuite?: string | undefined;
  host?: CheckOptions['host'];
  /** Rules whose findings are not to be repaired. */
  ignore?: readonly string[] | undefined;
  /** Keep every edit in memory. */
  dryRun?: boolean | undefined;
  onWarning?: ((message: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** A skill, with its records from the state root. */
export interface Skill extends SkillOptions {
  /** What names it: its folder, or the file itself for an instruction file. */
  path: string;
  /** Where relative paths start. */
  folder: string;
  /** Its SKILL.md, or the instruction file. */
  file: string;
  root: string;
  records: DecisionRecord[];
  /** The texts that a dry run would have written, by path. */
  unsaved: Map<string, string>;
}

/** Opens a skill, given as its folder or its SKILL.md, or an instruction file. Writes nothing. */
export function openSkill(given: string, options: SkillOptions = {}): Skill {
  if (!existsSync(given))
    throw new UsageError(`${given} does not exist. Give a skill's folder, its SKILL.md, or a file such as AGENTS.md.`);
  const path = skillPathOf(given);
  const file = skillFile(path);
  const root = findStateRoot(path, options.stateRoot);
  const records = readDecisions(stateFolder({ root, path }));
  return { ...options, path, folder: dirname(file), file, root, records, unsaved: new Map() };
}

/** Opens a skill for a command that only reads it. If a kill left an edit in some of its files, that is mended first. */
export async function openWholeSkill(given: string, options: SkillOptions = {}): Promise<Skill> {
  const skill = openSkill(given, options);
  if (wasInterrupted(skill)) await withSkillLock(skill, () => {});
  return skill;
}

/** Runs `work` as the skill's only writer, after completing any save that a killed command left unfinished. */
export async function withSkillLock<T>(skill: Skill, work: () => Promise<T> | T): Promise<T> {
  if (skill.dryRun) return work();
  const { path, signal, onWarning = () => {} } = skill;
  const state = stateFolder(skill);
  const wait = { signal, onWait: () => onWarning(`Waiting for another pawl command that is changing ${path}.`) };
  const locked = (): Promise<T> => {
    makeStateRoot(skill.root);
    return withLock(
      join(state, 'lock'),
      () => {
        skill.records = readDecisions(state, onWarning);
        finishInterruptedSave(skill);
        return work();
      },
      wait,
    );
  };
  const shared = userLock(path);
  return shared ? withLock(shared, locked, wait) : locked();
}

/** A second lock, for commands with different state roots. Undefined if the user's state folder is not writable. */
function userLock(skill: string): string | undefined {
  // A fixed set of names, so that lock files do not pile up. Two skills that share one wait for each other.
  const path = join(userStateFolder(), 'skill-locks', sha256(realPath(skill)).slice(0, 4));
  try {
    tryLock(path)?.release();
    return path;
  } catch (error) {
    if (['EACCES', 'EROFS', 'EPERM', 'ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

export function currentText(skill: Skill, file = skill.file): string {
  return skill.unsaved.get(file) ?? readSkillFile(file);
}

/** A file's text, or null if there is no such file. */
export function textOrNull(skill: Skill, file: string): string | null {
  return skill.unsaved.has(file) || existsSync(file) ? currentText(skill, file) : null;
}

/** Checks the skill as it is now, or as it would be with other texts in some files. */
export function checkNow(skill: Skill, replaced: readonly (readonly [file: string, text: string])[] = []): SkillReport {
  return checkSkill(skill.path, { host: skill.host, overrides: new Map([...skill.unsaved, ...replaced]) });
}
