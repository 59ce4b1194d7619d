/** Where the YAML between the two `---` lines is, and where the Markdown after them begins. */
export interface FrontmatterSpan {
  start: number;
  end: number;
  bodyStart: number;
}

/** Finds frontmatter without parsing it. */
export function frontmatterSpan(text: string): FrontmatterSpan | 'missing' | 'unclosed' {
  const opening = /^\ufeff?---[ \t]*(?:\r\n?|\n)/.exec(text);
  if (!opening) return 'missing';
  const closing = /(?<=[\r\n])---[ \t]*(?:\r\n?|\n|$)/g;
  closing.lastIndex = opening[0].length;
  const match = closing.exec(text);
  return match ? { start: opening[0].length, end: match.index, bodyStart: closing.lastIndex } : 'unclosed';
}
