// The chart's marks. Each outcome has a shape of its own, since colour stands for the family.
import type { ChartPoint } from './data.js';

export interface Mark {
  /** What the legend says. */
  text: string;
  /** A path around the present point. */
  shape(radius: number): string;
}

export const roundTenth = (value: number): number => Math.round(value * 10) / 10;

/** In the legend's order. */
export const MARKS: Record<ChartPoint['outcome'], Mark> = {
  merged: { text: 'kept', shape: circle },
  reverted: { text: 'reverted', shape: (r) => `${circle(1.4 * r)}${scaled('m0.4 1l2 -2', r)}` },
  lost: { text: 'not kept', shape: circle },
  unproven: { text: 'no proven gain', shape: circle },
  worse: { text: 'worse', shape: (r) => scaled('m-0.9 -0.9h1.8v1.8h-1.8z', r) },
  displaced: { text: 'displaced', shape: (r) => scaled('m0 -1.3l1.3 1.3l-1.3 1.3l-1.3 -1.3z', r) },
  refused: { text: 'refused by a check', shape: (r) => scaled('m-1 -1l2 2m0 -2l-2 2', r) },
  failed: { text: 'failed', shape: (r) => scaled('m0 -1.1l1.1 2h-2.2z', r) },
  unchanged: { text: 'no change', shape: (r) => scaled('m-1.1 0h2.2', r) },
};

export function circle(radius: number): string {
  const r = roundTenth(radius);
  return `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0z`;
}

/** An arrowhead that points down if `way` is 1, and up if it is -1. */
export function arrow(radius: number, way: number): string {
  return scaled(`m-1 ${-0.4 * way}l1 ${0.8 * way}l1 ${-0.8 * way}`, radius);
}

/** A path of straight lines that was written for a radius of 1. */
function scaled(path: string, radius: number): string {
  return path.replace(/-?[\d.]+/g, (length) => String(roundTenth(Number(length) * radius)));
}
