import { type CaseTable, caseRows } from '../measure/verdict/case-table.js';
import { escapeMarkdown, markdownTable } from './markdown.js';

/** The paragraphs of a Markdown section with the table of a suite's cases. Empty if there is no suite. */
export function casesSection(table: CaseTable): (string | undefined)[] {
  const found = caseRows(table, 60);
  if (!found) return [];
  const rows = found.rows.map((row) => row.map((cell) => escapeMarkdown(cell)));
  return ['## Each case', markdownTable(found.head, rows, [1, 2, 3]), found.rest];
}
