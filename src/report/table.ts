/** A label and its value. A row with no value is not shown. */
export type Row = readonly [string, string | null | undefined | false];

/** Rows with their values aligned, for a terminal. */
export function labelled(rows: readonly Row[]): string {
  const shown = rows.filter(([, value]) => value);
  const width = Math.max(...shown.map(([label]) => label.length)) + 2;
  return shown
    .map(([label, value]) => label.padEnd(width) + String(value).replaceAll('\n', `\n${' '.repeat(width)}`))
    .join('\n');
}
