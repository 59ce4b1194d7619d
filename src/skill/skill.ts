import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { errorCode, UsageError } from '../system/errors.js';
import { ifPresent, realPath } from '../system/files.js';
import { userStateFolder } from '../system/folders.js';
import { tryLock, withLock } from '../system/lock.js';
import { sha256 } from '../system/text.js';
import { type CheckOptions, checkSkill, type SkillReport } from './check/check.js';
import { readSkillFile, skillFile } from './find.js';
import { findStateRoot, makeStateRoot } from './state-root.js';
import { type DecisionRecord, readDecisions, stateFolder } from './store/decision-log.js';
import { finishInterruptedSave } from './store/save.js';

export interface SkillOptions {
  /** `--state-root`. */
  stateRoot?: string | undefined;
  /** `--task-suite`. No edit may touch it or its judges' files. */
  taskSuite?: string | undefined;
  host?: CheckOptions['host'];
  /** Keep every edit in memory. */
  dryRun?: boolean | undefined;
  onWarning?: ((message: string) => void) | undefined;
  signal?: AbortSignal | undefined;
}

/** A skill, with its records from the state root. */
export interface Skill extends SkillOptions {
  folder: string;
  /** Its SKILL.md. */
  file: string;
  root: string;
  records: DecisionRecord[];
  /** The texts that a dry run would have written, by path. */
  unsaved: Map<string, string>;
}

/** Opens a skill, given as its folder or its SKILL.md, for reading. Writes nothing. */
export function openSkill(path: string, options: SkillOptions = {}): Skill {
  const stats = ifPresent(() => statSync(path));
  if (!stats) throw new UsageError(`${path} does not exist. Give a skill's folder or its SKILL.md.`);
  const folder = stats.isDirectory() ? resolve(path) : dirname(resolve(path));
  const root = findStateRoot(folder, options.stateRoot);
  const records = readDecisions(stateFolder({ root, folder }));
  return { ...options, folder, file: skillFile(folder), root, records, unsaved: new Map() };
}

/** Runs `work` as the skill's only writer, after completing any save that a killed command left unfinished. */
export async function withSkillLock<T>(skill: Skill, work: () => Promise<T> | T): Promise<T> {
  if (skill.dryRun) return work();
  const { folder, signal, onWarning = () => {} } = skill;
  const state = stateFolder(skill);
  const wait = { signal, onWait: () => onWarning(`Waiting for another pawl command that is changing ${folder}.`) };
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
  const shared = userLock(folder);
  return shared ? withLock(shared, locked, wait) : locked();
}

/** A second lock, for commands with different state roots. Undefined if the user's state folder is not writable. */
function userLock(folder: string): string | undefined {
  // A fixed set of names, so that lock files do not pile up. Two skills that share one wait for each other.
  const path = join(userStateFolder(), 'skill-locks', sha256(realPath(folder)).slice(0, 4));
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

/** Checks the skill as it is now, or as it would with one file's text replaced. */
export function checkNow(skill: Skill, replaced?: { file: string; text: string }): SkillReport {
  const overrides = new Map(skill.unsaved);
  if (replaced) overrides.set(replaced.file, replaced.text);
  return checkSkill(skill.folder, { host: skill.host, overrides });
}
