import { type Block, isOpenFence, type Markdown } from '../../markdown/blocks.js';
import { endOfInk, lineEnd, type Splice } from '../../markdown/lines.js';
import { cite, type RuleFault } from './finding.js';

export function languageOf(fence: Block): string {
  return /^[\w+#-]*/.exec(fence.info)?.[0].toLowerCase() ?? '';
}

/** Once a fence is cut short, openers and closers trade places. Only the first such fault is the author's. */
export function* fenceFaults(markdown: Markdown): Generator<RuleFault> {
  let derailed = false;
  for (const fence of markdown.blocks) {
    if (fence.kind !== 'fence' || (derailed && fence.info === '')) continue;
    const { line } = fence;
    const name = cite(fence.marker + fence.info, 40);
    const inner = innerOpener(fence);
    if (isOpenFence(fence)) {
      const splice = derailed ? undefined : closing(markdown, fence);
      const fix = splice && ({ splice, category: 'fix_code_blocks', title: `Close the code fence ${name}` } as const);
      const analysis = fence.nested
        ? 'is not closed inside its list item or quote. Indent its lines and its closing fence as far as its opening one'
        : 'is never closed, so the rest of the file reads as code';
      const doubt = fence.info === '' ? ' If it is meant to close a block, an earlier fence is missing or extra.' : '';
      yield { rule: 'fence-unclosed', line, message: `The code fence ${name} ${analysis}.${doubt}`, fix };
      derailed = true;
    } else if (inner) {
      derailed = true;
      yield lacksCloser(fence, inner.index)
        ? {
            rule: 'fence-unclosed',
            line,
            message: `The code fence ${name} is not closed before the next one opens, so the text between them reads as code.`,
          }
        : {
            rule: 'fence-nested',
            line,
            message: `The code fence ${name} holds ${cite(inner[0], 40)}, whose closing line ends both. Make the outer fence longer, or close it first.`,
          };
    }
  }
}

/** A line inside the fence that was meant to open another, whose closing line would also close this one. */
function innerOpener({ content, marker }: Block): RegExpExecArray | undefined {
  if (!content.includes(marker)) return undefined;
  return [...content.matchAll(/^ {0,3}(`{3,}|~{3,})[A-Za-z][\w+#-]*[ \t]*$/gm)].find((match) =>
    match[1]?.startsWith(marker),
  );
}

/** Code that runs on into a heading was left open. Markdown that holds a heading and a fence is a template. */
function lacksCloser(fence: Block, innerAt: number): boolean {
  const isProse = ['', 'markdown', 'md', 'mdx', 'text', 'txt'].includes(languageOf(fence));
  const before = fence.content.slice(0, innerAt);
  return !isProse && /\n\n#{2,6} /.test(before) && !/"""|'''|<</.test(before);
}

/**
 * Where the closing line goes, if that is certain: in place of a mistyped one, or after code that ends the file.
 * A fence with no language may itself be a stray closer, and after a blank line prose may have resumed.
 */
function closing({ text, starts }: Markdown, fence: Block): Splice | undefined {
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
  const end = lineEnd(text, endOfInk(text));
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
