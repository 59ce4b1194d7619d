import { basename, relative } from 'node:path';
import type { Bundle } from './bundle.js';

/** Files that are there for people, tests or tools, and that no instruction needs to name. */
const NOT_FOR_AGENTS =
  /(?:^|\/)(?:\.|(?:readme|licen[cs]e|notice|changelog|contributing|task_suite|__init__|test_|requirements)[^/]*$|(?:package(?:-lock)?|_meta|tsconfig)\.json$|pyproject\.toml$|(?:tests?|evals?|agents|fixtures|expected_outputs)\/)|\.(?:lock|pyc)$|[._]test\.\w+$/i;

/** A name that is not one ASCII word takes a search of its own. Past this many characters, it gets the benefit of the doubt. */
const MOST_SEARCHED = 100_000_000;

/** The bundled files that the main file names, or that a file which it leads to names. `texts` holds those that were read. */
export function reachedFiles(bundle: Bundle, texts: ReadonlyMap<string, string>): Set<string> {
  const byWord = new Map<string, string[]>();
  const withOddNames = new Set<string>();
  for (const file of bundle.files) {
    const name = basename(file).normalize('NFC').toLowerCase();
    if (/[^\w.-]/.test(name)) withOddNames.add(file);
    // Code imports a module without its extension, and naming a folder leads to all that is in it.
    const stem = /\.(?:py|[cm]?[jt]s|rb)$/.test(name) ? [name.replace(/\.\w+$/, '')] : [];
    const folders = relative(bundle.folder, file).toLowerCase().split('/').slice(0, -1);
    for (const word of [name, ...stem, ...folders.map((folder) => `${folder}/`)]) {
      byWord
        .set(word, byWord.get(word) ?? [])
        .get(word)
        ?.push(file);
    }
  }
  const reached = new Set([bundle.main]);
  let searched = 0;
  for (const current of reached) {
    if (reached.size > bundle.files.length) break;
    const text = (texts.get(current) ?? '').normalize('NFC').toLowerCase();
    for (const [token] of text.matchAll(/[\w.-]{1,255}(?:\/(?!\.?[\w-]))?/g)) {
      const word = token.replace(/^\.+|\.$/g, '');
      for (const file of byWord.get(word) ?? []) reached.add(file);
      byWord.delete(word);
    }
    for (const file of withOddNames) {
      searched += text.length + 200;
      if (searched > MOST_SEARCHED || names(text, basename(file))) reached.add(file);
      if (reached.has(file)) withOddNames.delete(file);
    }
  }
  return reached;
}

function names(text: string, name: string): boolean {
  const plain = name.normalize('NFC');
  return text.includes(plain.toLowerCase()) || text.includes(encodeURI(plain).toLowerCase());
}

/** The files that nothing leads an agent to, from the skill's folder. */
export function strayFiles(bundle: Bundle, reached: ReadonlySet<string>): string[] {
  // One script is often shipped for several platforms, as init.ps1 and init.py.
  const stem = (file: string): string => file.replace(/\.(?:py|sh|ps1|bat|cmd|[cm]?[jt]s)$/, '');
  const stems = new Set([...reached].map(stem));
  return bundle.files
    .filter((file) => !stems.has(stem(file)))
    .map((file) => relative(bundle.folder, file))
    .filter((path) => !NOT_FOR_AGENTS.test(path));
}
