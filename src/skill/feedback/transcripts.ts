import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { asPawlError, messageOf } from '../../system/errors.js';
import { isRecord, tryParseJson } from '../../system/json.js';
import { claudeSteps } from './claude.js';
import { codexSteps } from './codex.js';
import { Conversation, type FeedbackEvent } from './conversation.js';
import { readLines } from './lines.js';
import { textOf } from './steps.js';

/** What was read, and what had to be skipped. */
export interface TranscriptScan {
  files: number;
  lines: number;
  /** Not JSON. */
  torn: number;
  /** JSON of a type that neither program is known to write. */
  unknown: number;
  /** Over a megabyte even with their long strings cut. */
  oversized: number;
  /** Why each file or folder could not be read. */
  unreadable: string[];
}

export function defaultSessionFolders(): string[] {
  const { CLAUDE_CONFIG_DIR, CODEX_HOME } = process.env;
  return [
    join(CLAUDE_CONFIG_DIR || join(homedir(), '.claude'), 'projects'),
    join(CODEX_HOME || join(homedir(), '.codex'), 'sessions'),
  ];
}

/** The events in each `.jsonl` at or under `paths`, one at a time. Files last written before `since` are not opened. */
export function* readTranscripts(
  paths: readonly string[],
  since: number,
  scan: TranscriptScan,
  skip: Set<string>,
): Generator<FeedbackEvent> {
  for (const path of paths) {
    try {
      if (!existsSync(path) || skip.size === skip.add(realpathSync(path)).size) continue;
      const stats = statSync(path);
      if (stats.isDirectory()) yield* readTranscripts(childrenOf(path), since, scan, skip);
      else if (stats.isFile() && stats.mtimeMs >= since) yield* readTranscript(path, stats.mtime.toISOString(), scan);
    } catch (error) {
      if (!asPawlError(error)) throw error;
      scan.unreadable.push(messageOf(error));
    }
  }
}

function childrenOf(folder: string): string[] {
  const isFolder = (name: string): boolean =>
    existsSync(join(folder, name)) && statSync(join(folder, name)).isDirectory();
  const names = readdirSync(folder).filter((name) => name.endsWith('.jsonl') || isFolder(name));
  return names.sort().map((name) => join(folder, name));
}

function* readTranscript(path: string, written: string, scan: TranscriptScan): Generator<FeedbackEvent> {
  const conversation = new Conversation(basename(path, '.jsonl'));
  scan.files++;
  for (const text of readLines(path)) {
    if (text?.trim() === '') continue;
    scan.lines++;
    const line = text === undefined ? undefined : tryParseJson(text);
    const steps = isRecord(line) ? (claudeSteps(line) ?? codexSteps(line)) : undefined;
    if (steps === undefined || !isRecord(line)) {
      scan[text === undefined ? 'oversized' : line === undefined ? 'torn' : 'unknown']++;
      continue;
    }
    for (const step of steps) {
      for (const event of conversation.take(step, textOf(line.timestamp)))
        yield { ...event, timestamp: event.timestamp || written };
    }
  }
}
