import { stripVTControlCharacters } from 'node:util';
import { parseSections } from '../../markdown/sections.js';

/** The text as its reader sees it: line feeds and plain spaces only, and no comments. */
export function withoutComments(text: string): string {
  // A no-break space after `##` looks like a normal space, but would turn the heading into a paragraph.
  const plain = stripVTControlCharacters(text)
    .replace(/\p{Zs}/gu, ' ')
    .replace(/[\u200b\ufeff]/g, '');
  return plain.replace(/\r\n?/g, '\n').replace(/<!--[\s\S]*?(?:-->|$)/g, '');
}

/** The body of the first section, at any level, whose title matches; undefined if there is none. */
export function sectionBody(text: string, title: RegExp): string | undefined {
  const section = parseSections(text).find((candidate) => title.test(candidate.title.replace(/^[\s*_`]+/, '')));
  return section && text.slice(section.bodyStart, section.end).trim();
}
