import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { hostileOutputs } from '../../../bench/formats/hostile.js';
import { FORMATS, impliedDirection, readScore } from '../../../src/measure/formats/read-score.js';
import { readRegex } from '../../../src/measure/formats/regex.js';
import { readJson } from '../../helpers/files.js';

const read = (format, stdout, how = {}, exitCode = 0) =>
  readScore({ format, metric: 'primary', pattern: null, ...how }, { stdout, exitCode, seconds: 1.5 });

const refusal = (text) => ({ ok: false, failure: 'benchmark_parse_error', message: expect.stringContaining(text) });

describe('the listed cases', () => {
  const cases = readJson(import.meta.dirname, 'fixtures/benchmark-output.json');
  const causes = {
    null: 'is null',
    overflow: 'infinite',
    'metric absent': 'has "primary"',
    'failed run': 'code 1',
    comma: 'comma',
    'not a number': 'finite number',
    nothing: 'printed nothing',
    'two values': 'different values',
  };

  it.each(cases)('$format: $name', ({ name, format, metric, stdout, exit, score }) => {
    const expected =
      score === null ? { ok: false, message: expect.stringContaining(causes[name]) } : { ok: true, score };
    expect(read(format, stdout, { metric }, exit)).toMatchObject(expected);
    if (format === 'pass_fail') return;
    expect(read('auto', stdout, { metric }, exit)).toMatchObject(score === null ? { ok: false } : { score, format });
  });
});

describe('json', () => {
  it.each([
    ['after a prefix', '[info] result: {"primary": 2} ok', 2],
    ['after a stray brace and quote', 'fn main() { "oops\n{"primary": 2}', 2],
    ['after a torn line', '{"step": 1, "note": "cut\n{"primary": 2}', 2],
    ['after a line torn at a colon', '{"step":\n{"primary": 2}\ndone', 2],
    ['beside braces in a string', '{"note": "} {\\"primary\\": 9}", "primary": 2}', 2],
    ['beside NaN', '{"grad": NaN, "low": -Infinity, "word": "NaN", "primary": 2}', 2],
    ['before an object that only nests the key', '{"primary": 2}\n{"old":\n{"primary": 9}\n}', 2],
    ['with a BOM and a progress bar', '\ufeff10%\r100%\r{"primary": -2e3}', -2000],
  ])('finds the object %s', (_, stdout, score) => expect(read('json', stdout)).toMatchObject({ score }));

  it.each(['NaN', '-nan', 'Infinity', '+Inf', 'null', '"3"', 'true', '[3]', '.5', '', '1,5'])(
    'does not fall back on an earlier value when the last is `%s`',
    (value) => expect(read('json', `{"primary": 1}\n{"primary": ${value}}\n`)).toEqual(refusal('"primary"')),
  );

  it('does not fall back when the last report is cut off', () => {
    expect(read('json', '{"primary": 1}\n{"primary": 2')).toEqual(refusal('not in a valid JSON object'));
  });

  it.each([
    ['a.b', '{"a": {"b": 1}, "a.b": 2}', 2],
    ['eval.f1.5', '{"eval": {"f1.5": 2}}', 2],
    ['runs.1.ms', '{"runs": [{"ms": 1}, {"ms": 2}]}', 2],
    ['µs', '{"\\u00b5s": 2}', 2],
    ['runs.length', '{"runs": [1]}', undefined],
  ])('looks up %s', (metric, stdout, score) => expect(read('json', stdout, { metric }).score).toBe(score));

  it('takes finite numbers as sub-scores, those in sub_scores first', () => {
    const stdout = '{"primary": 1, "a": 2, "b": 3, "c": NaN, "d": "4", "sub_scores": {"a": 5, "__proto__": 6}}';
    expect(Object.entries(read('json', stdout).sub_scores)).toEqual([
      ['a', 5],
      ['__proto__', 6],
      ['b', 3],
    ]);
  });

  it('bounds the sub-scores', () => {
    const many = Object.fromEntries(Array.from({ length: 3000 }, (_, index) => [`k${index}`, index]));
    expect(Object.keys(read('json', JSON.stringify({ ...many, primary: 1 })).sub_scores)).toHaveLength(1000);
  });
});

it.each(['0x10', '1_000', '12 ms', '1 2', 'Infinity', '1e999', '-', '.'])('number refuses %s', (line) => {
  expect(read('number', `5\n${line}\n`)).toEqual(refusal('not one finite number'));
});

it('metric allows a repeat of one value, and gives the other lines as sub-scores', () => {
  const stdout = 'METRIC ms=1.0\nsee METRIC ms=7\n  METRIC rss = 40\nMETRIC ms=1\nMETRIC note=fast\n';
  expect(read('metric', stdout, { metric: 'ms' })).toMatchObject({ score: 1, sub_scores: { rss: 40 } });
  expect(read('metric', 'METRIC ms=1\nMETRIC ms=NaN', { metric: 'ms' }).ok).toBe(false);
  expect(read('auto', stdout)).toEqual(refusal('primary_metric'));
});

describe('regex', () => {
  const pattern = '^took (\\S+) ms$';

  it('reads the last match, also under auto', () => {
    for (const format of ['regex', 'auto']) {
      expect(read(format, 'took 3 ms\r\ntook 2.5 ms\r\n7', { pattern })).toMatchObject({ score: 2.5, format: 'regex' });
    }
    expect(read('regex', 'took 3 ms\ntook NaN ms', { pattern })).toEqual(refusal('not a finite number'));
    expect(read('regex', 'done', { pattern })).toEqual(refusal('matches nothing'));
  });

  it.each([
    [null, 'needs the setting'],
    ['took \\d+', 'no group'],
    ['(', 'not a JavaScript'],
  ])('throws for the pattern %s, which is no fault of a candidate', (pattern, message) =>
    expect(() => read('regex', '1', { pattern })).toThrow(message),
  );

  it('gives up on a pattern that would take for ever', () => {
    const result = readRegex({ text: '1'.repeat(80) }, { pattern: '((?:1+)+)x' }, 0.1);
    expect(result.fault).toContain('could not search');
  });
});

it('time gives the seconds of a run that succeeded', () => {
  expect(read('time', '7')).toMatchObject({ score: 1.5 });
  expect(read('time', '7', {}, 2)).toMatchObject({ ok: false, failure: 'logic_error' });
});

it('auto lists the choices when none fits, or several', () => {
  expect(read('auto', 'all good')).toEqual(refusal('pass_fail'));
  expect(read('auto', '{"primary": 1}\n4')).toEqual(refusal('several formats: json, number'));
  expect(read('auto', '{"primary": NaN}\n4')).toEqual(refusal('several formats'));
  expect(read('auto', '{"score": 4}')).toEqual(refusal('Set primary_metric'));
});

it('knows the direction before a run only for time, cpu and pass_fail', () => {
  const implying = (direction) => FORMATS.filter((format) => impliedDirection(format) === direction);
  expect(implying('lower_is_better')).toEqual(['time', 'cpu']);
  expect(implying('higher_is_better')).toEqual(['pass_fail']);
});

describe('properties', () => {
  const seeded = { seed: 3, numRuns: 300 };
  const finite = fc.double({ noNaN: true, noDefaultInfinity: true }).map((value) => value + 0);
  const mixOf = (...words) => fc.array(fc.constantFrom(...words), { maxLength: 40 }).map((parts) => parts.join(''));
  const pieces = ['{', '}', '[', ']', '"', '"a"', '{"a":', ':', ',', '\\', '\n', ' ', '1', '-', 'NaN', 'null', '\x01'];

  it('any object is found whole, however it is laid out and whatever was logged before it', () => {
    const rest = fc.dictionary(fc.string(), fc.jsonValue());
    const property = fc.property(mixOf(...pieces), rest, finite, fc.nat(4), (log, others, score, indent) => {
      const stdout = `${log}\nresults\n${JSON.stringify({ ...others, primary: score }, null, indent)}\nbye\n`;
      expect(read('json', stdout)).toMatchObject({ score });
    });
    fc.assert(property, seeded);
  });

  it('colours, a BOM and line endings change nothing', () => {
    const property = fc.property(finite, fc.constantFrom('\n', '\r\n', '\r'), (score, end) => {
      const shown = `\x1b[1;38;5;2m${score}\x1b(B\x1b[m`;
      const lines = { number: shown, json: `{"primary":${end}${shown}}`, metric: `METRIC primary=${shown}` };
      for (const [format, line] of Object.entries(lines)) {
        expect(read('auto', `\ufeff\x1b]0;title\x07start${end}${line}${end}${end}`)).toMatchObject({ score, format });
      }
    });
    fc.assert(property, seeded);
  });

  it('any output gives a finite score, or a message that does not quote it', () => {
    const words = [...pieces, 'SECRET', '{"primary":', 'METRIC SECRET=', 'BenchmarkSECRET 1 ', ' ns/op', '1e999'];
    const property = fc.property(mixOf(...words), fc.constantFrom(...FORMATS), (stdout, format) => {
      const result = read(format, stdout, { pattern: format === 'regex' ? ':(.+)' : null });
      if (result.ok) expect([result.score, ...Object.values(result.sub_scores)].every(Number.isFinite)).toBe(true);
      else expect(result.message).not.toContain('SECRET');
    });
    fc.assert(property, { ...seeded, numRuns: 2000 });
  });
});

// A quadratic parser would take hours over these.
it.each(hostileOutputs(2 ** 19))('survives %s', (name, stdout) => {
  const scored = ['Go results', 'a wide Go result', 'hyperfine results', 'Google Benchmark rows', 'timed lines'];
  expect(read('auto', stdout).ok).toBe(scored.includes(name));
});
