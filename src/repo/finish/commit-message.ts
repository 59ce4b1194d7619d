// The message of a kept change's commit on the linear branch.
import { afterGain, formatScore } from '../../measure/score.js';
import { maskSecrets } from '../../system/environment.js';
import { clip, oneLine, printable } from '../../system/text.js';
import type { BranchChange } from '../branch/change.js';
import type { Settings } from '../config/settings.js';
import { type AttemptRecord, isByTuner } from '../state/records.js';
import type { AblatedChange, FinalComparison } from './ablation.js';

const WIDTH = 72;
const SHORTEST_SUBJECT = 15;
/** Where a hypothesis turns from what is changed to why. */
const CLAUSE_END = /[,;:.](?= )| (?:[–—-]|so|because|since|which|to avoid|to cut|to reduce|will|should|would) | \(/g;

interface Parts {
  subject: string;
  paragraphs: string[];
}

/** What the change's author wrote, and then what pawl measured. */
export function commitMessage(
  { attempts, hypothesis }: BranchChange,
  weighed: AblatedChange,
  whole: FinalComparison,
  settings: Settings,
): string {
  const [first = fromSentence(hypothesis), ...others] = attempts.map(partsOf);
  const paragraphs = [...first.paragraphs, ...others.flatMap((other) => [`${other.subject}.`, ...other.paragraphs])];
  const body = [...paragraphs, measured(weighed, whole, settings)].filter(Boolean).map(fill);
  return maskSecrets([first.subject, ...body].join('\n\n'));
}

function partsOf(attempt: AttemptRecord): Parts {
  if (isByTuner(attempt)) return fromKnobs(attempt.hypothesis.split(', '));
  const [line = '', ...rest] = inert(attempt.commit_message ?? '')
    .trim()
    .split('\n');
  if (!line) return fromSentence(attempt.hypothesis);
  const { subject, paragraphs } = fromSentence(line);
  return {
    subject,
    paragraphs: [
      ...paragraphs,
      ...rest
        .join('\n')
        .trim()
        .split(/\n\s*\n/),
    ],
  };
}

/** `moves` are such as `BLOCK 64 → 128`. */
function fromKnobs(moves: readonly string[]): Parts {
  const names = new Intl.ListFormat('en-GB').format(moves.map((move) => move.split(' ')[0] ?? ''));
  const subject = `Tune ${names}`.length <= WIDTH ? `Tune ${names}` : `Tune ${moves.length} constants`;
  return { subject, paragraphs: [moves.map((move) => `- ${oneLine(move).replace(' → ', ' -> ')}`).join('\n')] };
}

/** A sentence that is too long for a subject gives its first clauses, and goes whole into the body. */
function fromSentence(text: string): Parts {
  const sentence = oneLine(inert(text), 2000).replace(/\.$/, '') || 'Improve the benchmark';
  if (sentence.length <= WIDTH) return { subject: sentence, paragraphs: [] };
  const ends = [...sentence.matchAll(CLAUSE_END)].map(({ index }) => index);
  const end = ends.find((index) => index >= SHORTEST_SUBJECT && index <= WIDTH);
  const subject = end ? sentence.slice(0, end) : clip(sentence, WIDTH).replace(/ \S*…$/, '…');
  return { subject, paragraphs: [`${sentence}.`] };
}

/** Hosts act on a message. An agent's text must not sign for anyone, close an issue or turn the project's CI off. */
function inert(text: string): string {
  return printable(text)
    .replace(/^[ \t]*([\w-]+-by|change-id|skip-checks):.*$/gim, '')
    .replace(/\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]/gi, '($1)')
    .replace(/\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +)(?=\S*(?:#|GH-|\/issues\/)\d)/gi, '$1issue ');
}

function measured({ gain, interval, finding }: AblatedChange, whole: FinalComparison, settings: Settings): string {
  if (gain === null) return '';
  const command = `\`${oneLine(settings.benchmark_command, 200)}\``;
  if (finding !== 'pays') return `${command} shows no clear gain from this change alone.`;
  if (interval && interval[0] <= 0) return `${command} shows a gain from this change in one of its cases.`;
  const { benchmark_direction: direction, primary_metric: metric } = settings;
  const isNoisy = interval !== null && interval[0] !== interval[1];
  const show = (value: number): string => formatScore(value, whole.unit, isNoisy ? 3 : undefined);
  const range = isNoisy ? ` The gain's 95% interval is ${interval.map(show).join(' to ')}.` : '';
  const name = metric === 'primary' ? 'The score' : `The score (${oneLine(metric, 60)})`;
  const without = afterGain(direction, whole.final_score, -gain);
  return `Measured with ${command}. ${name} is ${show(whole.final_score)} with this change and ${show(without)} without it (${direction.replaceAll('_', ' ')}).${range}`;
}

/** Breaks prose into lines. A list or indented code keeps the lines that it has. */
function fill(paragraph: string): string {
  if (/^([-*] |\d+\. | {2}|\t)/m.test(paragraph)) return paragraph.trimEnd();
  const lines = new RegExp(`\\S.{0,${WIDTH - 1}}(?= |$)|\\S+`, 'g');
  return oneLine(paragraph, 4000).match(lines)?.join('\n') ?? '';
}
