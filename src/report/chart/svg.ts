import { type Markup, markup } from '../markup.js';
import type { ChartData, ChartPoint } from './data.js';
import { type Layout, type LegendKey, layOut } from './layout.js';
import { arrow, circle, MARKS, roundTenth } from './marks.js';

interface Size {
  width: number;
  plotHeight: number;
  /** For a picture that is not part of a page. */
  title?: { main: string; sub: string };
}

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

function placeOf(point: ChartPoint, layout: Layout): [number, number] {
  return [roundTenth(layout.x(point.round + point.offset)), roundTenth(layout.heightOf(point))];
}

function axes(data: ChartData, layout: Layout): Markup {
  const { left, right, top, axisY, x, y } = layout;
  return markup`<text x="16" y="${top - 14}">${data.label}${layout.logarithmic && ' (log scale)'}</text>
${layout.yTicks.map(({ value, text }) => markup`<path class="grid" d="M${left} ${roundTenth(y(value))}H${right}"/><text x="${left - 8}" y="${roundTenth(y(value) + 4)}" text-anchor="end">${text}</text>`)}
${layout.rows.map((row) => markup`<path class="row" d="M${left} ${row.y - 10}H${right}v20H${left}z"/><text x="${left - 8}" y="${row.y + 4}" text-anchor="end">${row.name}</text>`)}
<path class="axis" d="M${left} ${axisY}H${right}${layout.xTicks.map((tick) => `M${roundTenth(x(tick))} ${axisY}v4`)}"/>
${layout.xTicks.map((tick) => markup`<text x="${roundTenth(x(tick))}" y="${axisY + 18}" text-anchor="middle">${tick}</text>`)}
<text x="${(left + right) / 2}" y="${axisY + 36}" text-anchor="middle">${data.unit}</text>`;
}

/** The noise band, the baseline, the target, and the steps of the best so far. Steps that were undone lie apart. */
function levels({ best, baseline, target }: ChartData, { left, right, x, y, inRange }: Layout): Markup {
  const standing = best.filter(({ undone }) => !undone);
  const steps = (spread: number): [number, number][] => {
    const heights = standing.map(({ round, score, sd }): [number, number] => [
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
  const undone = best.flatMap((step, index) => {
    const before = best[index - 1];
    if (!before || !(step.undone || before.undone)) return [];
    const across = roundTenth(x(step.round));
    return `${before.undone ? `H${across}` : `M${across} ${roundTenth(y(before.score))}`}V${roundTenth(y(step.score))}`;
  });
  return markup`${best.some(({ sd }) => sd > 0) && markup`<path class="band" d="${forward(2)}${back}Z"/>`}
<path class="baseline" d="M${left} ${roundTenth(y(baseline))}H${right}"/>
${target !== null && inRange(target) && markup`<path class="target" d="M${left} ${roundTenth(y(target))}H${right}"/>`}
${undone.length > 0 && markup`<path class="undone" d="${undone}"/>`}
<path class="best" d="${forward(0)}"/>`;
}

/** A line from each follow-up to its parent. */
function parents({ points }: ChartData, layout: Layout): Markup | false {
  const places = new Map(points.map((point) => [point.id, placeOf(point, layout).join(' ')]));
  const lines = points.flatMap(({ id, parent }) => (parent ? `M${places.get(parent)}L${places.get(id)}` : []));
  return lines.length > 0 && markup`<path class="parent" d="${lines}"/>`;
}

/** One path for each colour and outcome, and no mark twice in one place, so that thousands of attempts draw quickly. */
function marks({ points }: ChartData, layout: Layout): Markup {
  const paths = new Map<string, Map<string, string>>();
  const add = (kind: string, [x, y]: [number, number], shape: string): void => {
    const place = `${Math.round(x / layout.radius)} ${Math.round(y / layout.radius)}`;
    paths.set(kind, (paths.get(kind) ?? new Map<string, string>()).set(place, `M${x} ${y}${shape}`));
  };
  const r = layout.radius;
  const isKept = ({ outcome }: ChartPoint): number => Number(outcome === 'merged');
  for (const point of points.toSorted((a, b) => isKept(a) - isKept(b))) {
    const place = placeOf(point, layout);
    add(`c${layout.colourOf(point)} mark ${point.outcome}`, place, MARKS[point.outcome].shape(r));
    if (isKept(point)) add('ring', place, circle(r * 1.7));
    if (point.score !== null && !layout.inRange(point.score)) {
      const way = place[1] > layout.top ? 1 : -1;
      add('beyond', [place[0], roundTenth(place[1] + 2.2 * way * r)], arrow(r, way));
    }
  }
  return markup`${[...paths].map(([kind, shapes]) => markup`<path class="${kind}" stroke-width="${roundTenth(r / 2.6)}" d="${[...shapes.values()]}"/>`)}`;
}

function legendKey({ kind, mark, text, x, y }: LegendKey): Markup {
  const path = (name: string, shape: string): Markup =>
    markup`<path class="${name}" stroke-width="1.5" d="M${x + 9} ${y - 4}${shape}"/>`;
  const isArea = /^c\d|band/.test(kind);
  const symbol =
    mark === MARKS.merged
      ? [path('key mark merged', mark.shape(4)), path('ring', circle(7))]
      : mark
        ? path('key mark', mark.shape(4.5))
        : path(kind, kind === 'beyond' ? arrow(4.5, -1) : isArea ? 'm-9 -4h18v8h-18z' : 'm-9 0h18');
  return markup`${symbol}<text x="${x + 23}" y="${y}">${text}</text>`;
}
