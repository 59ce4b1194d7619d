import { type Markup, markup } from '../markup.js';
import type { ChartData, ChartPoint } from './data.js';
import { type Layout, type LegendKey, layOut } from './layout.js';

interface Size {
  width: number;
  plotHeight: number;
  /** For a picture that is not part of a page. */
  title?: { main: string; sub: string };
}

const roundTenth = (value: number): number => Math.round(value * 10) / 10;

/** The chart, without colours: `assets/chart.css` has those. `places` says where each attempt was drawn. */
export function drawChart(
  data: ChartData,
  { width, plotHeight, title }: Size,
): { body: Markup; height: number; places: [string, number, number][] } {
  const layout = layOut(data, width, plotHeight, title ? 62 : 0);
  const body = markup`${title && markup`<text class="title" x="16" y="28">${title.main}</text><text class="sub" x="16" y="50">${title.sub}</text>`}
${axes(data, layout)}${levels(data, layout)}${parents(data, layout)}${marks(data, layout)}${layout.legend.map(legendKey)}`;
  return { body, height: layout.height, places: data.points.map((point) => [point.id, ...placeOf(point, layout)]) };
}

function placeOf({ round, offset, score }: ChartPoint, layout: Layout): [number, number] {
  return [roundTenth(layout.x(round + offset)), roundTenth(score === null ? layout.unscoredY : layout.y(score))];
}

function axes(data: ChartData, layout: Layout): Markup {
  const { left, right, top, axisY, x, y } = layout;
  return markup`<text x="16" y="${top - 14}">${data.label}${layout.logarithmic && ' (log scale)'}</text>
${layout.yTicks.map(({ value, text }) => markup`<path class="grid" d="M${left} ${roundTenth(y(value))}H${right}"/><text x="${left - 8}" y="${roundTenth(y(value) + 4)}" text-anchor="end">${text}</text>`)}
${axisY > layout.bottom && markup`<text x="${left - 8}" y="${layout.unscoredY + 4}" text-anchor="end">no score</text>`}
<path class="axis" d="M${left} ${axisY}H${right}${layout.xTicks.map((tick) => `M${roundTenth(x(tick))} ${axisY}v4`)}"/>
${layout.xTicks.map((tick) => markup`<text x="${roundTenth(x(tick))}" y="${axisY + 18}" text-anchor="middle">${tick}</text>`)}
<text x="${(left + right) / 2}" y="${axisY + 36}" text-anchor="middle">${data.unit}</text>`;
}

/** The noise band, the baseline, the target, and the steps of the best so far. */
function levels({ best, baseline, target }: ChartData, { left, right, x, y, inRange }: Layout): Markup {
  const steps = (spread: number): [number, number][] => {
    const heights = best.map(({ round, score, sd }): [number, number] => [
      roundTenth(x(round)),
      Math.round(y(score + spread * sd) * 2) / 2,
    ]);
    return heights.filter(([, height], index) => height !== heights[index - 1]?.[1]);
  };
  const forward = (spread: number): string => {
    const moves = steps(spread).map(([across, down], index) => (index ? `H${across}V${down}` : `M${across} ${down}`));
    return `${moves.join('')}H${right}`;
  };
  const back = steps(-2).reduceRight((path, [across, down]) => `${path}V${down}H${across}`, '');
  return markup`${best.some(({ sd }) => sd > 0) && markup`<path class="band" d="${forward(2)}${back}Z"/>`}
<path class="baseline" d="M${left} ${roundTenth(y(baseline))}H${right}"/>
${target !== null && inRange(target) && markup`<path class="target" d="M${left} ${roundTenth(y(target))}H${right}"/>`}
<path class="best" d="${forward(0)}"/>`;
}

/** A line from each follow-up to its parent. */
function parents({ points }: ChartData, layout: Layout): Markup | false {
  const places = new Map(points.map((point) => [point.id, placeOf(point, layout).join(' ')]));
  const lines = points.flatMap(({ id, parent }) => (parent ? `M${places.get(parent)}L${places.get(id)}` : []));
  return lines.length > 0 && markup`<path class="parent" d="${lines}"/>`;
}

/** One path for each colour, and no mark twice in one place, so that thousands of attempts draw quickly. */
function marks({ points }: ChartData, layout: Layout): Markup {
  const paths = new Map<string, Map<string, string>>();
  const add = (kind: string, [x, y]: [number, number], shape: string): void => {
    const place = `${Math.round(x / layout.radius)} ${Math.round(y / layout.radius)}`;
    paths.set(kind, (paths.get(kind) ?? new Map<string, string>()).set(place, `M${x} ${y}${shape}`));
  };
  const r = layout.radius;
  for (const point of [...points].sort((a, b) => Number(a.kept) - Number(b.kept))) {
    const place = placeOf(point, layout);
    // A triangle at the edge stands for a score that is off the chart.
    const beyond = point.score !== null && !layout.inRange(point.score) ? (place[1] > layout.top ? 1 : -1) : 0;
    const shape = beyond ? `m0 ${beyond * r}l${r} ${-2 * beyond * r}h${-2 * r}z` : circle(r);
    add(`c${layout.colourOf(point)}${point.kept ? '' : ' lost'}`, place, shape);
    if (point.kept) add('ring', place, circle(r * 1.7));
  }
  return markup`${[...paths].map(([kind, shapes]) => markup`<path class="${kind}" stroke-width="${r / 3}" d="${[...shapes.values()]}"/>`)}`;
}

function circle(radius: number): string {
  const r = roundTenth(radius);
  return `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
}

function legendKey({ kind, text, x, y }: LegendKey): Markup {
  const shape = /^c\d|ring/.test(kind)
    ? `M${x + 10} ${y - 4}${circle(kind === 'ring' ? 6 : 4.5)}`
    : kind === 'band'
      ? `M${x} ${y - 9}h18v10h-18z`
      : `M${x} ${y - 4}h18`;
  return markup`<path class="${kind}" stroke-width="1.5" d="${shape}"/><text x="${x + 23}" y="${y}">${text}</text>`;
}
