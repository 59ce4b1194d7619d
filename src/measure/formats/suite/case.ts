import type { Figure } from '../units.js';

/** One result that a benchmarking tool reported. */
export interface Case {
  name: string;
  /** Takes the place of the name when another case has the same one. */
  fullName?: string | undefined;
  /** Other names by which `primary_metric` and `cases` may pick it. */
  aliases?: string[];
  /** Results of one name are repeats if they come from different runs of the tool, and else different cases. */
  run?: number;
  /** Undefined if it cannot be read. Then there is no score: a mean of the rest could look like a gain. */
  figure: Figure | undefined;
  /** Further figures by their unit, such as `allocs/op`. */
  extras?: [unit: string, value: number][];
}

export interface Report {
  cases: Case[];
  /** The words in which the tool says that a case or the run failed. */
  failure?: string | undefined;
}

/** The name and aliases of a case with parameters, from its names without them. The first of those is shown. */
export function namesOf(bare: readonly string[], parameters: string): Pick<Case, 'name' | 'aliases'> {
  const full = bare.map((name) => (parameters ? `${name}(${parameters})` : name));
  return { name: full[0] ?? '', aliases: [...full, ...bare] };
}

/** `sort/small` without its parameters, which begin at `opener`. */
export function withoutParameters(name: string, opener = '/'): string {
  return name.split(opener, 1)[0] || name;
}

export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
