import type { Block, Markdown } from '../../markdown/blocks.js';
import { withCommas } from '../../markdown/limits.js';
import { endOfText, lineAt } from '../../markdown/lines.js';
import { quoteForMessage, type RuleFault } from './finding.js';

const MOST_LINES = 500;

export function* bodyFaults({ text, starts, bodyStart, blocks }: Markdown): Generator<RuleFault> {
  const first = lineAt(starts, bodyStart + Math.max(0, text.slice(bodyStart).search(/\S/)));
  const lines = lineAt(starts, endOfText(text)) - first + 1;
  if (lines > MOST_LINES) {
    const message = `The body has ${withCommas(lines)} lines, and all are loaded on every use. Keep it to ${MOST_LINES}, and move detail into linked files.`;
    yield { rule: 'body-too-long', line: first + MOST_LINES, message };
  }
  if (!blocks.some(hasText)) {
    const message = 'The body has no instructions: headings alone tell an agent nothing.';
    yield { rule: 'body-empty', line: Math.min(first, lineAt(starts, endOfText(text))), message };
    return;
  }
  for (const [index, block] of blocks.entries()) {
    // In a list of functions, a heading with code in it often needs no text under it.
    if (block.kind !== 'heading' || block.nested || block.level === 1 || block.content.includes('`')) continue;
    const next = blocks[index + 1];
    if (next && !(next.kind === 'heading' && !next.nested && next.level <= block.level)) continue;
    const message = `There is nothing under the heading ${quoteForMessage(block.content)}.`;
    yield { rule: 'section-empty', line: block.line, message };
  }
}

function hasText({ kind, content }: Block): boolean {
  if (kind === 'heading' || (kind === 'html' && /^\s*<!--/.test(content) && content.trimEnd().endsWith('-->')))
    return false;
  return /[\p{L}\p{N}]/u.test(content);
}
