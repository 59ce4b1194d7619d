import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { feedbackReport } from '../../report/skill/evidence.js';
import { collectFeedback } from '../../skill/feedback/collect.js';
import { defaultSessionFolders } from '../../skill/feedback/transcripts.js';
import { findStateRoot, makeStateRoot } from '../../skill/state-root.js';
import { UsageError } from '../../system/errors.js';
import { note, print, printJson } from '../terminal/output.js';
import { checkOutput } from './stage-files.js';

interface FeedbackFlags {
  sessionDir?: string[];
  since?: string;
  skillFilter?: string[];
  snippets: boolean;
  overwrite?: boolean;
  output?: string;
  json?: boolean;
  stateRoot?: string;
}

export async function feedback(flags: FeedbackFlags): Promise<void> {
  checkOutput(flags.output, 'file');
  const sessions = sessionFolders(flags.sessionDir);
  const since = flags.since === undefined ? undefined : parseSince(flags.since);
  const output = resolve(flags.output ?? join(makeStateRoot(findStateRoot('.', flags.stateRoot)), 'feedback.jsonl'));
  const { skillFilter: skills, snippets, overwrite = false } = flags;
  const summary = await collectFeedback({ sessions, output, since, skills, snippets, overwrite });
  note(feedbackReport(summary));
  if (flags.json) printJson({ output, ...summary });
  else print(output);
  if (summary.unreadable.length > 0) process.exitCode = 1;
}

function sessionFolders(given: string[] | undefined): string[] {
  const folders = given ?? defaultSessionFolders();
  const missing = folders.filter((folder) => !existsSync(folder));
  if (missing.length === 0 || (!given && missing.length < folders.length)) return folders;
  throw new UsageError(`There is no folder ${missing.join(' or ')}. Give a folder of transcripts with --session-dir.`);
}

function parseSince(text: string): number {
  const [, amount, unit] = /^(\d+) ?([hdw])$/.exec(text) ?? [];
  if (amount) return Date.now() - Number(amount) * 3_600_000 * (unit === 'h' ? 1 : unit === 'd' ? 24 : 168);
  // Only ISO dates, since 01/02/2026 is ambiguous.
  const time = /^\d{4}-\d\d-\d\d([T ]|$)/.test(text) ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(time))
    throw new UsageError(`--since is "${text}". Give a date such as 2026-03-01, or an age such as 12h, 30d or 8w.`);
  return time;
}
