import { isRecord } from '../../system/json.js';
import { type JsonScan, scanJson } from './json-scan.js';

/** What a command printed, cleaned once and shared by the formats that `auto` tries. */
export interface CleanOutput {
  text: string;
  /** Trimmed, and without the empty ones. */
  lines(): string[];
  json(): JsonScan;
}

export interface ScoreSettings {
  /** The setting `primary_metric`. */
  metric: string;
  /** The setting `benchmark_pattern`. */
  pattern?: string | null | undefined;
  /** The setting `cases`. */
  cases?: readonly string[] | undefined;
}

/** The default of `primary_metric`, which picks no case. */
export const UNSET = 'primary';

interface Reading {
  score: number;
  subScores: Map<string, number>;
  unit?: string;
  /** The cases whose geometric mean is the score. They are the first of the sub-scores. */
  cases?: string[];
}

/**
 * Why there is no score. A fault never quotes the output, which may be a holdout's. `recognised` means that the output
 * is in this format despite the fault, so `auto` must not skip it and choose another format.
 */
export interface Fault {
  fault: string;
  recognised: boolean;
  /** The words in which the output says that the run failed. */
  evidence?: string;
}

export type ReaderResult = Reading | Fault;

export type Reader = (output: CleanOutput, settings: ScoreSettings) => ReaderResult;

export function notThisFormat(fault: string): Fault {
  return { fault, recognised: false };
}

export function invalidScore(fault: string): Fault {
  return { fault, recognised: true };
}

export function reportedFailure(evidence: string, recognised = true): Fault {
  const fault = 'The output reports a failure, although the command exited with code 0. Fix what failed.';
  return { fault, recognised, evidence };
}

/** The text under an object's key `error`. A number there is a measurement, and not a failure. */
export function errorText({ error }: Record<string, unknown>): string | undefined {
  const text = isRecord(error) ? error.message : error;
  return typeof text === 'string' && !/^(?:none|null|nil|ok|no|false|n\/a|-|±? ?[\d.]{1,30}%?)?$/i.test(text.trim())
    ? `error: ${text}`
    : undefined;
}

export function outputOf(text: string): CleanOutput {
  let lines: string[] | undefined;
  let json: JsonScan | undefined;
  return {
    text,
    lines: () => (lines ??= text.split(/\n+/).map((line) => line.trim())),
    json: () => (json ??= scanJson(text)),
  };
}

/** The JSON objects in the output whose text has this key. */
export function objectsWith(output: CleanOutput, key: string): Record<string, unknown>[] {
  const quoted = `"${key}"`;
  if (!output.text.includes(quoted)) return [];
  const { spans, parse } = output.json();
  return spans.filter(({ start, end }) => output.text.slice(start, end).includes(quoted)).map(parse);
}

/** The last JSON list of objects in which an object has this key. */
export function listWith(output: CleanOutput, key: string): Record<string, unknown>[] {
  const quoted = `"${key}"`;
  if (!output.text.includes(quoted)) return [];
  const { lists, parse } = output.json();
  const has = (item: Record<string, unknown>): boolean => key in item;
  const found = lists.findLast(
    ({ start, end, items }) => output.text.slice(start, end).includes(quoted) && items.map(parse).some(has),
  );
  return found?.items.map(parse) ?? [];
}

/** The objects in a JSON value that should be a list of them. */
export function recordsIn(value: unknown): Record<string, unknown>[] {
  return Array.isArray(value) ? value.filter(isRecord) : [];
}

/** A JSON value that should be an object, or else an empty one. */
export function fieldsOf(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

/** The lines, if the output holds this text. Most output is not a given tool's, and is then never split for it. */
export function linesIfHas(output: CleanOutput, text: string): string[] {
  return output.text.includes(text) ? output.lines() : [];
}
