import type { Block, Markdown } from '../../markdown/blocks.js';
import { withCommas } from '../../markdown/limits.js';
import { endOfInk, lineAt } from '../../markdown/lines.js';
import { cite, type RuleFault } from './finding.js';

const MOST_LINES = 500;

export function* bodyFaults({ text, starts, bodyStart, blocks }: Markdown): Generator<RuleFault> {
  const first = lineAt(starts, bodyStart + Math.max(0, text.slice(bodyStart).search(/\S/)));
  const lines = lineAt(starts, endOfInk(text)) - first + 1;
  if (lines > MOST_LINES) {
    const message = `The body has ${withCommas(lines)} lines, and all are loaded on every use. Keep it to ${MOST_LINES}, and move detail into linked files.`;
    yield { rule: 'body-too-long', line: first + MOST_LINES, message };
  }
  if (!blocks.some(saysSomething)) {
    yield {
      rule: 'body-empty',
      line: Math.min(first, lineAt(starts, endOfInk(text))),
      message: 'The body has no instructions: headings alone tell an agent nothing.',
    };
    return;
  }
  for (const [index, block] of blocks.entries()) {
    // A heading that holds code is often a whole entry in a list of functions.
    if (block.kind !== 'heading' || block.nested || block.level === 1 || block.content.includes('`')) continue;
    const next = blocks[index + 1];
    if (next && !(next.kind === 'heading' && !next.nested && next.level <= block.level)) continue;
    yield {
      rule: 'section-empty',
      line: block.line,
      message: `There is nothing under the heading ${cite(block.content)}.`,
    };
  }
}

function saysSomething({ kind, content }: Block): boolean {
  if (kind === 'heading' || (kind === 'html' && /^\s*<!--/.test(content) && content.trimEnd().endsWith('-->')))
    return false;
  return /[\p{L}\p{N}]/u.test(content);
}
