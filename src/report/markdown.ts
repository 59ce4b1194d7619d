import { clip, oneLine, printable } from '../system/text.js';

/** Escapes an agent's text, which must not become markup, a link, a mention or a reference to an issue. */
export function escapeMarkdown(text: string, limit = 300): string {
  return oneLine(text, limit)
    .replace(/[\\`*_[\]<>|~&$]/g, '\\$&')
    .replace(/[@#]|:(?=\/\/)|www(?=\.)/g, '$&&#8203;');
}

export function codeSpan(command: string): string {
  const text = oneLine(command, 1000);
  const fence = '`'.repeat(Math.max(0, ...(text.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : `\`${text}\``;
}

/** Indented text is a code block, which its own content cannot close. It must not follow a list. */
export function codeBlock(text: string, limit = 20_000): string {
  return clip(printable(text), limit).replace(/^/gm, '    ');
}

/** The cells must be escaped already. `numeric` lists the columns that are aligned to the right. */
export function markdownTable(head: string[], rows: string[][], numeric: number[] = []): string {
  const rule = head.map((_, column) => (numeric.includes(column) ? '--:' : '---'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
