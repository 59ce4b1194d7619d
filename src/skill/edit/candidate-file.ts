import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../system/errors.js';
import { ifPresent, isInside } from '../../system/files.js';
import { isRecord } from '../../system/json.js';
import {
  type Batch,
  type Candidate,
  dimensionOf,
  RECOMMENDATIONS,
  RISKS,
  type ScoredCandidate,
  slug,
} from '../candidate.js';
import { skillFile } from '../find.js';
import { normaliseFields, readInput } from '../input.js';

const label = z.string().transform(slug);
const name = z.union([z.string().min(1), z.number().transform(String)]);
const texts = z.array(z.unknown().transform((item) => (typeof item === 'string' ? item : JSON.stringify(item))));

const candidateFields = {
  id: name,
  target_path: z.string().min(1),
  title: z.string().optional(),
  base_hash: z.string().trim().toLowerCase().optional(),
  category: label.default('unknown'),
  dimension: label.optional(),
  strategy: z.string().default(''),
  risk_level: label.pipe(z.enum(RISKS)).default('low'),
  rationale: z.string().default(''),
  evidence: z.union([texts, z.string().transform((text) => [text])]).default([]),
  execution_plan: z.record(z.string(), z.unknown()).optional(),
  priority_score: z.number().default(0),
  trace_adjusted: z.boolean().default(false),
};
const verdictFields = {
  score: z.number().optional(),
  recommendation: label.pipe(z.enum(RECOMMENDATIONS)),
  blockers: texts.default([]),
};
const proposed = z.looseObject(candidateFields);
const scored = z.looseObject({ ...candidateFields, ...verdictFields });

function listOf<T extends { id: string }>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(z.preprocess(normaliseFields, item))
    .refine((items) => new Set(items.map(({ id }) => id)).size === items.length, 'two candidates have the same id');
}

const head = { run_id: name, target: z.preprocess(normaliseFields, z.object({ path: z.string().min(1) })) };
const rankingSchema = z.preprocess(normaliseFields, z.object({ ...head, scored_candidates: listOf(scored) }));
const candidatesSchema = z.preprocess(
  (value) => {
    const file = normaliseFields(value);
    return isRecord(file) ? { candidates: file.scored_candidates, ...file } : file;
  },
  z.object({ ...head, candidates: listOf(proposed) }),
);

/** The candidates in a `candidates.json` or a `ranking.json`, with absolute paths and the edit in `execution_plan`. */
export function readCandidates(path: string): Batch {
  const file = readInput(path, 'a candidates file, as `pawl skill propose` writes', candidatesSchema);
  const folder = skillFolder(file.target.path, path);
  return { run_id: file.run_id, folder, candidates: file.candidates.map((raw) => toCandidate(raw, folder)) };
}

export function readRanking(path: string): Batch<ScoredCandidate> {
  const file = readInput(path, 'a ranking, as `pawl skill score` writes', rankingSchema);
  const folder = skillFolder(file.target.path, path);
  const candidates = file.scored_candidates.map((raw) => {
    const { score, recommendation, blockers } = raw;
    return { ...toCandidate(raw, folder), score, recommendation, blockers };
  });
  return { run_id: file.run_id, folder, candidates };
}

export function pickCandidate<T extends Candidate>({ candidates }: Batch<T>, id: string | undefined): T {
  const found = candidates.find((candidate) => candidate.id === id);
  if (found) return found;
  const known = candidates.map((candidate) => candidate.id).join(', ');
  const fault = id === undefined ? '--candidate-id is missing' : `There is no candidate ${id}`;
  throw new UsageError(`${fault}. ${known ? `Give one of: ${known}.` : 'The file has none.'}`);
}

function skillFolder(target: string, source: string): string {
  const stats = ifPresent(() => statSync(target));
  if (stats) return stats.isDirectory() ? resolve(target) : dirname(resolve(target));
  throw new UsageError(`${source} is for ${target}, which does not exist. Correct target.path, or propose again.`);
}

function toCandidate(raw: z.infer<typeof proposed>, folder: string): Candidate {
  const { id, base_hash, category, strategy, risk_level, rationale, evidence, priority_score, trace_adjusted } = raw;
  const flat = Object.entries(raw).filter(([key]) => !(key in candidateFields || key in verdictFields));
  return {
    id,
    title: raw.title ?? id,
    target_path: targetFile(raw.target_path, folder),
    base_hash,
    category,
    dimension: raw.dimension ?? dimensionOf(category) ?? 'unknown',
    strategy,
    risk_level,
    rationale,
    evidence,
    execution_plan: raw.execution_plan?.action
      ? raw.execution_plan
      : { ...Object.fromEntries(flat), ...raw.execution_plan },
    priority_score,
    trace_adjusted,
  };
}

/** A relative path starts at the skill, unless from the current folder it names an existing path in the skill. */
function targetFile(given: string, folder: string): string {
  const fromHere = resolve(given);
  const path = isInside(folder, fromHere) && existsSync(fromHere) ? fromHere : resolve(folder, given);
  return path === folder ? skillFile(folder) : path;
}
