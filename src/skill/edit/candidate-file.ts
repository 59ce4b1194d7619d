import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../../system/errors.js';
import { isInside } from '../../system/files.js';
import { isRecord } from '../../system/json.js';
import {
  type Batch,
  type Candidate,
  dimensionOf,
  editFields,
  type FileEdit,
  RECOMMENDATIONS,
  RISKS,
  type ScoredCandidate,
  slug,
} from '../candidate.js';
import { skillFile, skillPathOf } from '../find.js';
import { normaliseFields, readInput } from '../input.js';

const label = z.string().transform(slug);
const name = z.union([z.string().min(1), z.number().transform(String)]);
const texts = z.array(z.unknown().transform((item) => (typeof item === 'string' ? item : JSON.stringify(item))));

const base_hash = z.string().trim().toLowerCase().optional();
const execution_plan = z.record(z.string(), z.unknown()).optional();
const editSchema = z.looseObject({ target_path: z.string().min(1), base_hash, execution_plan });

const candidateFields = {
  id: name,
  target_path: z.string().min(1).optional(),
  edits: z.array(z.preprocess(normaliseFields, editSchema)).nullish(),
  aims_at: z.array(name).optional(),
  title: z.string().optional(),
  base_hash,
  category: label.default('unknown'),
  dimension: label.optional(),
  strategy: z.string().default(''),
  risk_level: label.pipe(z.enum(RISKS)).default('low'),
  rationale: z.string().default(''),
  evidence: z.union([texts, z.string().transform((text) => [text])]).default([]),
  execution_plan,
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

function listOf<T extends z.infer<typeof proposed>>(item: z.ZodType<T>): z.ZodType<T[]> {
  const noTarget = { path: ['target_path'], error: 'missing; give the file to change, or a list of `edits`' };
  const withTarget = item.refine(({ target_path, edits }) => target_path ?? edits?.length, noTarget);
  return z
    .array(z.preprocess(normaliseFields, withTarget))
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
  const skill = targetSkill(file.target.path, path);
  return { run_id: file.run_id, path: skill, candidates: file.candidates.map((raw) => toCandidate(raw, skill)) };
}

export function readRanking(path: string): Batch<ScoredCandidate> {
  const file = readInput(path, 'a ranking, as `pawl skill score` writes', rankingSchema);
  const skill = targetSkill(file.target.path, path);
  const candidates = file.scored_candidates.map((raw) => {
    const { score, recommendation, blockers } = raw;
    return { ...toCandidate(raw, skill), score, recommendation, blockers };
  });
  return { run_id: file.run_id, path: skill, candidates };
}

export function pickCandidate<T extends Candidate>({ candidates }: Batch<T>, id: string | undefined): T {
  const found = candidates.find((candidate) => candidate.id === id);
  if (found) return found;
  const known = candidates.map((candidate) => candidate.id).join(', ');
  const fault = id === undefined ? '--candidate-id is missing' : `There is no candidate ${id}`;
  throw new UsageError(`${fault}. ${known ? `Give one of: ${known}.` : 'The file has none.'}`);
}

function targetSkill(target: string, source: string): string {
  if (existsSync(target)) return skillPathOf(target);
  throw new UsageError(`${source} is for ${target}, which does not exist. Correct target.path, or propose again.`);
}

function toCandidate(raw: z.infer<typeof proposed>, skill: string): Candidate {
  const { id, category, strategy, risk_level, rationale, evidence, priority_score, trace_adjusted, aims_at } = raw;
  const edits = raw.edits?.length ? raw.edits : [raw];
  return {
    id,
    title: raw.title ?? id,
    ...editFields(edits.map((edit) => toEdit(edit, skillFile(skill)))),
    aims_at,
    category,
    dimension: raw.dimension ?? dimensionOf(category) ?? 'unknown',
    strategy,
    risk_level,
    rationale,
    evidence,
    priority_score,
    trace_adjusted,
  };
}

/** The plan's fields may also stand beside `target_path`. */
function toEdit(raw: z.infer<typeof proposed | typeof editSchema>, mainFile: string): FileEdit {
  const flat = Object.entries(raw).filter(([key]) => !(key in candidateFields || key in verdictFields));
  return {
    target_path: targetFile(raw.target_path ?? '', mainFile),
    base_hash: raw.base_hash,
    execution_plan: raw.execution_plan?.action
      ? raw.execution_plan
      : { ...Object.fromEntries(flat), ...raw.execution_plan },
  };
}

/** A relative path starts at the skill, unless from the current folder it names an existing path in the skill. */
function targetFile(given: string, mainFile: string): string {
  const [folder, fromHere] = [dirname(mainFile), resolve(given)];
  const path = isInside(folder, fromHere) && existsSync(fromHere) ? fromHere : resolve(folder, given);
  return path === folder ? mainFile : path;
}
