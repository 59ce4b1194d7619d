import { availableParallelism } from 'node:os';
import { type CleanOutput, objectsWith } from '../reader.js';
import { type Case, type Report, withoutParameters } from '../suite/case.js';
import { figureOf, parseNumber } from '../units.js';

interface GoResult extends Pick<Case, 'name' | 'figure' | 'extras'> {
  pkg: string;
}

const FAILED = /--- FAIL: |^FAIL(?:$|\t| +\S+ +(?:[\d.]+s$|\[))|^panic: /;

/** The time per operation of each benchmark, from `go test -bench`, with or without `-json`. */
export function goReport(output: CleanOutput): Report {
  const lines = unwrapEvents(output) ?? output.lines();
  const results = parse(lines);
  // Go adds the number of CPUs to each name. It differs between machines, so it is dropped unless -cpu varied it.
  const suffixes = new Set(results.map(({ name }) => /-\d+$/.exec(name)?.[0] ?? ''));
  const [suffix = ''] = suffixes.size === 1 ? suffixes : [];
  const cases = results.map(({ name, pkg, ...figures }, run) => {
    const short = name.slice(0, name.length - suffix.length);
    const bare = withoutParameters(short);
    const aliases = [name, bare, short.slice('Benchmark'.length), bare.slice('Benchmark'.length)];
    // On a shared core Go adds no number, but the user may have named the case as Go prints it elsewhere.
    if (short === name) aliases.push(`${name}-${availableParallelism()}`);
    return { name: short, fullName: `${pkg}.${short}`, aliases, run, ...figures };
  });
  const failed = lines.findIndex((line) => FAILED.test(line));
  return { cases, failure: failed < 0 ? undefined : lines.slice(failed, failed + 3).join('\n') };
}

/** `-json` splits the plain output into events, often in the middle of a line. */
function unwrapEvents(output: CleanOutput): string[] | undefined {
  const events = objectsWith(output, 'Output').filter(({ Action }) => Action === 'output');
  if (events.length === 0) return undefined;
  const texts = new Map<unknown, string>();
  for (const { Package, Output } of events) {
    if (typeof Output === 'string') texts.set(Package, (texts.get(Package) ?? '') + Output);
  }
  return [...texts.values()].join('\n').split('\n');
}

const NAME = /^Benchmark(?!\p{Ll})\S{0,500}(?!\S)/u;
/** Go ends a result's name with a tab. A message without a line end may come before it. */
const NAME_AND_TAB = /Benchmark(?!\p{Ll})(?:(?!Benchmark)\S){0,500}(?= *\t)/u;
/** A benchmark may report its own figures in place of the time. */
const WITHOUT_TIME = /^\S+ *\t *\d+\t *[\d.]+ \S/;
/** JMH's rows also give `ns/op`, under a heading that begins with `Benchmark`. */
const JMH_MODE = / (?:avgt|sample|ss) /;

function parse(lines: string[]): GoResult[] {
  const results: GoResult[] = [];
  let pkg = '';
  let name: string | undefined;
  let awaited = false;
  for (const line of lines) {
    pkg = /^pkg: (\S{1,200})/.exec(line)?.[1] ?? pkg;
    // A benchmark's own output comes between its name and its figures, so the figures may be on a later line.
    const first = NAME.exec(line)?.[0];
    const hasTab = line.includes('\t');
    if (first && (hasTab || !awaited)) [name, awaited] = [first, hasTab];
    else if (hasTab && !awaited) name = NAME_AND_TAB.exec(line)?.[0] ?? name;
    const timed = line.includes('ns/op') && !JMH_MODE.test(line);
    if (name === undefined || !(timed || (first && WITHOUT_TIME.test(line)))) continue;
    const words = line.trim().split(/\s+/);
    const unit = timed ? words.indexOf('ns/op') : 3;
    if (!(hasTab ? /\d$/ : /^\d+$/).test(words[unit - 2] ?? '')) continue;
    const extras = extraFigures(words.slice(unit + 1, 64));
    results.push({ pkg, name, figure: figureOf(words[unit - 1], words[unit]), extras });
    [name, awaited] = [undefined, false];
  }
  return results;
}

function extraFigures(words: string[]): [string, number][] {
  return words.flatMap((unit, index) => {
    const value = index % 2 === 1 ? parseNumber(words[index - 1] ?? '') : undefined;
    return value === undefined ? [] : [[unit, value]];
  });
}
