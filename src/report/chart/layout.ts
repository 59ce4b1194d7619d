import { scaleLinear, scaleLog } from 'd3-scale';
import { formatScore } from '../../measure/score.js';
import { clip } from '../../system/text.js';
import type { ChartData, ChartPoint } from './data.js';

/** How many families get their own colour. All the others share one more. */
const COLOURS = 7;
/** The mean width of a character at the chart's font size. */
const CHARACTER_WIDTH = 7;

export interface LegendKey {
  /** The CSS class that draws it. */
  kind: string;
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
  /** The row under the plot for attempts that have no score. */
  unscoredY: number;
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
  const unscored = data.points.some(({ score }) => score === null);
  const left = 16 + CHARACTER_WIDTH * Math.max(unscored ? 8 : 2, ...yTicks.map(({ text }) => text.length + 1));
  const [first, last] = [data.best[0]?.round ?? 0, data.best.at(-1)?.round ?? 0];
  const x = scaleLinear([first, Math.max(last, first + 1) + 0.5], [left, right]);
  const axisY = bottom + (unscored ? 26 : 0);
  const families = rankFamilies(data.points);
  const legend = placeLegend(legendOf(data, families), axisY + 62, width);
  const [from = low, to = high] = y.domain();
  return {
    ...{ width, left, right, top, bottom, x, y, axisY, yTicks, logarithmic, legend },
    height: (legend.at(-1)?.y ?? axisY) + 16,
    inRange: (score) => score >= from && score <= to,
    unscoredY: bottom + 14,
    xTicks: x.ticks(width / 100).filter(Number.isInteger),
    radius: data.points.length > width ? 1.8 : data.points.length > width / 5 ? 3 : 4.5,
    colourOf: ({ family }) => (families.includes(family) ? families.indexOf(family) : COLOURS),
  };
}

/** Covers the best scores and the scores near them. One very bad attempt or a far target must not flatten the rest. */
function scoreRange({ best, points, target }: ChartData): [number, number] {
  const extent = (values: readonly number[]): [number, number] => [
    values.reduce((a, b) => Math.min(a, b)),
    values.reduce((a, b) => Math.max(a, b)),
  ];
  const core = best.flatMap(({ score, sd }) => [
    score > 0 ? Math.max(score - 2 * sd, score / 2) : score - 2 * sd,
    score + 2 * sd,
  ]);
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

function legendOf(
  { points, best, target, scoreUnit }: ChartData,
  families: readonly string[],
): Omit<LegendKey, 'x' | 'y'>[] {
  return [
    ...families.map((family, index) => ({ kind: `c${index}`, text: clip(family, 22) })),
    ...(points.some(({ family }) => !families.includes(family)) ? [{ kind: `c${COLOURS}`, text: 'the rest' }] : []),
    { kind: 'ring', text: 'kept' },
    ...(points.some(({ parent }) => parent) ? [{ kind: 'parent', text: 'from its parent' }] : []),
    { kind: 'best', text: 'best so far' },
    { kind: 'baseline', text: `baseline ${formatScore(best[0]?.score ?? 0, scoreUnit, 4)}` },
    ...(target === null ? [] : [{ kind: 'target', text: `target ${formatScore(target, scoreUnit, 4)}` }]),
    ...(best.some(({ sd }) => sd > 0) ? [{ kind: 'band', text: 'noise, ±2 sd' }] : []),
  ];
}

function placeLegend(keys: readonly Omit<LegendKey, 'x' | 'y'>[], top: number, width: number): LegendKey[] {
  let [x, y] = [16, top];
  return keys.map((key) => {
    const span = 38 + CHARACTER_WIDTH * key.text.length;
    if (x + span > width + 12) [x, y] = [16, y + 22];
    x += span;
    return { ...key, x: x - span, y };
  });
}
