// Gives each case a name of its own, and makes one case of its repeats.
import { type Case, groupBy } from './case.js';

export function distinctCases(reported: readonly Case[]): Case[] {
  return [...groupBy(numbered(qualified(reported)), ({ name }) => name).values()].flatMap(merged);
}

function renamed(found: Case, name: string): Case {
  return { ...found, name, aliases: [found.name, ...(found.aliases ?? [])] };
}

function qualified(cases: readonly Case[]): Case[] {
  const owners = new Map(cases.map(({ name, fullName }) => [name, fullName]));
  const clashes = new Set(cases.filter(({ name, fullName }) => owners.get(name) !== fullName).map(({ name }) => name));
  return cases.map((found) => (clashes.has(found.name) ? renamed(found, found.fullName ?? found.name) : found));
}

/** Cases that still share a name within a run become `name #1` and `name #2`, in the order of the output. */
function numbered(cases: readonly Case[]): Case[] {
  const counts = new Map<string, number>();
  const shared = new Set<string>();
  const places = cases.map(({ name, run = 0 }) => {
    const key = `${run} ${name}`;
    const place = (counts.get(key) ?? 0) + 1;
    counts.set(key, place);
    if (place > 1) shared.add(name);
    return place;
  });
  const taken = new Set(cases.map(({ name }) => name));
  return cases.map((found, index) => {
    if (!shared.has(found.name)) return found;
    let name = `${found.name} #${places[index]}`;
    while (taken.has(name)) name += '+';
    return renamed(found, name);
  });
}

/** A case that is reported several times, as with `go test -count`, counts once, by its median. */
function merged(repeats: Case[]): Case[] {
  const [first] = repeats;
  if (!first || repeats.length === 1) return repeats;
  const unit = first.figure?.unit;
  const values = repeats.flatMap(({ figure }) => (figure && figure.unit === unit ? figure.value : []));
  const figure = unit !== undefined && values.length === repeats.length ? { value: median(values), unit } : undefined;
  const byUnit = groupBy(
    repeats.flatMap(({ extras = [] }) => extras),
    ([name]) => name,
  );
  const extras = [...byUnit].map(([name, all]): [string, number] => [name, median(all.map(([, value]) => value))]);
  return [{ ...first, figure, extras }];
}

function median(values: number[]): number {
  const sorted = values.sort((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] ?? 0) / 2 + (sorted[sorted.length >> 1] ?? 0) / 2;
}
