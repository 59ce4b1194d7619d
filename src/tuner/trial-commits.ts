import { commitTree, editTree, listTree, readBlob, writeBlob } from '../git/commits.js';
import type { Repo } from '../git/git.js';
import { mapParallel } from '../system/parallel.js';
import { sha256 } from '../system/text.js';
import { type Knob, literalFor, rewrite } from './knobs/knob.js';
import type { Point } from './search/space.js';

/** Makes commits with other knob values, without a checkout. */
export interface TrialCommits {
  /** Equal for two commits that differ only in their knobs' values. */
  fingerprint: string;
  /** The same point always gives the same commit. */
  commitAt(point: Point): Promise<string>;
}

const TRIAL_DATE = new Date('2000-01-01T00:00:00Z');

export async function openTrialCommits(repo: Repo, base: string, knobs: readonly Knob[]): Promise<TrialCommits> {
  const tree = await listTree(repo, base);
  const paths = new Set(knobs.map((knob) => knob.file));
  const files = await mapParallel(
    tree.filter(({ path }) => paths.has(path)),
    8,
    async (entry) => ({ ...entry, bytes: await readBlob(repo, entry.object) }),
  );
  const blanks = (path: string): { site: Knob; literal: string }[] =>
    knobs.filter((knob) => knob.file === path).map((site) => ({ site, literal: '' }));
  const rest = tree.map(({ path, mode, object }) => `${mode} ${paths.has(path) ? '' : object} ${path}`);
  const blanked = files.map(({ path, bytes }) => sha256(rewrite(bytes, blanks(path))));

  async function commitAt(point: Point): Promise<string> {
    const changes = changesAt(knobs, point);
    if (changes.length === 0) return base;
    const changed = files.filter(({ path }) => changes.some(({ site }) => site.file === path));
    const entries = await mapParallel(changed, 8, async ({ path, mode, bytes }) => {
      const edits = changes.filter(({ site }) => site.file === path);
      return { path, mode, object: await writeBlob(repo, rewrite(bytes, edits)) };
    });
    const message = describeChanges(knobs, point);
    return commitTree(repo, { tree: await editTree(repo, base, entries), parents: [base], message, date: TRIAL_DATE });
  }
  return { fingerprint: sha256([...rest, ...blanked].join('\0')), commitAt };
}

export function changesAt(knobs: readonly Knob[], point: Point): { site: Knob; literal: string }[] {
  return knobs
    .map((site, index) => ({ site, literal: literalFor(site, point[index] ?? site.value) }))
    .filter(({ site, literal }) => literal !== site.literal);
}

/** `HASH_BITS 12 → 15, LAZY false → true`. A name that two knobs share is followed by its file and line. */
export function describeChanges(knobs: readonly Knob[], point: Point): string {
  const label = ({ id, name, file, line }: Knob): string =>
    knobs.some((other) => other.name === name && other.id !== id) ? `${name} (${file}:${line})` : name;
  return changesAt(knobs, point)
    .map(({ site, literal }) => `${label(site)} ${site.literal} → ${literal}`)
    .join(', ');
}
