import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import type { ToolStep } from '../../agents/agent.js';
import { decodeText } from '../../system/decode.js';
import { oneLine } from '../../system/text.js';
import type { Check, CheckOf } from '../suite/judge-schema.js';
import type { Judgement } from './outcome.js';
import { judgeContains, judgeNotContains, judgeRegex } from './text.js';
import { judgeToolOrder, judgeToolUsed } from './tools.js';

/** A regular file in the trial's folder. */
export interface LeftFile {
  /** With `/` between its folders. */
  name: string;
  from: string;
  /** Compared with the files that the task gave. */
  state: 'created' | 'changed' | 'given';
}

/** What a trial left to be judged. */
export interface TrialResult {
  answer: string;
  folder: string;
  files: readonly LeftFile[];
  steps: readonly ToolStep[];
}

type TextCheck = CheckOf<'contains' | 'not_contains' | 'regex' | 'not_regex'>;
export type PlainCheck = TextCheck | CheckOf<'file_exists' | 'tool_used' | 'tool_order'>;

const MAX_FILE_MIB = 32;
/** Folders whose files are not among a trial's `files`. */
const UNLISTED = /(^|\/)(\.git|\.venv|node_modules|__pycache__)(\/|$)/;

export function readsSteps(check: Check): boolean {
  return check.type === 'tool_used' || check.type === 'tool_order' || ('target' in check && check.target === 'steps');
}

/** Judges an assertion that needs neither a model nor a command. */
export function judgePlain(check: PlainCheck, trial: TrialResult): Judgement {
  if (check.type === 'tool_used') return judgeToolUsed(trial.steps, check);
  if (check.type === 'tool_order') return judgeToolOrder(trial.steps, check);
  if (check.type === 'file_exists') return judgeFileExists(check, trial);
  const read = subjectOf(check, trial);
  if (!('text' in read)) return read;
  const { text, subject } = read;
  if (check.type === 'contains') return judgeContains(text, check.expected, subject);
  if (check.type === 'not_contains') return judgeNotContains(text, check.expected, subject);
  return judgeRegex(text, check.pattern, {
    flags: check.flags,
    count: check.type === 'regex' ? check.count : 0,
    subject,
  });
}

/** The files that a name or a glob means. A folder stands for the files in it. */
function matching(files: readonly LeftFile[], given: string): LeftFile[] {
  const path = posix.normalize(given).replace(/\/$/, '');
  const matches = picomatch(path, { dot: true, nonegate: true });
  return files.filter(({ name }) => name === path || name.startsWith(`${path}/`) || matches(name));
}

function judgeFileExists({ path, exists = true, created }: CheckOf<'file_exists'>, trial: TrialResult): Judgement {
  const { base } = picomatch.scan(path);
  const unlisted = UNLISTED.test(base) && existsSync(join(trial.folder, base)) ? base : undefined;
  const found = matching(trial.files, path).find(({ state }) => !created || state === 'created')?.name ?? unlisted;
  const kind = created ? 'new file' : 'file';
  const reason = found
    ? `There is a ${kind} ${oneLine(found)}${exists ? '' : ', and must not be'}.`
    : `There is no ${kind} ${oneLine(path)}.`;
  return { score: Number((found !== undefined) === exists), reason };
}

/** The text that a check reads. A check on a file that is missing fails, even if it only rules something out. */
function subjectOf({ file, target }: TextCheck, trial: TrialResult): { text: string; subject: string } | Judgement {
  const { answer, files, steps } = trial;
  if (file !== undefined) {
    const found = matching(files, file);
    if (found.length === 0) return { score: 0, reason: `There is no file ${oneLine(file)}.` };
    return withFiles([], found, `The file ${oneLine(file)}`);
  }
  if (target === 'output') {
    const made = files.filter(({ state }) => state !== 'given');
    return withFiles([answer], made, 'The answer, with its files,');
  }
  if (target === 'file_names') {
    const names = files.flatMap(({ name, state }) => (state === 'created' ? name : []));
    return { text: names.join('\n'), subject: 'The list of new files' };
  }
  if (target !== 'steps') return { text: answer, subject: 'The answer' };
  const lines = steps.map(
    ({ tool, input, output = '' }) => `{"name":${JSON.stringify(tool)},"input":${input}}\n${output}`,
  );
  return { text: [...lines, answer].join('\n'), subject: 'The record of the trial' };
}

function withFiles(texts: string[], files: LeftFile[], subject: string): { text: string; subject: string } | Judgement {
  if (files.reduce((sum, { from }) => sum + statSync(from).size, 0) > MAX_FILE_MIB * 2 ** 20)
    return { error: `${subject} has more than ${MAX_FILE_MIB} MiB. Use a command to check so much.` };
  const contents = files.map(({ from }) => readFileSync(from)).map((bytes) => decodeText(bytes) ?? bytes.toString());
  return { text: [...texts, ...contents].join('\n').replaceAll('\r\n', '\n'), subject };
}
