import { sha256 } from '../../system/text.js';

const LONGEST = 60;
const SHORT = 40;
const CLAUSE_END = /[,;:.!?](?:\s|$)|\s(?:[(–—-]|(?:without|while|so that|but|by|because|when)\s)/;
const FILLER = /^(a|an|the|please|our|its)$/;
const LINK = /^(and|or|of|in|on|at|to|for|from|with|that|which|is|are|as)$/;

/** A name for the branch of a long goal, from the start of its first clause. Undefined if the goal is short, or not in Latin script. */
export function shortSlug(goal: string): string | undefined {
  if (wordsOf(goal).join('_').length <= LONGEST) return undefined;
  const clause = goal.trim().toLowerCase().split(CLAUSE_END)[0] ?? '';
  const words = wordsOf(wordsOf(clause).length > 2 ? clause : goal)
    .filter((word) => !FILLER.test(word))
    .slice(0, SHORT);
  while (words.join('_').length > SHORT || LINK.test(words.at(-1) ?? '')) words.pop();
  return words.length > 1 ? words.join('_') : undefined;
}

function wordsOf(text: string): string[] {
  return (
    text
      .normalize('NFKD')
      .toLowerCase()
      .replace(/\p{M}/gu, '')
      .match(/[a-z0-9]+/g) ?? []
  );
}

/**
 * A lower-case ASCII name for a folder or a ref. Where that loses meaning (other scripts, accents, symbols as in `C++`,
 * or excess length), a hash of the text is added, so that two different texts do not get the same name.
 */
export function slugify(text: string, separator: '-' | '_'): string {
  const plain = text
    .normalize('NFKC')
    .toLowerCase()
    .trim()
    .replace(/[.!?]+$/, '');
  const slug = wordsOf(plain).join(separator);
  const lossless = /^[a-z0-9\s_,:'"()/-]+$/.test(plain) && !/(^|\s)-\d/.test(plain);
  if (lossless && slug !== '' && slug.length <= LONGEST) return slug;
  const start = slug.slice(0, LONGEST - 9).replace(/[-_]$/, '');
  return [start, sha256(plain.replace(/\s+/g, ' ')).slice(0, 8)].filter(Boolean).join(separator);
}
