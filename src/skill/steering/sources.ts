import { basename } from 'node:path';
import * as z from 'zod';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { isRecord } from '../../system/json.js';
import { CATEGORIES, slug } from '../candidate.js';
import { normaliseFields, readInputText, readRecords, validInput } from '../input.js';
import { currentText, type Skill } from '../skill.js';

const WHAT = 'feedback: a feedback.jsonl, a memory file or notes';
const AN_EVENT =
  'a feedback event, such as {"skill_id": "tidy", "outcome": "correction", "user_message_snippet": "It lost a row"}';
const A_MEMORY_RECORD =
  'a memory record, such as {"type": "add_guardrail", "succeeded": false, "context": {"dimension": "security"}}';
const HALF_LIFE_MS = 30 * 86_400_000;
/** The lowest factor by which age can scale the weight of a correction. */
const MIN_RECENCY = 0.1;
const WEIGHTS = { correction: 1, partial: 0.5, acceptance: 0 };
const NOTE_WEIGHT = 0.5;

/** One thing that went wrong in real use. */
export interface Complaint {
  source: string;
  /** Undefined for a source that is not sorted by skill. */
  skill: string | undefined;
  dimension: string | undefined;
  text: string;
  weight: number;
}

const label = z.string().transform(slug);
const eventSchema = z.object({
  event_id: z.coerce.string().optional(),
  timestamp: z.union([z.string(), z.number()]).optional(),
  skill_id: z.string(),
  outcome: label.pipe(z.enum(['correction', 'partial', 'acceptance'])),
  confidence: z.coerce.number().min(0).max(1).default(1),
  correction_type: z.string().optional(),
  user_message_snippet: z.string().optional(),
  dimension_hint: label.optional(),
});
const memorySchema = z.object({
  type: z.string(),
  succeeded: z.boolean(),
  skill_id: z.string().optional(),
  context: z.preprocess(normaliseFields, z.object({ dimension: label.optional() })).optional(),
  hit_count: z.coerce.number().min(0).default(1),
});

/** Reads every `--source`. An event that is in two files counts once. */
export function readSources(paths: readonly string[], now = Date.now()): Complaint[] {
  const seen = new Set<string>();
  return paths.flatMap((source) => {
    const text = readInputText(source, WHAT);
    const structured = /\.(jsonl?|ndjson)$/i.test(source) || /^\s*(\/\/.*\s+)*(\[\s*)?\{\s*"/.test(text);
    if (!structured) return notes(source, text);
    return readRecords(source, WHAT).flatMap(({ where, value }) => {
      const record = normaliseFields(value);
      if (isRecord(record) && 'succeeded' in record) {
        return fromMemory(source, validInput(where, A_MEMORY_RECORD, memorySchema, record));
      }
      if (!isRecord(record) || !('outcome' in record || 'event_id' in record)) return notesInJson(source, record);
      const event = validInput(where, AN_EVENT, eventSchema, record);
      const key = `${event.skill_id}\0${event.event_id}`;
      const repeated = event.event_id !== undefined && seen.size === seen.add(key).size;
      return repeated ? [] : fromEvent(source, event, now);
    });
  });
}

function fromEvent(source: string, event: z.infer<typeof eventSchema>, now: number): Complaint[] {
  if (event.outcome === 'acceptance') return [];
  const { timestamp = Number.NaN } = event;
  // A number is seconds, unless it is too large for that.
  const time = typeof timestamp === 'string' ? Date.parse(timestamp) : timestamp * (timestamp < 1e11 ? 1000 : 1);
  const recency = Math.max(MIN_RECENCY, 0.5 ** (Math.max(0, now - time) / HALF_LIFE_MS) || 0);
  const text = event.user_message_snippet || `The user made a ${event.correction_type ?? 'correction'}.`;
  const weight = WEIGHTS[event.outcome] * event.confidence * recency;
  return [{ source, skill: event.skill_id, dimension: event.dimension_hint, text, weight }];
}

function fromMemory(source: string, record: z.infer<typeof memorySchema>): Complaint[] {
  if (record.succeeded) return [];
  const text = `Still unsolved after ${record.hit_count} tries of ${record.type}.`;
  const weight = NOTE_WEIGHT * Math.log2(1 + record.hit_count);
  return [{ source, skill: record.skill_id, dimension: record.context?.dimension, text, weight }];
}

/** Each paragraph or list item is a note. */
function notes(source: string, text: string): Complaint[] {
  const pieces = text.replace(/\r\n?/g, '\n').split(/\n[ \t]*\n|\n(?=[-*] )/);
  return pieces.flatMap((piece) => (piece.trim() ? note(source, piece.trim()) : []));
}

/**
 * Reads JSON in a shape of the user's own. Each text in a list is a note, and so are the plain fields of each object
 * that has a text. A note starts with the key that it is under, since `worked` and `failed` mean opposite things.
 */
function notesInJson(source: string, value: unknown, key = '', outerSkill?: string): Complaint[] {
  const noted = (text: string, skill = outerSkill): Complaint => note(source, key ? `${key}: ${text}` : text, skill);
  if (Array.isArray(value)) return value.flatMap((item) => notesInJson(source, item, key, outerSkill));
  if (!isRecord(value)) return typeof value === 'string' && value.trim() ? [noted(value.trim())] : [];
  const { skill_id, skill = skill_id, ...fields } = value;
  const about = typeof skill === 'string' ? skill : outerSkill;
  const plain = Object.entries(fields).filter(([, field]) => typeof field !== 'object');
  const text = plain.map(([name, field]) => `${name}: ${field}`).join('; ');
  const inner = Object.entries(value).flatMap(([name, field]) =>
    typeof field === 'object' ? notesInJson(source, field, name, about) : [],
  );
  return plain.some(([, field]) => typeof field === 'string') ? [noted(text, about), ...inner] : inner;
}

/** A note counts for a dimension that it names as a whole word. */
function note(source: string, text: string, skill?: string): Complaint {
  const dimension = Object.values(CATEGORIES).find((name) => `_${slug(text)}_`.includes(`_${name}_`));
  return { source, skill, dimension, text, weight: NOTE_WEIGHT };
}

/** The skill's complaints, highest weight first. They match its name or its folder's, with any `plugin:` prefix. */
export function complaintsAbout(skill: Skill, complaints: readonly Complaint[]): Complaint[] {
  const frontmatter = parseFrontmatter(currentText(skill));
  const name = frontmatter.status === 'ok' ? frontmatter.fields.name : undefined;
  const bare = (id: string): string => slug(id.split(':').at(-1) ?? id);
  const names = [basename(skill.folder), ...(typeof name === 'string' ? [name] : [])].map(bare);
  return complaints
    .filter((complaint) => complaint.skill === undefined || names.includes(bare(complaint.skill)))
    .sort((a, b) => b.weight - a.weight);
}

/** From 0 to 1: how much the complaints call for work on a dimension. More when a second source agrees. */
export function complaintStrength(dimension: string, complaints: readonly Complaint[]): number {
  const own = complaints.filter((complaint) => complaint.dimension === dimension);
  const weight = totalWeight(own);
  const severalSources = new Set(own.map(({ source }) => source)).size > 1;
  return (severalSources ? 1 : 0.8) * (weight / (weight + 1));
}

export function totalWeight(complaints: readonly Complaint[]): number {
  return complaints.reduce((sum, { weight }) => sum + weight, 0);
}
