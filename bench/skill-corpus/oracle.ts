import { Parser } from 'commonmark';

export interface OracleSection {
  level: number;
  /** Indexes into `lines`: the heading's first line, the line after the heading, and the line after the section. */
  first: number;
  body: number;
  end: number;
}

/** A file's lines, each with its ending, and its sections as commonmark.js sees them. Shares no code with pawl. */
export function oracle(text: string): { lines: string[]; sections: OracleSection[] } {
  const lines = text.match(/[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+/g) ?? [];
  const bare = lines.map((line) => line.replace(/^\ufeff/, '').replace(/[\r\n]+$/, ''));
  const skipped =
    bare[0]?.trimEnd() === '---' ? bare.findIndex((line, index) => index > 0 && line.trimEnd() === '---') + 1 : 0;
  const sections: OracleSection[] = [];
  for (let node = new Parser().parse(bare.slice(skipped).join('\n')).firstChild; node; node = node.next) {
    if (node.type !== 'heading') continue;
    const [[first], [last]] = node.sourcepos;
    sections.push({ level: node.level, first: skipped + first - 1, body: skipped + last, end: lines.length });
  }
  for (const [index, section] of sections.entries()) {
    section.end = sections.slice(index + 1).find((later) => later.level <= section.level)?.first ?? lines.length;
  }
  return { lines, sections };
}
