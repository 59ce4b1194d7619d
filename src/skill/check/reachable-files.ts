import { relative } from 'node:path';
import type { SkillFiles } from './skill-files.js';

/** Files that are there for people, tests or tools, and that no instruction needs to name. */
const NOT_FOR_AGENTS =
  /(?:^|\/)(?:\.|(?:readme|licen[cs]e|notice|changelog|contributing|task_suite|__init__|test_|requirements)[^/]*$|(?:package(?:-lock)?|_meta|tsconfig)\.json$|pyproject\.toml$|(?:tests?|evals?|agents|fixtures|expected_outputs)\/)|\.(?:lock|pyc)$|[._]test\.\w+$/i;

/** Each name is sought in each text. Past this many characters, the files that are left get the benefit of the doubt. */
const MOST_SEARCHED = 200_000_000;

/** The bundled files that the main file names, or that a file which it leads to names. `texts` holds those that were read. */
export function reachedFiles(bundle: SkillFiles, texts: ReadonlyMap<string, string>): Set<string> {
  const waiting = new Map<string, string[]>();
  for (const file of bundle.files) {
    for (const word of wordsFor(file.slice(bundle.folder.length + 1)))
      waiting
        .set(word, waiting.get(word) ?? [])
        .get(word)
        ?.push(file);
  }
  const reached = new Set([bundle.main]);
  let searched = 0;
  for (const current of reached) {
    const text = reached.size > bundle.files.length ? undefined : texts.get(current)?.toLowerCase();
    if (!text) continue;
    for (const [word, files] of waiting) {
      searched += text.length + 200;
      if (searched <= MOST_SEARCHED && !hasWord(text, word)) continue;
      for (const file of files) reached.add(file);
      waiting.delete(word);
    }
  }
  return reached;
}

/** Code imports a module without its extension, and naming a folder leads to all that is in it. */
function wordsFor(path: string): Set<string> {
  const folders = path.normalize('NFC').split('/');
  const name = folders.pop() ?? '';
  const words = [
    name,
    encodeURI(name),
    name.replace(/(?<=.)\.(?:py|[cm]?[jt]s|rb)$/, ''),
    ...folders.map((folder) => `${folder}/`),
  ];
  return new Set(words.map((word) => word.toLowerCase()));
}

/** `test.sh` is not in `latest.sh`, nor is the folder `scripts/` named by `scripts/run.py`. */
function hasWord(text: string, word: string): boolean {
  const goesOn = word.endsWith('/') ? /^\.?[\p{L}\p{N}_-]/u : /^[\w-]/;
  for (let at = text.indexOf(word), tries = 0; at >= 0; at = text.indexOf(word, at + 1)) {
    const end = at + word.length;
    if (++tries > 10_000 || !(/[\w-]/.test(text.charAt(at - 1)) || goesOn.test(text.slice(end, end + 2)))) return true;
  }
  return false;
}

/** The files that nothing leads an agent to, from the skill's folder. */
export function strayFiles(bundle: SkillFiles, reached: ReadonlySet<string>): string[] {
  // One script is often shipped for several platforms, as init.ps1 and init.py.
  const stem = (file: string): string => file.replace(/\.(?:py|sh|ps1|bat|cmd|[cm]?[jt]s)$/, '');
  const stems = new Set([...reached].map(stem));
  return bundle.files
    .filter((file) => !stems.has(stem(file)))
    .map((file) => relative(bundle.folder, file))
    .filter((path) => !NOT_FOR_AGENTS.test(path));
}
