const MOST_COLUMNS = 64;

/** The rows of each table whose cells are set apart by `bar`, and whose heading passes the test. */
export function tableRows(
  lines: readonly string[],
  bar: string,
  isHeading: (cells: string[]) => boolean,
): Map<string, string>[] {
  const rows: Map<string, string>[] = [];
  let heading: string[] | undefined;
  for (const line of lines) {
    if (!line.startsWith(bar)) {
      if (!line.startsWith('├')) heading = undefined;
      continue;
    }
    const cells = line
      .split(bar, MOST_COLUMNS)
      .slice(1, -1)
      .map((cell) => cell.trim());
    const columns = heading;
    if (isHeading(cells)) heading = cells;
    else if (columns && cells.some((cell) => /[^-:]/.test(cell)))
      rows.push(new Map(cells.map((cell, index) => [columns[index] ?? '', cell])));
  }
  return rows;
}
