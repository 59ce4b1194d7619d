import { type Block, isOpenFence, type Markdown } from '../../markdown/blocks.js';
import { endOfText, lineEnd, type Splice } from '../../markdown/lines.js';
import { quoteForMessage, type RuleFault } from './finding.js';

export function languageOf(fence: Block): string {
  return /^[\w+#-]*/.exec(fence.info)?.[0].toLowerCase() ?? '';
}

/** After one fence ends early, opening and closing lines swap roles. Only the first such fault is the author's. */
export function* fenceFaults(markdown: Markdown): Generator<RuleFault> {
  let afterFault = false;
  for (const fence of markdown.blocks) {
    if (fence.kind !== 'fence' || (afterFault && fence.info === '')) continue;
    const { line } = fence;
    const name = quoteForMessage(fence.marker + fence.info, 40);
    const inner = innerOpener(fence);
    if (isOpenFence(fence)) {
      const splice = afterFault ? undefined : closingSplice(markdown, fence);
      const fix = splice && ({ splice, category: 'fix_code_blocks', title: `Close the code fence ${name}` } as const);
      const analysis = fence.nested
        ? 'is not closed inside its list item or quote. Indent its lines and its closing fence as far as its opening one'
        : 'is never closed, so the rest of the file reads as code';
      const hint = fence.info === '' ? ' If it is meant to close a block, an earlier fence is missing or extra.' : '';
      yield { rule: 'fence-unclosed', line, message: `The code fence ${name} ${analysis}.${hint}`, fix };
      afterFault = true;
    } else if (inner) {
      afterFault = true;
      if (lacksCloser(fence, inner.index)) {
        const message = `The code fence ${name} is not closed before the next one opens, so the text between them reads as code.`;
        yield { rule: 'fence-unclosed', line, message };
      } else {
        const message = `The code fence ${name} holds ${quoteForMessage(inner[0], 40)}, whose closing line ends both. Make the outer fence longer, or close it first.`;
        yield { rule: 'fence-nested', line, message };
      }
    }
  }
}

/** A line inside the fence that was meant to open another fence, whose closing line would also close this one. */
function innerOpener({ content, marker }: Block): RegExpExecArray | undefined {
  if (!content.includes(marker)) return undefined;
  return [...content.matchAll(/^ {0,3}(`{3,}|~{3,})[A-Za-z][\w+#-]*[ \t]*$/gm)].find((match) =>
    match[1]?.startsWith(marker),
  );
}

/** If code continues into a heading, its fence was left open. In a Markdown or text fence, that is only a template. */
function lacksCloser(fence: Block, innerAt: number): boolean {
  const isProse = ['', 'markdown', 'md', 'mdx', 'text', 'txt'].includes(languageOf(fence));
  const before = fence.content.slice(0, innerAt);
  return !isProse && /\n\n#{2,6} /.test(before) && !/"""|'''|<</.test(before);
}

/**
 * Adds the closing line, if its place is certain: instead of a mistyped one, or after code that ends the file. It is
 * not certain for a fence with no language, which may be an extra closing line, or where prose may follow a blank line.
 */
function closingSplice({ text, starts }: Markdown, fence: Block): Splice | undefined {
  const { marker, content } = fence;
  if (fence.nested || fence.info === '' || content.trim() === '') return undefined;
  const contentStart = starts[fence.line] ?? text.length;
  const lookalikes = [...text.slice(contentStart).matchAll(/^.*?(?:```|~~~).*$|^[ \t]*(?:``|~~)[ \t]*$/gm)];
  const [only] = lookalikes;
  if (only) {
    const isMistyped = lookalikes.length === 1 && /^(?:`+|~+)$/.test(only[0].trim()) && only[0].search(/\S/) < 4;
    const start = contentStart + only.index;
    return isMistyped && isPlainCode(text.slice(contentStart, start))
      ? { start, end: start + only[0].length, text: marker }
      : undefined;
  }
  if (!isPlainCode(content) && !isJson(content)) return undefined;
  const end = lineEnd(text, endOfText(text));
  const margin = text.slice(starts[fence.line - 1], contentStart).search(/\S/);
  return { start: end, end, text: `\n${' '.repeat(margin)}${marker}` };
}

function isPlainCode(content: string): boolean {
  return !/\n[ \t]*\n|^#{2,6} /m.test(content.trim());
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
