import { oneLine } from '../system/text.js';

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
