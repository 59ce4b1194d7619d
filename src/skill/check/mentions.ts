import type { Block, Markdown } from '../../markdown/blocks.js';
import { languageOf } from './fence-rules.js';
import { HOST_VARIABLE } from './files/locate.js';

/** A link's destination as written, and where it starts in the file. */
interface Link {
  text: string;
  offset: number;
}

/** A relative path of a file that the text names outside a link. */
export interface NamedPath {
  /** The host's variable that comes before the path, with its slash, or empty. */
  variable: string;
  path: string;
  /** Where `path` starts in the file. */
  offset: number;
  /** A code block has `commands` if it is for a shell or names no language, and `code` otherwise. */
  place: 'prose' | 'span' | 'commands' | 'code';
  /** The text just before it in its block, and just after it on its line. */
  before: string;
  after: string;
}

const DESTINATION =
  /\([ \t]{0,8}(?:<([^<>\n]{1,1000})>|((?:[^\s()]|\([^\s()]{0,200}\)){1,1000}))(?:\s{1,8}(?:"[^"\n]{0,300}"|'[^'\n]{0,300}'))?[ \t]{0,8}\)/dy;
const DEFINITION = /^[^[]*\[[^^\]][^\]]{0,999}\]:\s{0,8}(?:<([^<>\n]{1,1000})>|(\S{1,1000}))/d;

/** As in `@docs/style.md`. A `.local.md` is personal, and so is absent from most checkouts. */
const IMPORT = /(?<!\S)@([\w./-]{1,300}(?<!\.local)\.md)\b/dg;
const WHOLE_LINK = /\[[^[\]\n]{0,300}\]\([^[()\n]{0,1000}\)/g;

/** Only the file's own name may have letters of any script, since many scripts put no space around a path. */
const PATH = new RegExp(
  String.raw`(?<![\w./\\~@$%}\]-])(${HOST_VARIABLE.source})?((?:[\w.-]{1,100}/){0,12}(?:[\w-][\w.-]{0,100}?|(?<=/)[\p{L}\p{N}][\p{L}\p{N}_.-]{0,100}?)\.[A-Za-z]\w{0,7})(?![\w/\\{<-]|\.\w)`,
  'gu',
);

const SHELLS = new Set(['', 'sh', 'bash', 'zsh', 'shell', 'console', 'powershell', 'pwsh', 'cmd']);

/** The links outside code. markdown-it's inline parser is not used, since it gives no offsets. */
export function* linksIn({ text, starts, blocks }: Markdown, withImports: boolean): Generator<Link> {
  for (const block of blocks) {
    if (block.kind !== 'definition' && !(isProse(block) && /\]\(|@/.test(block.content))) continue;
    const origin = starts[block.line - 1] ?? 0;
    const source = text.slice(origin, starts[block.lastLine]);
    const prose = withoutCodeSpans(source);
    const ranges = block.kind === 'definition' ? rangeIn(DEFINITION.exec(prose)) : destinationsIn(prose);
    const imports = withImports ? [...prose.matchAll(IMPORT)].flatMap(rangeIn) : [];
    for (const [start, end] of [...ranges, ...imports])
      yield { text: source.slice(start, end), offset: origin + start };
  }
}

/** The paths in prose and code. Addresses, absolute paths, links and their labels are passed over. */
export function* pathsIn({ text, starts, blocks }: Markdown): Generator<NamedPath> {
  for (const block of blocks) {
    if (!/\.[A-Za-z]/.test(block.content) || /^\s*<!--/.test(block.content)) continue;
    const origin = starts[block.line - 1] ?? 0;
    const source = text.slice(origin, starts[block.lastLine]).replace(WHOLE_LINK, (link) => ' '.repeat(link.length));
    const prose = isProse(block) || block.kind === 'html' ? withoutCodeSpans(source) : undefined;
    const inBlock = SHELLS.has(languageOf(block)) ? 'commands' : 'code';
    for (const { 0: whole, 1: variable = '', 2: path = '', index } of source.matchAll(PATH)) {
      const place = prose === undefined ? inBlock : prose[index] === ' ' ? 'span' : 'prose';
      const before = source.slice(Math.max(0, index - 160), index);
      const [after = ''] = source.slice(index + whole.length, index + whole.length + 50).split('\n', 1);
      yield { variable, path, offset: origin + index + variable.length, place, before, after };
    }
  }
}

function isProse({ kind }: Block): boolean {
  return kind === 'paragraph' || kind === 'heading';
}

/** The text with spaces in place of its code spans, so that offsets stay the same. */
function withoutCodeSpans(source: string): string {
  let prose = '';
  for (const [start, end] of codeSpans(source)) prose += source.slice(prose.length, start) + ' '.repeat(end - start);
  return prose + source.slice(prose.length);
}

/** A destination counts only after a `]` that closes a `[`. */
function* destinationsIn(prose: string): Generator<[number, number]> {
  if (!prose.includes('](')) return;
  let open = 0;
  for (const { 0: mark, index } of prose.matchAll(/\\.|[[\]]/g)) {
    if (mark === '[') open++;
    if (mark !== ']' || open === 0) continue;
    open--;
    DESTINATION.lastIndex = index + 1;
    yield* rangeIn(DESTINATION.exec(prose));
  }
}

function rangeIn(match: RegExpExecArray | null): [number, number][] {
  const range = match?.indices?.[1] ?? match?.indices?.[2];
  return range ? [range] : [];
}

/** A run of backticks opens a span that the next run of the same length closes. */
function* codeSpans(source: string): Generator<[start: number, end: number]> {
  const runs = /`+/g;
  const lastOfLength = new Map<number, number>();
  for (const run of source.matchAll(runs)) lastOfLength.set(run[0].length, run.index);
  let open: RegExpExecArray | undefined;
  for (const run of source.matchAll(runs)) {
    const ticks = run[0].length;
    if (open?.[0].length === ticks) {
      yield [open.index, run.index + ticks];
      open = undefined;
    } else if (!open && source[run.index - 1] !== '\\' && lastOfLength.get(ticks) !== run.index) open = run;
  }
}
