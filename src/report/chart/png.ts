import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { initWasm, Resvg } from '@resvg/resvg-wasm';
import { packagePath } from '../../system/folders.js';
import { markup, trusted } from '../markup.js';
import type { ChartData } from './data.js';
import { drawChart } from './svg.js';

const WIDTH = 960;

let loaded: Promise<{ font: Buffer; css: string }> | undefined;

/** The renderer and its font come from packages, so no browser or system font is needed. */
async function load(): Promise<{ font: Buffer; css: string }> {
  const { resolve } = createRequire(import.meta.url);
  await initWasm(readFileSync(resolve('@resvg/resvg-wasm/index_bg.wasm')));
  const source = readFileSync(packagePath('assets/chart.css'), 'utf8');
  const values = new Map([...source.matchAll(/(--[\w-]+): (#\w+)/g)].map(([, name, value]) => [name, value]));
  const css = source
    .slice(source.indexOf('.chart '))
    .replace(/var\((--[\w-]+)\)/g, (_, name: string) => values.get(name) ?? '');
  return { font: readFileSync(resolve('dejavu-fonts-ttf/ttf/DejaVuSans.ttf')), css };
}

export async function chartPng(data: ChartData, title: { main: string; sub: string }): Promise<Buffer> {
  loaded ??= load();
  const { font, css } = await loaded;
  const { body, height } = drawChart(data, { width: WIDTH, plotHeight: 320, title });
  const svg = markup`<svg xmlns="http://www.w3.org/2000/svg" class="chart" width="${WIDTH}" height="${height}"><style>${trusted(css)}</style>${body}</svg>`;
  const renderer = new Resvg(svg.text, {
    background: '#ffffff',
    font: { fontBuffers: [font], defaultFontFamily: 'DejaVu Sans' },
  });
  // WebAssembly's memory is not garbage-collected, and one `pawl run` may draw a thousand charts.
  try {
    const image = renderer.render();
    const png = Buffer.from(image.asPng());
    image.free();
    return png;
  } finally {
    renderer.free();
  }
}

/** Whether the picture's font has these letters. It covers Latin, Greek and Cyrillic, and not CJK. */
export function canDraw(text: string): boolean {
  return /^[\p{Script=Latin}\p{Script=Greek}\p{Script=Cyrillic}\u0020-\u036f\u2010-\u2027\u2190-\u22ff]*$/u.test(text);
}
