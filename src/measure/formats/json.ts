import { isRecord } from '../../system/json.js';
import { escapeRegExp } from '../../system/text.js';
import {
  type CleanOutput,
  errorText,
  invalidScore,
  notThisFormat,
  type ReaderResult,
  reportedFailure,
  type ScoreSettings,
} from './reader.js';
import { isFiniteNumber } from './units.js';

/** The metric in the last JSON object that has it. */
export function readJson(output: CleanOutput, { metric }: ScoreSettings): ReaderResult {
  const { spans, lists, parse } = output.json();
  const key = JSON.stringify(metric);
  // JMH heads each result with `Result "name":`, which is no JSON.
  const mention = new RegExp(
    `(?<![Rr]esult )"(?:${[metric, metric.split('.').at(-1) ?? ''].map(escapeRegExp).join('|')})"\\s*:`,
  );
  // If the last report is broken, an earlier one must not be used in its place.
  const broken = invalidScore(
    `The last mention of ${key} is not in a valid JSON object. Print it with a JSON library.`,
  );
  const listEnding = new Map(lists.map(({ end, items }) => [end, items]));
  let unread = output.text.length;
  let failure: string | undefined;
  for (const span of spans.toReversed()) {
    if (mention.test(output.text.slice(span.end, unread))) return broken;
    unread = span.start;
    const object = parse(span);
    const list = listEnding.get(span.end)?.map(parse) ?? [];
    const own = lookUp(object, metric);
    const score = own === undefined ? lookUp(list, metric) : own;
    const owner = own === undefined && score !== undefined ? (list[Number.parseInt(metric, 10)] ?? object) : object;
    // A logger's record has a level, and may tell of an error that the run got over.
    if (score !== undefined || !('level' in object)) failure ??= errorText(owner);
    if (score === undefined) continue;
    if (failure) return reportedFailure(failure);
    if (own !== undefined && namesWith(list, metric).size > 1) {
      return invalidScore(
        `Several cases in a JSON list have ${key}. Set primary_metric (--metric) to one case's name, to a path such as "0.${metric}", or to "primary" for the mean of all.`,
      );
    }
    if (isFiniteNumber(score))
      return { score, subScores: subScoresOf(owner, own === undefined ? metric.replace(/^\d+\./, '') : metric) };
    return invalidScore(`The last value of ${key} is ${kindOf(score)}. Print a finite number there.`);
  }
  if (mention.test(output.text.slice(0, unread))) return broken;
  if (failure) return reportedFailure(failure, false);
  if (spans.length === 0) return notThisFormat(`The output holds no JSON object. Print one such as {${key}: 12.5}.`);
  return notThisFormat(`No JSON object in the output has ${key}. Set primary_metric (--metric) to the score's key.`);
}

/** Named objects in a list are cases, and the last must not stand for all. Unnamed ones are steps, such as epochs. */
function namesWith(list: Record<string, unknown>[], metric: string): Set<unknown> {
  const having = list.filter((item) => lookUp(item, metric) !== undefined);
  return new Set(having.map(({ name, benchmark, command }) => name ?? benchmark ?? command));
}

/** Tries the whole path as one key first. After that, each dot may be a step into an object or an array. */
function lookUp(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const own = (key: string): unknown =>
    Object.prototype.propertyIsEnumerable.call(value, key) ? Reflect.get(value, key) : undefined;
  let found = own(path);
  for (let dot = path.indexOf('.'); found === undefined && dot >= 0; dot = path.indexOf('.', dot + 1)) {
    found = lookUp(own(path.slice(0, dot)), path.slice(dot + 1));
  }
  return found;
}

function subScoresOf(object: Record<string, unknown>, metric: string): Map<string, number> {
  const declared = isRecord(object.sub_scores) ? Object.entries(object.sub_scores) : [];
  const others = Object.entries(object).filter(([name]) => name !== metric);
  const subScores = new Map<string, number>();
  for (const [name, value] of [...declared, ...others]) {
    if (isFiniteNumber(value) && !subScores.has(name)) subScores.set(name, value);
  }
  return subScores;
}

function kindOf(value: unknown): string {
  if (typeof value === 'number') return 'NaN or infinite';
  if (typeof value === 'object') return value === null ? 'null' : Array.isArray(value) ? 'an array' : 'an object';
  return `a ${typeof value}`;
}
