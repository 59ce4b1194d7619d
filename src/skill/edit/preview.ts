import { statSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { applyEdit } from '../../markdown/edit.js';
import { PawlError } from '../../system/errors.js';
import { ifPresent, isInside, realPath } from '../../system/files.js';
import type { Candidate } from '../candidate.js';
import { currentText, type Skill } from '../skill.js';
import { enclosingStateRoot } from '../state-root.js';
import { isAmong, loadSuite, protectedPaths } from '../suite/suite.js';
import { unifiedDiff } from './diff.js';

/** An edit, worked out in memory. Unless the status is `success`, `after` is `before`. */
export interface Preview {
  status: 'success' | 'no_change' | 'failure';
  reason: string;
  action: string | null;
  heading: string | null;
  file: string;
  before: string;
  after: string;
  diff: string;
}

/** What a candidate would do to its file as it is now. A file that no edit may touch is not even read. */
export function previewEdit(skill: Skill, candidate: Candidate): Preview {
  const file = candidate.target_path;
  const fault = targetFault(skill, file);
  if (fault) return refusal(file, fault);
  try {
    return previewOn(skill, candidate, currentText(skill, file));
  } catch (error) {
    if (error instanceof PawlError) return refusal(file, error.message);
    throw error;
  }
}

export function previewOn(skill: Skill, candidate: Candidate, before: string): Preview {
  const { target_path: file, execution_plan } = candidate;
  const { status, text: after, reason = 'The edit applies.', action, heading } = applyEdit(before, execution_plan);
  const diff = unifiedDiff(relative(skill.folder, file), before, after);
  return { status, reason, action: action ?? null, heading: heading ?? null, file, before, after, diff };
}

export function refusal(file: string, reason: string): Preview {
  return { status: 'failure', reason, action: null, heading: null, file, before: '', after: '', diff: '' };
}

function targetFault(skill: Skill, file: string): string | undefined {
  const [folder, real] = [realPath(skill.folder), realPath(file)];
  // A SKILL.md that links to a Markdown file elsewhere is still the skill: dotfile managers install skills that way.
  const linkedSkill = file === skill.file && /\.(md|markdown)$/i.test(real);
  if (!isInside(folder, real) && !linkedSkill) {
    return `${file} ${isInside(skill.folder, file) ? `links to ${real}, which ` : ''}is outside the skill ${skill.folder}.`;
  }
  if (enclosingStateRoot(real) || isInside(realPath(skill.root), real)) return `${file} is in pawl's state root.`;
  if (relative(folder, real).split(sep).includes('.git')) return `${file} belongs to git.`;
  if (!ifPresent(() => statSync(real))?.isFile()) return `${file} is not an existing file.`;
  if (real === realPath(skill.file)) return undefined;
  const suitePaths = protectedPaths(skill.folder, loadSuite(skill.folder, skill.taskSuite));
  return isAmong(suitePaths, file) ? `${file} is part of the task suite, which no edit may change.` : undefined;
}
