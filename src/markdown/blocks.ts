import MarkdownIt, { type StateBlock, type Token } from 'markdown-it';
import { frontmatterSpan } from './frontmatter.js';
import { LIMITS, LimitError, withCommas } from './limits.js';
import { lineAt, lineStarts, withEnding } from './lines.js';

/** A CommonMark block that holds no other block. */
export interface Block {
  kind: 'heading' | 'paragraph' | 'fence' | 'code' | 'html' | 'definition';
  /** The first and last line, from 1, counted in the whole file. */
  line: number;
  lastLine: number;
  /** Whether it is inside a list or a quote. */
  nested: boolean;
  /** The text without its markers, with LF endings. Empty for a link definition. */
  content: string;
  /** A heading's level; else 0. */
  level: number;
  /** A fence's opening backticks or tildes, and what follows them on that line. */
  marker: string;
  info: string;
}

export interface Markdown {
  text: string;
  /** The offset of each line. */
  starts: number[];
  /** The offset after the BOM and the frontmatter. */
  bodyStart: number;
  blocks: Block[];
}

interface ParseOptions {
  /** If false, HTML tags are read as plain text. */
  html?: boolean;
  /** Overrides `LIMITS.quoteSteps`. */
  quoteSteps?: number;
}

const KINDS: Record<string, Block['kind']> = {
  heading_open: 'heading',
  paragraph_open: 'paragraph',
  fence: 'fence',
  code_block: 'code',
  html_block: 'html',
  reference_definition: 'definition',
};

/** Reads the block structure of a file's body. Throws `LimitError`. */
export function parseMarkdown(text: string, options: ParseOptions = {}): Markdown {
  const starts = lineStarts(text);
  if (starts.length > LIMITS.lines + 1) {
    throw new LimitError(
      `The file has ${withCommas(starts.length - 1)} lines, and the limit is ${withCommas(LIMITS.lines)}.`,
    );
  }
  const span = frontmatterSpan(text);
  const bodyStart = typeof span === 'string' ? (starts[0] ?? 0) : span.bodyStart;
  return { text, starts, bodyStart, blocks: parseBlocks(text.slice(bodyStart), lineAt(starts, bodyStart), options) };
}

let parser: InstanceType<typeof MarkdownIt> | undefined;

/** The blocks of a piece of Markdown that has no frontmatter, and that begins on `firstLine` of its file. */
export function parseBlocks(
  source: string,
  firstLine = 1,
  { html = true, quoteSteps = LIMITS.quoteSteps }: ParseOptions = {},
): Block[] {
  // markdown-it silently drops text beyond its own nesting limit, so that limit is off. `limitWork` applies pawl's.
  parser ??= new MarkdownIt('commonmark', { maxNesting: Number.POSITIVE_INFINITY });
  parser.set({ html });
  const state = new parser.block.State(withEnding(source, '\n'), parser, {}, []);
  const blocks: Block[] = [];
  const flush = collectBlocks(state, firstLine, blocks);
  limitWork(state, firstLine, quoteSteps);
  try {
    state.md.block.tokenize(state, 0, state.lineMax);
  } catch (error) {
    // The pattern for an HTML tag runs out of stack at some hundred thousand attributes.
    if (!(error instanceof RangeError)) throw error;
    const line = firstLine + state.line;
    throw new LimitError(`The markup on line ${line} is too long to parse. Break that line up.`, line);
  }
  flush();
  return blocks;
}

/**
 * Turns tokens into blocks as they come, and keeps no tokens: the token list of a large file takes gigabytes.
 * markdown-it fills in a token after pushing it, so each token is read when the next one arrives.
 * Returns the function that reads the last token.
 */
function collectBlocks(state: StateBlock, firstLine: number, blocks: Block[]): () => void {
  let token: Token | undefined;
  const flush = (): void => {
    if (!token?.map) return;
    const kind = KINDS[token.type];
    const last = blocks.at(-1);
    if (token.type === 'inline' && last) last.content = token.content;
    if (!kind) return;
    blocks.push({
      kind,
      line: firstLine + token.map[0],
      lastLine: firstLine + token.map[1] - 1,
      nested: token.level > 0,
      content: token.content,
      level: kind === 'heading' ? Number(token.tag.slice(1)) : 0,
      marker: token.markup,
      info: token.info.trim(),
    });
  };
  state.push = (type, tag, nesting) => {
    flush();
    token = { type, tag, level: state.level, map: null, content: '', markup: '', info: '' } as Token;
    state.level += nesting;
    return token;
  };
  return flush;
}

/**
 * Enforces the limits on nesting and on quote steps. markdown-it calls `tokenize` for each list item and quote,
 * after it has read the quote to its furthest possible end.
 */
function limitWork(state: StateBlock, firstLine: number, quoteSteps: number): void {
  const { block } = state.md;
  const { tokenize } = Object.getPrototypeOf(block) as typeof block;
  let depth = -1;
  let steps = 0;
  block.tokenize = (current, start, end) => {
    const line = firstLine + start;
    if (++depth > LIMITS.nesting) {
      throw new LimitError(
        `Lists or quotes are nested more than ${LIMITS.nesting} deep on line ${line}. Flatten them.`,
        line,
      );
    }
    if (current.parentType === 'blockquote') steps += end - start;
    if (steps > quoteSteps) {
      throw new LimitError(
        `Finding where the block quotes near line ${line} end takes more than the limit of ${withCommas(quoteSteps)} steps. Put a blank line after each quote.`,
        line,
      );
    }
    tokenize.call(block, current, start, end);
    depth--;
  };
}

/** Whether a block is a code fence with no closing line. */
export function isOpenFence(block: Block): boolean {
  if (block.kind !== 'fence') return false;
  const { content } = block;
  let contentLines = content === '' || content.endsWith('\n') ? 0 : 1;
  for (let at = content.indexOf('\n'); at >= 0; at = content.indexOf('\n', at + 1)) contentLines++;
  return block.lastLine - block.line === contentLines;
}

/**
 * In CommonMark, a tag such as `<example>` hides a fence on the next line. A model reads the raw text and sees the
 * fence, so such a file is parsed with tags as plain text.
 */
export function parseAsModelReads(text: string, options: ParseOptions = {}): Markdown {
  const markdown = parseMarkdown(text, options);
  const hidesFence = ({ kind, content }: Block): boolean =>
    kind === 'html' && /^ *<[^!]/.test(content) && /^ {0,3}(?:```|~~~)/m.test(content);
  return markdown.blocks.some(hidesFence) ? parseMarkdown(text, { ...options, html: false }) : markdown;
}

/** The opening line of each code fence that is never closed. */
export function openFences(text: string): number[] {
  return parseAsModelReads(text)
    .blocks.filter(isOpenFence)
    .map((block) => block.line);
}
