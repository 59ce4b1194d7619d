import { type Markdown, parseMarkdown } from './blocks.js';

/** A heading outside any list or quote, with its text up to the next heading of the same or a higher level. */
export interface Section {
  /** As written, without the `#` marks or the underline. */
  title: string;
  level: number;
  /** From 1. */
  line: number;
  /** Offsets in the text: of the heading's first line, of the line after the heading, and just past the section. */
  start: number;
  bodyStart: number;
  end: number;
}

/** Every section in order, subsections included. A BOM and frontmatter are skipped. Throws `LimitError`. */
export function parseSections(text: string): Section[] {
  return sectionsOf(parseMarkdown(text));
}

export function sectionsOf({ text, starts, blocks }: Markdown): Section[] {
  const sections: Section[] = [];
  const open: Section[] = [];
  for (const { kind, nested, content, level, line, lastLine } of blocks) {
    if (kind !== 'heading' || nested) continue;
    const start = starts[line - 1] ?? text.length;
    for (let last = open.at(-1); last && last.level >= level; last = open.at(-1)) {
      last.end = start;
      open.pop();
    }
    const parts = content.split('\n');
    const title = parts.length > 1 ? parts.map((part) => part.trim()).join(' ') : content;
    const section = { title, level, line, start, bodyStart: starts[lastLine] ?? text.length, end: text.length };
    sections.push(section);
    open.push(section);
  }
  return sections;
}
