import { existsSync, lstatSync, statSync } from 'node:fs';
import { basename, dirname, relative, sep } from 'node:path';
import { applyEdit } from '../../markdown/edit.js';
import { PawlError } from '../../system/errors.js';
import { ifPresent, isInside, listFolder, realPath } from '../../system/files.js';
import { sha256 } from '../../system/text.js';
import { type Candidate, editsOf, type FileChange } from '../candidate.js';
import { type Skill, textOrNull } from '../skill.js';
import { enclosingStateRoot } from '../state-root.js';
import { type DecisionRecord, writesConnect } from '../store/decision-log.js';
import { isSuiteName } from '../suite/find-suite.js';
import { isAmong, loadSuite, protectedPaths } from '../suite/suite.js';
import { unifiedDiff } from './diff.js';

/** A candidate's edits, worked out in memory. If one of them fails, all do. */
export interface Preview {
  status: 'success' | 'no_change' | 'failure';
  reason: string;
  /** Those of the first edit. */
  action: string | null;
  heading: string | null;
  /** Each file that was read, as it was: null if it does not exist. */
  read: Map<string, string | null>;
  /** Empty unless the status is `success`. */
  changes: FileChange[];
  diff: string;
}

/** What a candidate would do to the files as they are now. A file that no edit may touch is not even read. */
export function previewEdit(skill: Skill, candidate: Candidate): Preview {
  const files = editsOf(candidate).map(({ target_path }) => target_path);
  const fault = files.map((file) => targetFault(skill, file, files)).find(Boolean);
  if (fault) return refusal(fault);
  try {
    return previewOn(skill, candidate, (file) => textOrNull(skill, file));
  } catch (error) {
    if (error instanceof PawlError) return refusal(error.message);
    throw error;
  }
}

/** Each edit sees what those before it made of its file. */
export function previewOn(skill: Skill, candidate: Candidate, textOf: (file: string) => string | null): Preview {
  const edits = editsOf(candidate);
  const read = new Map(edits.map(({ target_path }) => [target_path, textOf(target_path)]));
  const texts = new Map(read);
  const results = edits.map(({ target_path: file, execution_plan }) => {
    const result = applyEdit(texts.get(file) ?? null, execution_plan);
    if (result.status === 'success') texts.set(file, result.text);
    const isNamed = edits.length > 1 || read.get(file) === null;
    return { ...result, where: isNamed ? `${relative(skill.folder, file)}: ` : '' };
  });
  const about = { action: results[0]?.action ?? null, heading: results[0]?.heading ?? null, read };
  const failed = results.find(({ status }) => status === 'failure');
  if (failed) return { ...refusal(failed.where + failed.reason), ...about };
  const changes = [...read].flatMap(([file, before]) => {
    const after = texts.get(file) ?? null;
    return after === null || after === before ? [] : { file, before, after };
  });
  if (changes.length === 0) return { ...refusal('The file already reads that way.'), ...about, status: 'no_change' };
  return { status: 'success', reason: 'The edit applies.', ...about, changes, diff: diffOf(skill, changes) };
}

/** A file that is no longer what the candidate was written for, unless the writes in `excused` are all that changed it. */
export function staleFile(
  candidate: Candidate,
  { read }: Preview,
  excused: readonly DecisionRecord[] = [],
): string | undefined {
  return editsOf(candidate).find(
    ({ target_path: file, base_hash }) =>
      base_hash && read.has(file) && !writesConnect(excused, base_hash, sha256(read.get(file) ?? '')),
  )?.target_path;
}

export function diffOf({ folder }: Skill, changes: readonly FileChange[]): string {
  return changes.map(({ file, before, after }) => unifiedDiff(relative(folder, file), before, after)).join('');
}

export function refusal(reason: string): Preview {
  return { status: 'failure', reason, action: null, heading: null, read: new Map(), changes: [], diff: '' };
}

/** `all` are the files of the whole candidate. */
function targetFault(skill: Skill, file: string, all: readonly string[]): string | undefined {
  const [folder, real] = [realPath(skill.folder), realPath(file)];
  if (skill.path === skill.file && file !== skill.file)
    return `${file} is not ${skill.file}, and an edit of an instruction file changes no other.`;
  // A SKILL.md that links to a Markdown file elsewhere is still the skill: dotfile managers install skills that way.
  const linkedSkill = file === skill.file && /\.(md|markdown)$/i.test(real);
  if (!isInside(folder, real) && !linkedSkill) {
    return `${file} ${isInside(skill.folder, file) ? `links to ${real}, which ` : ''}is outside the skill ${skill.folder}.`;
  }
  if (enclosingStateRoot(real) || isInside(realPath(skill.root), real)) return `${file} is in pawl's state root.`;
  if (relative(folder, real).toLowerCase().split(sep).includes('.git')) return `${file} belongs to git.`;
  const clash = all.find((other) => other !== file && isInside(realPath(other).toLowerCase(), real.toLowerCase()));
  if (clash) return `${file} and ${clash} cannot be two separate files. Name each file in one way.`;
  const fault = existsSync(file) ? !statSync(file).isFile() && 'is not an existing file' : creationFault(file);
  if (fault) return `${file} ${fault}.`;
  if (real === realPath(skill.file)) return undefined;
  const suitePaths = protectedPaths(skill.path, loadSuite(skill.path, skill.taskSuite));
  const isSuite = isAmong(suitePaths, file) || (!existsSync(file) && isSuiteName(basename(file)));
  return isSuite ? `${file} is part of the task suite, which no edit may change.` : undefined;
}

/** Why nothing can be created at a path where there is no file. */
function creationFault(path: string): string | undefined {
  const parent = dirname(path);
  if (ifPresent(() => lstatSync(path))) return 'is a link to nothing, or lies under one';
  if (!existsSync(parent)) return creationFault(parent);
  if (!statSync(parent).isDirectory()) return `lies under ${parent}, which is not a folder`;
  const other = listFolder(parent).find((name) => name.toLowerCase() === basename(path).toLowerCase());
  return other && `is not an existing file. There is ${other}, in another letter case`;
}
