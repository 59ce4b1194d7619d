import { sha256 } from '../system/text.js';

export const RISKS = ['low', 'medium', 'high'] as const;
export type Risk = (typeof RISKS)[number];

export const RECOMMENDATIONS = ['accept_for_execution', 'hold', 'reject'] as const;

/** The categories that pawl proposes, each with the dimension that it mainly improves. Input may name others. */
export const CATEGORIES: Readonly<Record<string, string>> = {
  fix_frontmatter: 'reliability',
  fix_links: 'reliability',
  fix_code_blocks: 'accuracy',
  fix_script: 'reliability',
  sharpen_description: 'trigger_quality',
  add_code_examples: 'coverage',
  add_output_artifacts: 'coverage',
  add_guardrail: 'security',
  clarify_steps: 'accuracy',
  trim_content: 'efficiency',
};

export function dimensionOf(category: string): string | undefined {
  return Object.hasOwn(CATEGORIES, category) ? CATEGORIES[category] : undefined;
}

/** One action on one file. */
export interface FileEdit {
  /** Absolute. */
  target_path: string;
  /** SHA-256 of the text that the edit was written for. A ranking written by hand may have none. */
  base_hash?: string | undefined;
  /** In the form that `applyEdit` takes. */
  execution_plan: Record<string, unknown>;
}

/** A proposed edit. If it has `edits`, they are made together, and its own `target_path` and plan repeat the first. */
export interface Candidate extends FileEdit {
  id: string;
  title: string;
  edits?: FileEdit[] | undefined;
  /** The ids of the tasks that it is meant to mend. */
  aims_at?: string[] | undefined;
  category: string;
  dimension: string;
  strategy: string;
  risk_level: Risk;
  rationale: string;
  evidence: string[];
  priority_score: number;
  trace_adjusted: boolean;
}

export function editsOf({
  edits,
  target_path,
  base_hash,
  execution_plan,
}: FileEdit & Pick<Candidate, 'edits'>): FileEdit[] {
  return edits ?? [{ target_path, base_hash, execution_plan }];
}

/** The fields of a candidate that makes these edits, of which there is at least one. */
export function editFields(edits: readonly FileEdit[]): FileEdit & Pick<Candidate, 'edits'> {
  const [first = { target_path: '', execution_plan: {} }] = edits;
  return { ...first, edits: edits.length > 1 ? [...edits] : undefined };
}

export function withPaths<T extends Candidate>(candidate: T, convert: (path: string) => string): T {
  const edits = editsOf(candidate).map((edit) => ({ ...edit, target_path: convert(edit.target_path) }));
  return { ...candidate, ...editFields(edits) };
}

/** What an edit makes of one file. `before` is null for a file that it creates. */
export interface FileChange {
  file: string;
  before: string | null;
  after: string;
}

/** One hash for the texts of all the files that an edit changes. For one file it is that file's own. */
export function jointHash(hashes: readonly (string | undefined)[]): string {
  return (hashes.length === 1 && hashes[0]) || sha256(hashes.join());
}

export function hashOfSide(changes: readonly FileChange[], side: 'before' | 'after'): string {
  return jointHash(changes.map((change) => sha256(change[side] ?? '')));
}

export interface PanelVerdict {
  label: 'CONSENSUS' | 'VERIFIED' | 'SPLIT' | null;
  reviews: { reviewer: string; score: number | null; reason: string }[];
}

export interface ScoredCandidate extends Candidate {
  /** From 0 to 10. */
  score?: number | undefined;
  recommendation: (typeof RECOMMENDATIONS)[number];
  blockers: string[];
  panel?: PanelVerdict | undefined;
}

/** What `candidates.json` and `ranking.json` hold. `path` is the skill's, absolute. */
export interface Batch<T extends Candidate = Candidate> {
  run_id: string;
  path: string;
  candidates: T[];
}

/** A batch in the form that is written to a file. */
export function stageFile(stage: 'proposed' | 'ranked', { run_id, path, candidates }: Batch): object {
  return {
    format_version: 1,
    schema_version: '1.0',
    run_id,
    stage,
    status: 'success',
    created_at: new Date().toISOString(),
    target: { path },
    [stage === 'proposed' ? 'candidates' : 'scored_candidates']: candidates,
  };
}

/** Makes `Add code-examples` equal to `add_code_examples`, so that a trace matches any spelling of its category. */
export function slug(label: string): string {
  return label
    .normalize('NFKC')
    .toLowerCase()
    .split(/[^\p{L}\p{N}\p{M}]+/u)
    .filter(Boolean)
    .join('_');
}

/** Identifies an edit by the lines that it removes and adds, however its plan is worded. */
export function editHash(changes: readonly Omit<FileChange, 'file'>[]): string {
  const [before = '', after = ''] = (['before', 'after'] as const).map((side) =>
    changes.map((change) => change[side] ?? '').join('\n'),
  );
  const { added, removed } = changedLines(before, after);
  // An edit that only moves lines or changes white space has no such lines, so its result is hashed.
  return sha256(added.length + removed.length > 0 ? JSON.stringify([removed, added]) : after).slice(0, 16);
}

/** The lines that only one of two texts has, counting repeats. Blank lines and indentation are ignored. Linear time. */
export function changedLines(before: string, after: string): { added: string[]; removed: string[] } {
  return { added: surplus(linesOf(after), linesOf(before)), removed: surplus(linesOf(before), linesOf(after)) };
}

function linesOf(text: string): string[] {
  return text.split(/\r\n?|\n/).flatMap((line) => line.trim() || []);
}

/** The items that remain after each of `others` cancels one item with the same key. */
export function surplus<T>(items: readonly T[], others: readonly T[], key: (item: T) => string = String): T[] {
  const left = new Map<string, number>();
  for (const other of others) left.set(key(other), (left.get(key(other)) ?? 0) + 1);
  return items.filter((item) => {
    const count = left.get(key(item)) ?? 0;
    left.set(key(item), count - 1);
    return count <= 0;
  });
}

/** `C001` for the first. */
export function candidateId(index: number): string {
  return `C${String(index + 1).padStart(3, '0')}`;
}
