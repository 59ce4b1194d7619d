import {
  type CleanOutput,
  errorText,
  invalidScore,
  notThisFormat,
  type ReaderResult,
  reportedFailure,
  type ScoreSettings,
  UNSET,
} from './reader.js';
import { scoreSuite } from './suite/suite.js';
import { type Figure, figureOf } from './units.js';

interface NamedValue {
  name: string;
  text: string;
  figure: Figure | undefined;
}

/** A log's prefix, such as `[info]`, is no part of the name. */
const NAMED = /^(?:\[[^\]]{0,80}\] *){0,4}([^\s:{}'"][^:{}'"]{0,200}):[ \t]+(\S.{0,200})/;
const AMOUNT = /^([+-]?[\d.][\d.,]*(?:e[+-]?\d+)?) ?([\p{L}%][\p{L}/]*)?(?: +(?:\(|±|\+[/]?-).*)?$/iu;
/** From a minute on, `console.time` prints `1:02.345 (m:ss.mmm)`. */
const CLOCK = /^((?:\d+:){1,2}\d\d\.\d+) \((?:h:m)?m:ss\.mmm\)$/;

/** Lines of `name: value`, as training scripts and `console.time` print them. */
export function readValues(output: CleanOutput, settings: ScoreSettings): ReaderResult {
  const { metric } = settings;
  const values = output.lines().flatMap(valuesIn);
  const figures = values.filter(({ figure }) => figure);
  const last = values.findLast(({ name }) => name === metric);
  // Times are cases, and a repeated one counts by its median. Of any other figure, such as a loss, the last counts.
  const allTimes = figures.length > 0 && figures.every(({ figure }) => figure?.unit === 's');
  const fits = last ? figures.some(({ name }) => name === metric) : metric === UNSET && allTimes;
  const failure = values
    .map(({ name, text, figure }) => !figure && /^error$/i.test(name) && errorText({ error: text }))
    .find(Boolean);
  if (failure) return reportedFailure(failure, fits);
  if (last && !last.figure) {
    return { fault: `The last value of "${metric}" is not a finite number. Print one there.`, recognised: fits };
  }
  if (!fits)
    return notThisFormat(
      `The output has no line \`${metric}: 12.5\`. Print one, or set primary_metric (--metric) to the score's name.`,
    );
  if (last?.figure && last.figure.unit !== 's') {
    if (settings.cases?.length)
      return invalidScore(`"${metric}" is not a time, and only times are cases. Remove the setting cases.`);
    const others = figures.filter(({ name }) => name !== metric);
    const subScores = new Map(others.map(({ name, figure }) => [name, figure?.value ?? 0]));
    return { score: last.figure.value, unit: last.figure.unit, subScores };
  }
  const counted = values.filter(({ figure, text }) => figure ?? /^(?:nan|-?inf(?:inity)?) ?[nuµm]?s$/i.test(text));
  return scoreSuite(
    'The benchmark',
    counted.map(({ name, figure }, run) => ({ name, figure, run })),
    settings,
  );
}

/** A line may hold several, as in `step 950 | loss: 3.1, lr: 0.01`. */
function valuesIn(line: string): NamedValue[] {
  // Maven ends every build with its duration, which would pass for the score of a benchmark that printed none.
  if (!line.includes(':') || line.startsWith('[INFO] Total time:')) return [];
  return line.split(/ \| |[,;] (?=[\w/ .-]{1,60}: )/).flatMap((part) => {
    const [, name, rest] = NAMED.exec(part.trim()) ?? [];
    return name && rest ? [{ name: name.trim(), text: rest, figure: figureIn(rest) }] : [];
  });
}

function figureIn(text: string): Figure | undefined {
  const clock = CLOCK.exec(text)?.[1];
  if (clock)
    return figureOf(
      clock.split(':').reduce((total, part) => total * 60 + Number(part), 0),
      's',
    );
  const [, amount, unit = ''] = AMOUNT.exec(text) ?? [];
  return figureOf(amount, unit);
}
