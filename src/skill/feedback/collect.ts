import { existsSync, mkdirSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { UsageError } from '../../system/errors.js';
import { appendDurably, realPath } from '../../system/files.js';
import { cacheFolder } from '../../system/folders.js';
import { checkFormatVersion, tryParseJson } from '../../system/json.js';
import { withLock } from '../../system/lock.js';
import { sha256 } from '../../system/text.js';
import { normaliseFields } from '../input.js';
import { lacksFinalNewline, readLines } from './lines.js';
import { Rates, type SkillRate } from './rates.js';
import { asRecord, textOf } from './steps.js';
import { readTranscripts, type TranscriptScan } from './transcripts.js';

interface FeedbackOptions {
  /** Folders of transcripts, or single ones. */
  sessions: readonly string[];
  /** The feedback.jsonl to add to. */
  output: string;
  /** Epoch milliseconds. */
  since?: number | undefined;
  /** Only these skills. */
  skills?: readonly string[] | undefined;
  snippets: boolean;
  overwrite: boolean;
}

export interface FeedbackSummary extends TranscriptScan {
  added: number;
  /** Lines already in the output that are not events. They are left where they are. */
  damaged: number;
  /** Computed from the whole output, including earlier events. */
  skills: SkillRate[];
}

/** Event ids, each stored as the first 52 bits of its hash. That takes a quarter of the memory of its text. */
type KnownIds = Set<number>;

const BATCH_CHARACTERS = 2 ** 18;

/** Reads transcripts and adds their new events to the output. Nothing leaves the machine. */
export function collectFeedback(options: FeedbackOptions): Promise<FeedbackSummary> {
  const output = realPath(options.output);
  if (existsSync(output) && !statSync(output).isFile()) {
    throw new UsageError(`${options.output} is not a file. Give --output a path such as feedback.jsonl.`);
  }
  return withLock(join(cacheFolder(), 'locks', `feedback-${sha256(output).slice(0, 16)}`), () => {
    if (!options.overwrite) return addEvents(options, output, output);
    const temporary = `${output}.${process.pid}.tmp`;
    try {
      const summary = addEvents(options, temporary, output);
      renameSync(temporary, output);
      return summary;
    } finally {
      rmSync(temporary, { force: true });
    }
  });
}

function addEvents(options: FeedbackOptions, file: string, output: string): FeedbackSummary {
  const { sessions, since = 0, skills, snippets } = options;
  const [known, rates] = [new Set<number>(), new Rates()];
  const names = skills?.map((skill) => skill.replace(/^.*:/, '').toLowerCase());
  const wanted = (skill: string): boolean => names?.includes(skill.toLowerCase()) ?? true;
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, '', { flag: 'a', mode: 0o600 });
  const damaged = readEarlier(file, known, rates);
  const scan: TranscriptScan = { files: 0, lines: 0, torn: 0, unknown: 0, oversized: 0, unreadable: [] };
  let batch = lacksFinalNewline(file) ? '\n' : '';
  let added = 0;
  for (const event of readTranscripts(sessions, since, scan, new Set([output]))) {
    if (Date.parse(event.timestamp) < since || !wanted(event.skill_id) || !isNew(known, event.event_id)) continue;
    added++;
    rates.add(event);
    batch += `${JSON.stringify(snippets ? event : { ...event, user_message_snippet: '' })}\n`;
    if (batch.length < BATCH_CHARACTERS) continue;
    appendDurably(file, batch);
    batch = '';
  }
  if (added > 0) appendDurably(file, batch);
  return { ...scan, added, damaged, skills: rates.list().filter((rate) => wanted(rate.skill_id)) };
}

function isNew(known: KnownIds, id: string): boolean {
  return known.size < known.add(Number.parseInt(sha256(id).slice(0, 13), 16)).size;
}

/** Adds the file's events to `known` and `rates`. Returns the number of lines that are not events. */
function readEarlier(file: string, known: KnownIds, rates: Rates): number {
  let [events, damaged] = [0, 0];
  for (const line of readLines(file)) {
    if (line?.trim() === '') continue;
    const event = asRecord(normaliseFields(tryParseJson(line ?? '')));
    checkFormatVersion(file, event, 1);
    const outcome = (['correction', 'partial', 'acceptance'] as const).find(
      (name) => name === textOf(event.outcome).trim().toLowerCase(),
    );
    if (outcome === undefined || textOf(event.skill_id) === '') {
      damaged++;
      continue;
    }
    events++;
    if (event.event_id === undefined || isNew(known, String(event.event_id).trim())) {
      rates.add({ skill_id: textOf(event.skill_id).trim(), outcome, timestamp: textOf(event.timestamp) });
    }
  }
  if (damaged <= events) return damaged;
  throw new UsageError(
    `${file} is not a feedback file: expected UTF-8 text with one JSON event on each line. Save it that way, choose another --output, or replace it with --overwrite.`,
  );
}
