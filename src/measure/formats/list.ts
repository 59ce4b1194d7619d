import {
  type CleanOutput,
  errorText,
  listWith,
  notThisFormat,
  type ReaderResult,
  reportedFailure,
  type ScoreSettings,
} from './reader.js';
import { scoreSuite } from './suite/suite.js';
import { figureOf } from './units.js';

/** The last JSON list of objects with a `name`, a `value` and perhaps a `unit`. */
export function readList(output: CleanOutput, settings: ScoreSettings): ReaderResult {
  const items = listWith(output, 'value');
  const cases = items.flatMap(({ name, value, unit }) =>
    typeof name === 'string' ? [{ name, figure: figureOf(value, unit ?? '') }] : [],
  );
  if (cases.length === 0 || cases.length < items.length) {
    return notThisFormat(
      'The output holds no JSON list of named values. Print one such as [{"name": "load", "value": 40, "unit": "ms"}].',
    );
  }
  const failure = items.map(errorText).find(Boolean);
  return failure ? reportedFailure(failure) : scoreSuite('The benchmark', cases, settings);
}
