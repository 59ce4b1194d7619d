// Turns the cases that a tool reported into a score.
import {
  type CleanOutput,
  type Fault,
  invalidScore,
  notThisFormat,
  type Reader,
  type ReaderResult,
  reportedFailure,
  type ScoreSettings,
  UNSET,
} from '../reader.js';
import { asRate, asTime, type Figure, figureOf } from '../units.js';
import type { Case, Report } from './case.js';
import { distinctCases } from './distinct.js';
import { matchesGlob } from './glob.js';

/** Every sample is stored with all of its cases. */
const MOST_CASES = 10_000;

const REMEDY = "Set primary_metric (--metric) to one case's full name";
const NARROW = `${REMEDY}, or limit the suite with the setting cases.`;

/** A reader for a tool that reports several cases. `example` is a command that prints them. */
export function suiteReader(tool: string, example: string, find: (output: CleanOutput) => Report): Reader {
  return (output, settings) => {
    const { cases, failure } = find(output);
    if (failure !== undefined) return reportedFailure(failure, cases.length > 0);
    if (cases.length > 0) return scoreSuite(tool, cases, settings);
    return notThisFormat(`The output has no result from ${tool}. Run it as in \`${example}\`.`);
  };
}

/** `tool` begins the messages. */
export function scoreSuite(tool: string, reported: Case[], { metric, cases: globs = [] }: ScoreSettings): ReaderResult {
  const all = distinctCases(reported);
  const isIn = (glob: string, found: Case): boolean => allNames(found).some((name) => matchesGlob(glob, name));
  const idle = globs.find((glob) => !all.some((found) => isIn(glob, found)));
  if (idle !== undefined)
    return invalidScore(`${tool} reported no case that matches "${idle}". Correct the setting cases.`);
  const cases = globs.length === 0 ? all : all.filter((found) => globs.some((glob) => isIn(glob, found)));

  const picked = pick(cases, metric);
  if (picked.length === 0 && metric === UNSET) return meanOfCases(tool, cases);
  if (picked.length !== 1) {
    const found = picked.length === 0 ? 'no case' : 'several cases';
    const among = globs.length > 0 ? ' among those that the setting cases allows' : '';
    return invalidScore(
      `${tool} reported ${found} named "${metric}"${among}. ${REMEDY}, or to "${UNSET}" for the mean of all.`,
    );
  }
  const [figure] = picked;
  return figure ? { score: figure.value, unit: figure.unit, subScores: subScoresOf(cases) } : unreadable(tool);
}

function allNames({ name, fullName, aliases = [] }: Case): string[] {
  return fullName === undefined ? [name, ...aliases] : [name, fullName, ...aliases];
}

/** The figures that a metric names: by a case's own name, else by another of its names, else as `NAME UNIT`. */
function pick(cases: readonly Case[], metric: string): (Figure | undefined)[] {
  for (const namesOf of metric === UNSET ? [ownName] : [ownName, allNames]) {
    const named = cases.filter((found) => namesOf(found).includes(metric));
    if (named.length > 0) return named.map(({ figure }) => figure);
    const figures = cases.flatMap((found) => {
      const { figure, extras = [] } = found;
      const isNamed = (unit: string): boolean =>
        metric.endsWith(` ${unit}`) && namesOf(found).includes(metric.slice(0, -unit.length - 1));
      if (figure && isNamed(figure.unit)) return [figure];
      return extras.filter(([unit]) => isNamed(unit)).map(([unit, value]) => figureOf(value, unit));
    });
    if (figures.length > 0) return figures;
  }
  return [];
}

function ownName({ name }: Case): string[] {
  return [name];
}

function meanOfCases(tool: string, cases: readonly Case[]): ReaderResult {
  if (cases.length > MOST_CASES) return invalidScore(`${tool} reported more than ${MOST_CASES} cases. ${NARROW}`);
  const read = cases.flatMap(({ figure }) => figure ?? []);
  if (read.length < cases.length) return unreadable(tool);
  const figures = inOneUnit(read);
  const [first] = figures ?? [];
  if (!figures || !first)
    return invalidScore(`${tool} reported cases in different units, which have no mean. ${NARROW}`);
  if (figures.length > 1 && figures.some(({ value }) => value <= 0)) {
    const what = first.unit === 's' ? 'a time of 0' : 'a figure of 0 or less';
    return invalidScore(`${tool} reported ${what}, which would hide every other case in the mean. ${NARROW}`);
  }
  const logs = figures.reduce((sum, { value }) => sum + Math.log(value), 0);
  return {
    score: figures.length === 1 ? first.value : Math.exp(logs / figures.length),
    unit: first.unit,
    cases: cases.map(({ name }) => name),
    subScores: subScoresOf(cases.map((found, index) => ({ ...found, figure: figures[index] }))),
  };
}

/** Unlike rates of operations become `ops/s`. Beside times, they become the time of one operation. */
function inOneUnit(figures: Figure[]): Figure[] | undefined {
  if (figures.every(({ unit }) => unit === figures[0]?.unit)) return figures;
  return [asRate, asTime]
    .map((convert) => figures.flatMap((figure) => convert(figure) ?? []))
    .find((converted) => converted.length === figures.length);
}

function unreadable(tool: string): Fault {
  return invalidScore(`${tool} reported a case without a time or figure that can be read. Check that every case ran.`);
}

function subScoresOf(cases: readonly Case[]): Map<string, number> {
  const subScores = new Map<string, number>();
  for (const { name, figure } of cases) if (figure) subScores.set(name, figure.value);
  for (const { name, extras = [] } of cases) {
    for (const [unit, value] of extras) if (!subScores.has(`${name} ${unit}`)) subScores.set(`${name} ${unit}`, value);
  }
  return subScores;
}
