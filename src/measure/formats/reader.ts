import type { JsonScan } from './json-scan.js';

/** What a command printed, cleaned once and shared by the formats that `auto` tries. */
export interface CleanOutput {
  text: string;
  lines(): string[];
  json(): JsonScan;
}

export interface ScoreSettings {
  /** The setting `primary_metric`. */
  metric: string;
  /** The setting `benchmark_pattern`. */
  pattern?: string | null | undefined;
}

/**
 * A score, or why there is none. A fault never quotes the output, which may be a holdout's. `recognised` means that the
 * output is in this format despite the fault, so `auto` must not skip it and choose another format.
 */
export type ReaderResult = { score: number; subScores: Map<string, number> } | { fault: string; recognised: boolean };

export type Reader = (output: CleanOutput, settings: ScoreSettings) => ReaderResult;

export function notThisFormat(fault: string): ReaderResult {
  return { fault, recognised: false };
}

export function invalidScore(fault: string): ReaderResult {
  return { fault, recognised: true };
}

/** A decimal number and nothing else. `Number` alone would also take hex, blanks and the empty string. */
export function parseNumber(text: string): number | undefined {
  if (!/^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i.test(text)) return undefined;
  const value = Number(text);
  return Number.isFinite(value) ? value : undefined;
}

export function isFiniteNumber(value: unknown): value is number {
  return Number.isFinite(value);
}
