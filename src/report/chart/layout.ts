import { scaleLinear, scaleLog } from 'd3-scale';
import { formatScore } from '../../measure/score.js';
import { clip } from '../../system/text.js';
import type { ChartData, ChartPoint } from './data.js';
import { MARKS, type Mark } from './marks.js';

/** How many families get their own colour. All the others share one more. */
const COLOURS = 7;
/** The mean width of a character at the chart's font size. */
const CHARACTER_WIDTH = 7;
const ROW_HEIGHT = 22;

export interface LegendKey {
  /** The CSS class that draws it. */
  kind: string;
  /** Set if it explains a mark, and not a line or a colour. */
  mark?: Mark;
  text: string;
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  left: number;
  right: number;
  top: number;
  bottom: number;
  x(round: number): number;
  /** Clamped to the plot. */
  y(score: number): number;
  inRange(score: number): boolean;
  /** The rows under the plot, for attempts with no score that counts. */
  rows: { name: string; y: number }[];
  heightOf(point: ChartPoint): number;
  axisY: number;
  xTicks: number[];
  yTicks: { value: number; text: string }[];
  logarithmic: boolean;
  radius: number;
  colourOf(point: ChartPoint): number;
  legend: LegendKey[];
}

export function layOut(data: ChartData, width: number, plotHeight: number, titleHeight: number): Layout {
  const [low, high] = scoreRange(data);
  const logarithmic = low > 0 && high / low > 20;
  const [top, right] = [titleHeight + 30, width - 16];
  const bottom = top + plotHeight;
  const pad = (high - low) * 0.08 || Math.abs(high) * 0.05 || 1;
  const y = (
    logarithmic ? scaleLog([low / 1.2, high * 1.2], [bottom, top]) : scaleLinear([low - pad, high + pad], [bottom, top])
  ).clamp(true);
  const isRound = (value: number): boolean =>
    !logarithmic || (high / low > 1000 ? /^1e/ : /^[125]e/).test(value.toExponential(0));
  const yTicks = y
    .ticks(5)
    .filter(isRound)
    .map((value) => ({ value, text: formatScore(value, data.scoreUnit === 's' ? 's' : undefined, 10) }));
  const rows = ['refused', 'no score']
    .filter((name) => data.points.some((point) => rowOf(point) === name))
    .map((name, index) => ({ name, y: bottom + 16 + ROW_HEIGHT * (index + 0.5) }));
  const left = 16 + CHARACTER_WIDTH * Math.max(rows.length > 0 ? 8 : 2, ...yTicks.map(({ text }) => text.length + 1));
  const [first, last] = [data.best[0]?.round ?? 0, Math.floor(data.best.at(-1)?.round ?? 0)];
  const x = scaleLinear([first, Math.max(last, first + 1) + 0.65], [left, right]);
  const axisY = bottom + (rows.length > 0 ? 16 + ROW_HEIGHT * rows.length : 0);
  const [from = low, to = high] = y.domain();
  const inRange = (score: number): boolean => score >= from && score <= to;
  const families = rankFamilies(data.points);
  const legend = placeLegend(legendOf(data, families, inRange), axisY + 62, width);
  return {
    ...{ width, left, right, top, bottom, x, y, axisY, yTicks, logarithmic, legend, rows, inRange },
    height: (legend.at(-1)?.y ?? axisY) + 16,
    heightOf: (point) => rows.find(({ name }) => name === rowOf(point))?.y ?? y(point.score ?? 0),
    xTicks: x.ticks(width / 100).filter(Number.isInteger),
    radius: data.points.length > width ? 1.8 : data.points.length > width / 5 ? 3 : 4.5,
    colourOf: ({ family }) => (families.includes(family) ? families.indexOf(family) : COLOURS),
  };
}

function rowOf({ score, outcome }: ChartPoint): string | undefined {
  if (score !== null) return undefined;
  return outcome === 'refused' ? 'refused' : 'no score';
}

/**
 * Covers the best scores that still stand, and the scores near them. One very bad attempt, a cheat that was reverted or
 * a far target must not flatten the rest.
 */
function scoreRange({ best, points, target }: ChartData): [number, number] {
  const extent = (values: readonly number[]): [number, number] => [
    values.reduce((a, b) => Math.min(a, b)),
    values.reduce((a, b) => Math.max(a, b)),
  ];
  const core = best
    .filter(({ undone }) => !undone)
    .flatMap(({ score, sd }) => [score > 0 ? Math.max(score - 2 * sd, score / 2) : score - 2 * sd, score + 2 * sd]);
  const [low, high] = extent(core);
  const reach = Math.max(high - low, 0.1 * Math.abs(high)) || Number.POSITIVE_INFINITY;
  const near = (times: number) => (score: number | null) =>
    score !== null && score >= low - times * reach && score <= high + times * reach ? [score] : [];
  return extent([...core, ...points.map(({ score }) => score).flatMap(near(1)), ...near(4)(target)]);
}

/** The commonest families, in the order in which they first appear, so that colours seldom change between rounds. */
function rankFamilies(points: readonly ChartPoint[]): string[] {
  const counts = new Map<string, number>();
  for (const { family } of points) counts.set(family, (counts.get(family) ?? 0) + 1);
  const commonest = new Map([...counts].sort((a, b) => b[1] - a[1]).slice(0, COLOURS));
  return [...counts.keys()].filter((family) => commonest.has(family));
}

type Key = Omit<LegendKey, 'x' | 'y'>;

/** Three groups: the marks, the lines and the colours. Each has only what the chart shows. */
function legendOf(
  { points, best, target, scoreUnit }: ChartData,
  families: readonly string[],
  inRange: Layout['inRange'],
): Key[][] {
  const keyIf = (shown: boolean, kind: string, text: string): Key[] => (shown ? [{ kind, text }] : []);
  const marks = Object.entries(MARKS)
    .filter(([name]) => points.some(({ outcome }) => outcome === name))
    .map(([, mark]) => ({ kind: 'key', mark, text: mark.text }));
  const isOff = points.some(({ score }) => score !== null && !inRange(score));
  return [
    [...marks, ...keyIf(isOff, 'beyond', 'off the chart')],
    [
      { kind: 'best', text: 'best so far' },
      ...keyIf(
        best.some(({ undone }) => undone),
        'undone',
        'before a revert',
      ),
      { kind: 'baseline', text: `baseline ${formatScore(best[0]?.score ?? 0, scoreUnit, 4)}` },
      ...keyIf(target !== null, 'target', `target ${formatScore(target ?? 0, scoreUnit, 4)}`),
      ...keyIf(
        best.some(({ sd }) => sd > 0),
        'band',
        'noise, ±2 sd',
      ),
      ...keyIf(
        points.some(({ parent }) => parent),
        'parent',
        'follow-up',
      ),
    ],
    [
      ...families.map((family, index) => ({ kind: `c${index}`, text: clip(family, 22) })),
      ...keyIf(
        points.some(({ family }) => !families.includes(family)),
        `c${COLOURS}`,
        'the rest',
      ),
    ],
  ];
}

/** A group starts a new line, unless all of it fits on the present one. */
function placeLegend(groups: readonly Key[][], top: number, width: number): LegendKey[] {
  const spanOf = ({ text }: Key): number => 38 + CHARACTER_WIDTH * text.length;
  let [x, y] = [16, top];
  const makeRoom = (span: number): void => {
    if (x > 16 && x + span > width + 12) [x, y] = [16, y + ROW_HEIGHT];
  };
  return groups.flatMap((keys) => {
    makeRoom(keys.reduce((sum, key) => sum + spanOf(key), 0));
    return keys.map((key) => {
      makeRoom(spanOf(key));
      x += spanOf(key);
      return { ...key, x: x - spanOf(key), y };
    });
  });
}
