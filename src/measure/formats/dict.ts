import { readJson } from './json.js';
import { type CleanOutput, notThisFormat, outputOf, type ReaderResult, type ScoreSettings } from './reader.js';

/** A string may lack its closing quote, so that no text is searched twice. An apostrophe in a word opens none. */
const STRING = String.raw`"(?:\\.|[^"\\\n]){0,4000}"?|(?<=[\s{[(,:])'((?:\\.|[^'\\\n]){0,4000})('?)`;
/** How NumPy, PyTorch and `decimal` print a number. */
const WRAPPED = String.raw`\b(?:np\.\w{1,12}|tensor|array|Decimal)\('?([\w.+-]{1,40})'?(?:, [^()\n]{0,100})?\)`;
const TOKEN = new RegExp(
  String.raw`${STRING}|${WRAPPED}|(?<=[{,] ?)(\d{1,20})(?=: )|\b(?:True|False|None)\b|,?\)|\(`,
  'g',
);
const WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null', '(': '[', ')': ']', ',)': ']' };

/** The metric in the last printed Python dict that has it. The rules are those of `json`. */
export function readDict({ text }: CleanOutput, settings: ScoreSettings): ReaderResult {
  const example = `Print one such as {'${settings.metric}': 12.5}`;
  if (!/\{\s*'/.test(text)) return notThisFormat(`The output holds no Python dict. ${example}.`);
  const result = readJson(outputOf(text.replace(TOKEN, asJson)), settings);
  if ('score' in result || result.recognised || result.evidence) return result;
  return notThisFormat(
    `No Python dict in the output has the score. ${example}, or set primary_metric (--metric) to its key.`,
  );
}

function asJson(token: string, string?: string, closing?: string, wrapped?: string, key?: string): string {
  if (string !== undefined) return closing ? JSON.stringify(string.replace(/\\(['\\])/g, '$1')) : token;
  if (key !== undefined) return `"${key}"`;
  return wrapped?.replace(/\.$/, '') ?? WORDS[token] ?? token;
}
