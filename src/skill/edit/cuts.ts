// What an edit no longer says. Tasks that go on passing do not show that such text was needless: none may test it.
import { basename } from 'node:path';
import { diffArrays } from 'diff';
import type { FileChange } from '../candidate.js';
import { isProse } from './risk.js';

/** A new sentence rewords an old one if it has this share of its words. */
const SHARED_WORDS = 0.6;
/** With more changed sentences than this, a file counts as rewritten in one piece. */
const MOST_CHANGES = 500;
const RULE =
  /\b(never|always|must|not|don['’]t|avoid|forbidden|only|unless|without|before|ask|confirm|approval|required?|ensure|make sure|under no)\b|不要|不得|禁止|切勿|必须/i;

/** Sentences of the old text. One that an agent will still read, as after a move or a repeat, is in neither list. */
export interface Cuts {
  /** Those that are gone or reworded. */
  changed: string[];
  /** Those of them that nothing replaces: a rule, one that only lost words, or any where more sentences go than come. */
  dropped: string[];
  /** Whether the edit does one thing only, so that a gain on tasks can have no other cause than the cut. */
  isWholeEdit: boolean;
}

interface Place {
  removed: string[];
  added: string[];
}

export function cutsOf(changes: readonly FileChange[]): Cuts {
  const prose = changes.filter(({ file }) => isProse(file));
  const isRead = ({ file, before }: FileChange): boolean =>
    before !== null || prose.some((other) => other.before !== null && other.after.includes(basename(file)));
  const remaining = new Set(prose.filter(isRead).flatMap(({ after }) => sentencesOf(after).map(plainWords)));
  const places = prose.flatMap(changedPlaces).map(({ removed, added }) => {
    const joined = ` ${added.map(plainWords).join(' ')} `;
    // Words that are added to a rule can undo it.
    const isExtended = (old: string): boolean =>
      !RULE.test(old) && removed.length <= MOST_CHANGES && joined.includes(` ${plainWords(old)} `);
    return {
      removed: [...new Set(removed)].filter((old) => !remaining.has(plainWords(old)) && !isExtended(old)),
      added,
    };
  });
  return {
    changed: places.flatMap(({ removed }) => removed),
    dropped: places.flatMap(droppedAt),
    isWholeEdit: changes.length === 1 && places.length === 1 && places.every(isOneCut),
  };
}

function droppedAt({ removed, added }: Place): string[] {
  if (removed.length + added.length > MOST_CHANGES) return removed;
  const lost = removed.filter((old) => !added.some((text) => rewords(text, old)));
  const fresh = added.filter((text) => !removed.some((old) => rewords(text, old)));
  const isShortened = (old: string): boolean => added.some((text) => rewords(text, old) && rewords(old, text, 1));
  return removed.filter(
    (old) => RULE.test(old) || isShortened(old) || (lost.length > fresh.length && lost.includes(old)),
  );
}

/** One sentence is deleted or reworded, or several are deleted of which none is a rule. */
function isOneCut({ removed, added }: Place): boolean {
  if (removed.length === 1) return added.length <= 1 && added.every((text) => rewords(text, removed[0] ?? ''));
  return added.length === 0 && !removed.some((sentence) => RULE.test(sentence));
}

function rewords(text: string, old: string, share = SHARED_WORDS): boolean {
  const [has, words] = [new Set(plainWords(text).split(' ')), plainWords(old).split(' ')];
  return words.filter((word) => has.has(word)).length >= share * words.length;
}

function changedPlaces({ before, after }: FileChange): Place[] {
  const [was, is] = [sentencesOf(before ?? ''), sentencesOf(after)];
  const parts = diffArrays(was, is, { maxEditLength: MOST_CHANGES });
  if (!parts) return [{ removed: was, added: is }];
  const places: Place[] = [{ removed: [], added: [] }];
  for (const { added, removed, value } of parts) {
    if (added || removed) places.at(-1)?.[added ? 'added' : 'removed'].push(...value);
    else places.push({ removed: [], added: [] });
  }
  return places.filter(({ removed, added }) => removed.length + added.length > 0);
}

/** Wrapped lines are joined. A comment, a heading or a fence's mark says nothing by itself, unless the heading states a rule. */
function sentencesOf(text: string): string[] {
  return text
    .replace(/<!--[\s\S]{0,5000}?-->/g, '')
    .replace(/^(#{1,6} |```|~~~).*/gm, (line) => (RULE.test(line) ? `\n${line}\n` : ''))
    .split(/(?<=[.!?])\s|(?<=[。！？])|\r?\n(?![ \t]{0,8}\p{Ll}(?![\w-]{0,40}:))/u)
    .map((sentence) =>
      sentence
        .replace(/\s+/g, ' ')
        .replace(/^ ?([-*+>] )?/, '')
        .trim(),
    )
    .filter((sentence) => /\p{L}/u.test(sentence));
}

/** Han has no spaces, so each character counts as a word. */
function plainWords(sentence: string): string {
  return (sentence.toLowerCase().match(/\p{Script=Han}|[^\P{L}\p{Script=Han}]+|\p{N}+/gu) ?? []).join(' ');
}
