/**
 * Breaks prose at spaces to fit a terminal, and lines the rest up under its last column. In a pipe, and for a word that
 * is too long anyway, such as a path, nothing is broken. Nor is a line that `verbatim` matches.
 */
export function wrap(
  text: string,
  { isTTY, columns }: Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>,
  verbatim?: RegExp,
): string {
  if (!isTTY || !columns) return text;
  return text.replace(/.+/g, (line) => {
    if (verbatim?.test(line)) return line;
    const lead = line.slice(0, columns / 2).match(/^.* {2}/)?.[0] ?? '';
    const rows: string[] = [];
    for (const word of line.slice(lead.length).split(' ')) {
      const last = rows.at(-1);
      if (last !== undefined && lead.length + last.length + 1 + word.length < columns)
        rows[rows.length - 1] = `${last} ${word}`;
      else rows.push(word);
    }
    return lead + rows.join(`\n${' '.repeat(lead.length)}`);
  });
}
