import { escapeRegExp } from '../../system/text.js';
import { isBoolean, type KnobSite, matchRange, unquoted } from './knob.js';
import { NUMBER, readNumber } from './number.js';
import { contains, describeRange, type KnobFault, parseRange, type Range, type Value } from './range.js';

export const MARKER = 'tune:';

/** An apostrophe in a word, a Rust lifetime or a C++ digit group opens no string. */
const STRING = /"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|(?<![\w&<](?<!\b[rbfuL]))'(?:\\.|[^'\\])*'/g;
const NUMBERS = new RegExp(String.raw`(?<![\p{L}\d_$]|[\p{L}\d_)\]]\.|\.(?=\.))${NUMBER}(?:[A-Za-z_]\w*)?`, 'gu');
/** Comment openers, most reliable first. `--`, `;`, `%` and `!` can also be code, or punctuation in a comment. */
const OPENERS = [
  /\/\/|\/\*|<!--|\(\*(?=\s|tune:)|\{-|(?<!\S)#(?![^\s#])|#(?=\s*tune:)/g,
  /(?<!\S)--|--(?=\s*tune:)/g,
  /(?<!\S)(?:[;%!']|REM)(?=[\s;]|tune:)|[;%!](?=\s*tune:)/g,
];
const MAX_LINE_LENGTH = 2000;
/** How many characters above its default an option's name may be. */
const LOOK_BACK = 500;

interface Literal {
  start: number;
  literal: string;
}

/** The knobs that `tune:` comments mark in a file's text, and a fault for each invalid marker. */
export function findMarked(file: string, text: string): { sites: KnobSite[]; faults: string[] } {
  const sites: KnobSite[] = [];
  const faults: string[] = [];
  // Lua divides with `//`.
  const openers = file.endsWith('.lua') ? OPENERS.slice(1) : OPENERS;
  let line = 0;
  for (const { 1: content = '', index } of text.matchAll(/([^\r\n]*)(?:\r\n?|\n|$)/g)) {
    line += 1;
    if (!content.includes(MARKER) || content.length > MAX_LINE_LENGTH) continue;
    const found = readLine(content, openers, text.slice(Math.max(0, index - LOOK_BACK), index));
    if (!found) continue;
    if ('fault' in found) faults.push(`${file}:${line}: ${found.fault}`);
    else sites.push({ ...found, line, start: index + found.start });
  }
  return { sites, faults };
}

/** Undefined where `tune:` is only mentioned: in a string, in a sentence, or in code that is commented out. */
function readLine(
  line: string,
  openers: readonly RegExp[],
  above: string,
): Omit<KnobSite, 'line'> | KnobFault | undefined {
  const masked = blank(line, STRING);
  const marker = masked.search(/(?<!\w|\w-)tune:(?!:)/);
  const comment = marker < 0 ? undefined : commentStart(masked.slice(0, marker + MARKER.length), openers);
  if (comment === undefined) return undefined;
  const rest = line.slice(marker + MARKER.length);
  const range = parseRange(rest);
  const opensComment = !/\w/.test(line.slice(comment, marker));
  if (line.slice(0, comment).trim() === '') {
    if (!opensComment || 'fault' in range) return undefined;
    return { fault: 'this `tune:` comment has its line to itself. Move it to the end of the line with the value.' };
  }
  if ('fault' in range) return opensComment || /^\s*[-+.]?\d|\w\.\.\w|\|/.test(rest) ? range : undefined;
  const code = blank(line.slice(0, comment), /\/\*.*?\*\//g, masked);
  const found = range.kind === 'choice' ? lastOption(code, range.options) : lastNumber(code, range);
  if (!found) {
    return { fault: `nothing before the comment is in ${describeRange(range)}. Put it on the line with the value.` };
  }
  const bound = matchRange(found.literal, range);
  if ('fault' in bound) return bound;
  const before = code.slice(0, found.start);
  const whole = wholeValue(before, bound.value, range);
  if (whole !== undefined) {
    return {
      fault: `${describeRange(range)} fits both ${found.literal} and the whole expression, ${whole}, but only ${found.literal} would change. Write the value as one number, or narrow the range.`,
    };
  }
  const name = nameOf(before, line.slice(found.start + found.literal.length, marker));
  return { ...bound, start: found.start, name: optionName(name, before, above) ?? name };
}

const OPERATIONS: Record<string, (left: number, right: number) => number> = {
  '*': (left, right) => left * right,
  '/': (left, right) => left / right,
  '+': (left, right) => left + right,
  '<<': (left, right) => left * 2 ** right,
  '**': (left, right) => left ** right,
};
/** A range that ends here or lower is taken to be meant for an exponent, as in `1 << 3 // tune: 2..10`. */
const LARGEST_EXPONENT = 64;

/** The value of an expression such as `64 * 1024` that ends in the knob, if the range could be meant for that value. */
function wholeValue(before: string, value: Value, range: Range): number | undefined {
  if (typeof value !== 'number' || range.kind === 'choice') return undefined;
  const [low, high] =
    'options' in range ? [Math.min(...range.options), Math.max(...range.options)] : [range.low, range.high];
  let whole = value;
  let end = before.length;
  for (const { start, literal } of matches(blank(before, STRING), NUMBERS).reverse()) {
    const operator = before.slice(start + literal.length, end).trim();
    const left = readNumber(literal)?.value;
    const operation = Object.hasOwn(OPERATIONS, operator) ? OPERATIONS[operator] : undefined;
    if (!operation || left === undefined || (operator.length === 2 && high <= LARGEST_EXPONENT)) break;
    whole = operation(left, whole);
    end = start;
  }
  return end < before.length && whole >= low && whole <= high ? whole : undefined;
}

/** A call that declares a command-line option, and the strings that it begins with. */
const OPTION = /\b(?:add_argument|add_option|option|argument)\(\s*((?:["'][^"'\n]{1,80}["'],\s*){1,4})/gi;

/** The option whose default the literal is, as in `add_argument("-b", "--batch-size", default=32)`. */
function optionName(name: string, before: string, above: string): string | undefined {
  if (name !== 'default') return undefined;
  const text = above + before;
  const call = [...text.matchAll(OPTION)].at(-1);
  if (!call?.[1]) return undefined;
  let depth = 0;
  for (const char of blank(text.slice(call.index), STRING)) {
    if (char === '(') depth++;
    else if (char === ')' && --depth === 0) return undefined;
  }
  return (call[1].match(/["']--(\w[\w-]*)/) ?? call[1].match(/["']-?(\w[\w-]*)/))?.[1];
}

/** Puts spaces in `text` wherever the pattern matches in `guide`, so that offsets stay the same. */
function blank(text: string, pattern: RegExp, guide = text): string {
  let result = text;
  for (const { 0: match, index } of guide.slice(0, text.length).matchAll(pattern)) {
    result = result.slice(0, index) + ' '.repeat(match.length) + result.slice(index + match.length);
  }
  return result;
}

/** The opener nearest the marker shows the language's style, and the comment starts at the first of that style. */
function commentStart(masked: string, openers: readonly RegExp[]): number | undefined {
  const open = blank(masked, /\/\*.*?\*\//g);
  const found = openers.map((pattern) => [...open.matchAll(pattern)]).find((matches) => matches.length > 0) ?? [];
  const style = found.at(-1)?.[0];
  return found.find((match) => match[0] === style || (match[0][0] === '/' && style?.[0] === '/'))?.index;
}

function matches(text: string, pattern: RegExp): Literal[] {
  return [...text.matchAll(pattern)].map((match) => ({ start: match.index, literal: match[0] }));
}

/** A number inside a string, as in `WORKERS="4"`, counts only if there is none outside. */
function lastNumber(code: string, range: Range): Literal | undefined {
  const found = matches(blank(code, STRING), NUMBERS).at(-1) ?? matches(code, NUMBERS).at(-1);
  if (!found || !/(?<![\w)\]-])-$/.test(code.slice(0, found.start))) return found;
  const signed = { start: found.start - 1, literal: `-${found.literal}` };
  const fits = ({ literal }: Literal): boolean => contains(range, readNumber(literal)?.value);
  // The range decides whether the dash is a sign, as in `x = -5`, or not, as in `head -5`.
  return fits(found) && !fits(signed) ? found : signed;
}

function lastOption(code: string, options: readonly string[]): Literal | undefined {
  const texts = options.map(unquoted);
  const words = texts
    .filter(Boolean)
    .sort((a, b) => b.length - a.length)
    .map(escapeRegExp);
  const bare = new RegExp(String.raw`(?<![\w$])(?:${words.join('|')})(?![\w$])`, texts.every(isBoolean) ? 'gi' : 'g');
  const strings = matches(code, STRING).filter(({ literal }) => texts.includes(unquoted(literal)));
  const found = [...strings, ...matches(blank(code, STRING), bare)].sort((a, b) => a.start - b.start);
  return found.at(-1) ?? matches(code, bare).at(-1);
}

const WORD = String.raw`[\p{L}_$][\p{L}\d_$]*(?:-[\p{L}\d_]+)*`;
/** The name that is assigned to, skipping any type: `N: u32 =`, `var n int =`, `n :=`, `n <-`, `"n":`. */
const ASSIGNED = new RegExp(
  String.raw`\bvar (${WORD}) \w+ =|(${WORD})(?:\[\w*\]|["'\]]*)\s*(?:(?::[^=,(){}:]+|[:?])?=(?![=>])|<-|:(?!:))`,
  'gu',
);

/** A one-word label in a comment, as in `8, // depth, tune: 1..9`. */
const LABEL = new RegExp(String.raw`(?:\/[/*]|#|--)\s*(${WORD})\s*(?:\*\/|[,:;.]?\s*$)`, 'u');

/** What the literal is assigned to; else a comment's label for it; else the word before it. */
function nameOf(text: string, after: string): string {
  // Remove strings, except those that are keys: only a key can name the value.
  const code = text.replace(STRING, (string, at: number) =>
    /^\]?\s*[:=]/.test(text.slice(at + string.length)) ? string : '',
  );
  const assigned = [...code.matchAll(ASSIGNED)].at(-1);
  const defined = code.match(/#\s*define\s+(\w+)/);
  const named = defined?.[1] ?? assigned?.[1] ?? assigned?.[2] ?? after.match(LABEL)?.[1];
  return named ?? code.match(new RegExp(WORD, 'gu'))?.at(-1) ?? 'value';
}
