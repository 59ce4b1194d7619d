import { type CleanOutput, parseNumber } from './reader.js';
import { objectsWith, type Timing, toSeconds } from './timings.js';

interface GoResult extends Pick<Timing, 'name' | 'seconds' | 'extras'> {
  pkg: string;
}

/** The time per operation of each benchmark, from `go test -bench`, with or without `-json`. */
export function goTimings(output: CleanOutput): Timing[] {
  const results = parse(unwrapEvents(output) ?? output.lines());
  // Go adds the number of CPUs to each name. It differs between machines, so it is dropped unless -cpu varied it.
  const suffixes = new Set(results.map(({ name }) => /-\d+$/.exec(name)?.[0] ?? ''));
  const [suffix = ''] = suffixes.size === 1 ? suffixes : [];
  const packages = new Map(results.map(({ name, pkg }) => [name, pkg]));
  const clashes = new Set(results.filter(({ name, pkg }) => packages.get(name) !== pkg).map(({ name }) => name));
  return results.map(({ name, pkg, ...figures }) => {
    const short = name.slice(0, name.length - suffix.length);
    const aliases = [name, short, short.slice('Benchmark'.length)];
    return { name: clashes.has(name) ? `${pkg}.${short}` : short, aliases, ...figures };
  });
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

function parse(lines: string[]): GoResult[] {
  const results: GoResult[] = [];
  let pkg = '';
  let name: string | undefined;
  for (const line of lines) {
    pkg = /^pkg: (\S{1,200})/.exec(line)?.[1] ?? pkg;
    // A benchmark's own output comes between its name and its figures, so the figures may be on a later line.
    const named = /^Benchmark(?!\p{Ll})\S{0,500}(?!\S)/u.exec(line)?.[0];
    name = named ?? name;
    if (name === undefined || !line.includes('ns/op')) continue;
    const words = line.trim().split(/\s+/);
    const unit = words.indexOf('ns/op');
    if (!/^\d+$/.test(words[unit - 2] ?? '')) continue;
    const extras = extraFigures(words.slice(unit + 1, 64));
    results.push({ pkg, name, seconds: toSeconds(words[unit - 1], 'ns'), extras });
    name = undefined;
  }
  return results;
}

function extraFigures(words: string[]): [string, number][] {
  return words.flatMap((unit, index) => {
    const value = index % 2 === 1 ? parseNumber(words[index - 1] ?? '') : undefined;
    return value === undefined ? [] : [[unit, value]];
  });
}
