import { scenario } from './scenario.js';

/** A tiny library beside the sums. It prints `true` for any spelling of that word, and other words as they are. */
export const PARSER = {
  'parse.sh': 'case $1 in true | True | TRUE) echo true ;; *) echo "$1" ;; esac\n',
  'outputs.sh': 'for word in "w$PAWL_SEED" true TRUE; do sh parse.sh "$word"; done\n',
};

/** The library with one spelling forgotten. The output command tries TRUE, and not True. */
export const forgetting = (word) => PARSER['parse.sh'].replace(` | ${word}`, '');

export const PROBE = 'sh parse.sh True';

export const breaks = (probe = PROBE) => ({ verdict: 'breaks', reason: 'True is no longer a boolean.', probe });

/** A script for entrants. Each lowers its own file by `gain`, and replaces the library if `code` is given. */
export function entrants(...moves) {
  return ({ entrant, add, write }) => {
    const [gain, code] = moves[entrant - 1];
    add(`${'abc'[entrant - 1]}.txt`, -gain);
    if (code) write('parse.sh', code.trim());
  };
}

export function parserScenario({ agents = 1, settings = {}, files = {}, ...options } = {}) {
  return scenario({
    files: { ...PARSER, ...files },
    settings: { workflow: 'lean', number_of_agents: agents, ...settings },
    ...options,
  });
}
