import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Answer, Question } from '../../agents/calls.js';
import type { Model } from '../model.js';

/** Asks a role that only reads. It starts in an empty folder, away from the suite and the state root. */
export async function consult<T>(
  { agent, caller }: Model,
  question: Omit<Question<T>, 'agent' | 'cwd' | 'canEdit'>,
): Promise<Answer<T>> {
  const cwd = mkdtempSync(join(tmpdir(), 'pawl-ask-'));
  try {
    return await caller.ask({ ...question, agent, cwd, canEdit: false });
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
