import { sha256 } from '../../system/text.js';

const LONGEST = 60;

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
  const words =
    plain
      .normalize('NFD')
      .replace(/\p{M}/gu, '')
      .match(/[a-z0-9]+/g) ?? [];
  const slug = words.join(separator);
  const lossless = /^[a-z0-9\s_,:'"()/-]+$/.test(plain) && !/(^|\s)-\d/.test(plain);
  if (lossless && slug !== '' && slug.length <= LONGEST) return slug;
  const start = slug.slice(0, LONGEST - 9).replace(/[-_]$/, '');
  return [start, sha256(plain.replace(/\s+/g, ' ')).slice(0, 8)].filter(Boolean).join(separator);
}
