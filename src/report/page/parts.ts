// The pieces that the repo report and the skill history share.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { maskSecrets } from '../../system/environment.js';
import { packagePath } from '../../system/folders.js';
import type { ChartData } from '../chart/data.js';
import { drawChart } from '../chart/svg.js';
import type { Row } from '../format.js';
import { type Markup, markup, trusted } from '../markup.js';

/**
 * One self-contained page. Its content security policy runs only pawl's own script, and loads nothing.
 * With `version`, the page updates itself from the server.
 */
export function page(title: string, content: Markup, version?: string): string {
  const asset = (name: string): string => readFileSync(packagePath('assets', name), 'utf8').replaceAll('\r\n', '\n');
  const [style, script] = [asset('chart.css') + asset('page.css'), asset('page.js')];
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const policy = `default-src 'none'; style-src ${hash(style)}; script-src ${hash(script)}; img-src data:; base-uri 'none'${version ? "; connect-src 'self'" : ''}`;
  return maskSecrets(
    markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><link rel="icon" href="data:,">
<title>${title}</title><style>${trusted(style)}</style></head>
<body><main data-version="${version}">${content}</main><script type="module">${trusted(script)}</script></body></html>
`.text,
  );
}

type Tone = 'good' | 'bad' | 'muted' | '';
type Content = string | Markup;

export function tile(label: string, value: string, tone: Tone, ...notes: (Content | false | null)[]): Markup {
  return markup`<div class="tile"><h2>${label}</h2><strong class="${tone}">${value}</strong>${notes.map((note) => note && markup`<p>${note}</p>`)}</div>`;
}

/** The chart twice, wide and narrow, since text that shrinks with the picture cannot be read on a phone. */
export function chartFigure(data: ChartData, name: string): Markup {
  const variant = (kind: string, width: number, plotHeight: number): Markup => {
    const { body, height, places } = drawChart(data, { width, plotHeight });
    return markup`<svg id="${name}-${kind}" class="chart ${kind}" viewBox="0 0 ${width} ${height}" tabindex="0" role="application" aria-label="Chart: ${data.label}" data-places="${JSON.stringify(places)}">${body}<circle class="cursor" r="10" transform="translate(-99 -99)"/></svg>`;
  };
  return markup`<figure>${variant('wide', 960, 300)}${variant('narrow', 370, 240)}<div class="tip" role="status"></div>
<figcaption>Point at a mark, or use the arrow keys. A click or Enter opens it.</figcaption></figure>`;
}

/** `prose` is the index of the column that may wrap. */
export function table(head: readonly string[], rows: readonly (readonly Content[])[], prose?: number): Markup {
  const cell = (content: Content, index: number): Markup =>
    index === prose
      ? markup`<td class="prose">${content}</td>`
      : markup`<td data-label="${head[index]}">${content}</td>`;
  return markup`<div class="scroll" tabindex="0"><table class="${prose !== undefined && 'stacks'}"><thead><tr>${head.map((name) => markup`<th scope="col">${name}</th>`)}</tr></thead>
<tbody>${rows.map((row) => markup`<tr>${row.map(cell)}</tr>`)}</tbody></table></div>`;
}

export function filters(): Markup {
  return markup`<div class="filters"><input id="search" type="search" placeholder="Search" aria-label="Search"><label><input id="kept-only" type="checkbox"> Kept only</label></div>`;
}

interface PageItem {
  id: string;
  /** Shown in the chart's tooltip, such as the round and the entrant. */
  place: string;
  verdict: string;
  /** `good` is for one that was kept. */
  tone: Tone;
  figure: string;
  title: string;
  /** Why it was not kept. */
  why?: string | undefined;
  facts: readonly Row[];
  /** Shown between the facts and the diff. */
  more?: Markup | undefined;
  diff: string | null;
}

export function pageItem({ id, place, verdict, tone, figure, title, why, facts, more, diff }: PageItem): Markup {
  return markup`<details id="${id}" class="${tone === 'good' && 'kept'}" data-place="${place}"><summary><span class="${tone}">${verdict}</span><span>${figure}</span><span class="what">${title}</span>${why && markup`<span class="why">${why}</span>`}</summary>
<div><dl>${facts.map(([label, value]) => value && markup`<dt>${label}</dt><dd>${value}</dd>`)}</dl>${more}${diff && markup`<pre tabindex="0"><code>${diff.split('\n').map(diffLine)}</code></pre>`}</div></details>`;
}

function diffLine(line: string): Markup {
  if (/^\+(?!\+\+ )/.test(line)) return markup`<ins>${line}</ins>\n`;
  return /^-(?!-- )/.test(line) ? markup`<del>${line}</del>\n` : markup`${line}\n`;
}
