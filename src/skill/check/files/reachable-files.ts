import { join, relative } from 'node:path';
import type { SkillFiles } from './skill-files.js';

/** Files that are there for people, tests or tools, and that no instruction needs to name. */
const NOT_FOR_AGENTS =
  /(?:^|\/)(?:\.|(?:readme|licen[cs]e|notice|changelog|contributing|task_suite|__init__|test_|requirements)[^/]*$|(?:package(?:-lock)?|_meta|tsconfig)\.json$|pyproject\.toml$|(?:tests?|evals?|evaluations|agents|fixtures|expected_outputs)\/)|\.(?:lock|pyc)$|[._]test\.\w+$/i;

/** Each name is searched for in each text. After this many characters, the remaining files count as reached. */
const MOST_SEARCHED = 200_000_000;

/** A host reads this file itself. It names the skill's icons. */
const HOST_FILE = 'agents/openai.yaml';

/** The files that the main file or a host leads to, even through other files. `texts` holds the files that were read. */
export function reachedFiles(skill: SkillFiles, texts: ReadonlyMap<string, string>): Set<string> {
  const waiting = new Map<string, string[]>();
  for (const file of skill.files) {
    for (const word of wordsFor(file.slice(skill.folder.length + 1))) {
      if (!waiting.has(word)) waiting.set(word, []);
      waiting.get(word)?.push(file);
    }
  }
  const reached = new Set([skill.main, ...skill.files.filter((file) => file === join(skill.folder, HOST_FILE))]);
  let searched = 0;
  for (const current of reached) {
    const text = reached.size > skill.files.length ? undefined : texts.get(current)?.toLowerCase();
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

/**
 * The words that refer to a file. Code imports a module without its extension, and a folder stands for its files:
 * `fonts/`, or its name at the end of a quoted path.
 */
function wordsFor(path: string): Set<string> {
  const folders = path.normalize('NFC').split('/');
  const name = folders.pop() ?? '';
  const moduleName = name.replace(/(?<=.)\.(?:py|[cm]?[jt]s|rb)$/, '');
  const forFolders = folders.flatMap((folder) => [`${folder}/`, ...['"', "'", '`'].map((mark) => folder + mark)]);
  const words = [name, encodeURI(name), moduleName, ...forFolders];
  return new Set(words.map((word) => word.toLowerCase()));
}

/** Matches whole words only: `latest.sh` does not name `test.sh`, and `scripts/run.py` does not name `scripts/`. */
function hasWord(text: string, word: string): boolean {
  const goesOn = word.endsWith('/') ? /^\.?[\p{L}\p{N}_-]/u : /^[\w-]/;
  for (let at = text.indexOf(word), tries = 0; at >= 0; at = text.indexOf(word, at + 1)) {
    const end = at + word.length;
    if (++tries > 10_000 || !(/[\w-]/.test(text.charAt(at - 1)) || goesOn.test(text.slice(end, end + 2)))) return true;
  }
  return false;
}

/** The files that no instruction leads an agent to, as paths relative to the skill's folder. */
export function unreferencedFiles(skill: SkillFiles, reached: ReadonlySet<string>): string[] {
  // One script is often shipped for several platforms, as init.ps1 and init.py.
  const stem = (file: string): string => file.replace(/\.(?:py|sh|ps1|bat|cmd|[cm]?[jt]s)$/, '');
  const stems = new Set([...reached].map(stem));
  return skill.files
    .filter((file) => !stems.has(stem(file)))
    .map((file) => relative(skill.folder, file))
    .filter((path) => !NOT_FOR_AGENTS.test(path));
}
