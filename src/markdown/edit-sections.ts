import { parseBlocks } from './blocks.js';
import { EditRefusal } from './edit-plan.js';
import { headingLabel } from './find-section.js';
import {
  applySplices,
  BOM,
  commonestEnding,
  endOfText,
  lineEnd,
  lineStarts,
  type Splice,
  trimBlock,
  withEnding,
} from './lines.js';
import { parseSections, type Section, sectionsOf } from './sections.js';

/** A file and its sections. All `content` below has LF endings and no blank lines around it. */
interface Outline {
  text: string;
  sections: Section[];
}

export function appendSection(outline: Outline, content: string): string {
  const { text, sections } = outline;
  const opening = openingHeading(content);
  const title = opening?.title.normalize('NFC');
  const duplicates = sections.filter(
    (other) => other.level === opening?.level && other.title.normalize('NFC') === title,
  );
  if (duplicates.some((duplicate) => hasContent(outline, duplicate, content))) return text;
  if (duplicates[0]) {
    throw new EditRefusal(
      `The section "${headingLabel(duplicates[0])}" is already on line ${duplicates[0].line}, with other text. Use replace_markdown_section to change it.`,
    );
  }
  const textEnd = endOfText(text);
  if (!opening && withEnding(text.slice(0, textEnd), '\n').endsWith(`\n\n${content}`)) return text;
  const breaks = text === '' || text === BOM ? 2 : lineStarts(text.slice(textEnd)).length - 1;
  const gap = '\n'.repeat(Math.max(0, 2 - breaks));
  return checkedSplice(outline, { start: text.length, end: text.length, text: `${gap}${content}\n` });
}

export function replaceSection(outline: Outline, section: Section, content: string): string {
  const { text } = outline;
  const headingEnd = lineEnd(text, endOfText(text, section.bodyStart));
  const end = endOfText(text, section.end, headingEnd);
  const opening = openingHeading(content);
  if (opening?.level === section.level) {
    const parts = [content.slice(0, opening.bodyStart), content.slice(opening.bodyStart)].map(trimBlock);
    return checkedSplice(outline, { start: section.start, end, text: parts.filter(Boolean).join('\n\n') });
  }
  if (end === headingEnd) {
    // The section is empty, so the content goes after the heading's line ending, if the heading has one.
    const at = section.bodyStart;
    const padded = at === headingEnd ? `\n\n${content}` : `\n${content}\n`;
    return checkedSplice(outline, { start: at, end: at, text: padded });
  }
  const blankLine = /^[ \t]*(?:\r\n?|\n)/.exec(text.slice(section.bodyStart, end))?.[0] ?? '';
  const start = section.bodyStart + blankLine.length;
  return checkedSplice(outline, { start, end, text: blankLine ? content : `\n${content}` });
}

export function insertBefore(outline: Outline, section: Section, content: string): string {
  const earlier = withEnding(outline.text.slice(0, endOfText(outline.text, section.start)), '\n');
  if (openingHeading(content) && `\n${earlier}`.endsWith(`\n${content}`)) return outline.text;
  return checkedSplice(outline, { start: section.start, end: section.start, text: `${content}\n\n` });
}

export function deleteSection(outline: Outline, section: Section): string {
  return checkedSplice(outline, { start: section.start, end: section.end, text: '' });
}

function headingsIn(content: string): Section[] {
  return sectionsOf({ text: content, starts: lineStarts(content), bodyStart: 0, blocks: parseBlocks(content) });
}

function openingHeading(content: string): Section | undefined {
  const [first] = headingsIn(content);
  return first?.line === 1 ? first : undefined;
}

/** Whether the text from this heading to the end of its section, or of a later section, is exactly `content`. */
function hasContent({ text, sections }: Outline, duplicate: Section, content: string): boolean {
  const plain = (piece: string): string => withEnding(trimBlock(piece), '\n').normalize('NFC');
  const wanted = plain(content);
  if (plain(text.slice(duplicate.start, duplicate.end)) === wanted) return true;
  // The search below copies text, so it runs only for the first section with this heading.
  const index = sections.findIndex((other) => other.level === duplicate.level && other.title === duplicate.title);
  if (sections[index] !== duplicate) return false;
  const end = sections[index + headingsIn(content).length]?.start ?? text.length;
  return end > duplicate.end && plain(text.slice(duplicate.start, end)) === wanted;
}

/**
 * Applies the splice, provided that the result has the old headings around it and the new text's headings in between.
 * Adds a blank line where a line next to the new text would otherwise merge with it.
 */
function checkedSplice({ text, sections }: Outline, splice: Splice): string {
  const ending = commonestEnding(text);
  const added = headingsIn(splice.text);
  const later = sections.filter((section) => section.start >= splice.end);
  const expected = [...sections.filter((section) => section.start < splice.start), ...added, ...later];
  let actual: Section[] = [];
  for (const padded of [splice.text, `${splice.text}\n`, `\n${splice.text}`]) {
    const result = applySplices(text, [{ ...splice, text: withEnding(padded, ending) }]);
    actual = parseSections(result);
    if (actual.length === expected.length && expected.every((one, index) => sameHeading(one, actual[index])))
      return result;
  }
  const lost = expected.find((one, index) => !sameHeading(one, actual[index]));
  if (lost && added.includes(lost)) {
    throw new EditRefusal(
      `The new heading "${headingLabel(lost)}" would land inside a code fence or HTML block that the file leaves open. Close that first.`,
    );
  }
  const harm = lost
    ? `swallow the heading "${headingLabel(lost)}" on line ${lost.line}`
    : 'turn other text into a heading';
  throw new EditRefusal(`The edit would ${harm}. Close every code fence and HTML block that the content opens.`);
}

function sameHeading(one: Section, other: Section | undefined): boolean {
  return one.level === other?.level && one.title === other.title;
}
