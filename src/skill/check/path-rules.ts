import { basename, join, relative } from 'node:path';
import type { Markdown } from '../../markdown/blocks.js';
import { joinSplices, lineAt } from '../../markdown/lines.js';
import { isProjectInstructions } from '../find.js';
import { existsIn, respelt, startingFolders } from './files/locate.js';
import type { SkillFiles } from './files/skill-files.js';
import { quoteForMessage, type RuleFault } from './finding.js';
import { type NamedPath, pathsIn } from './mentions.js';
import { isExample, isPlaceholder, isRead, isRun, mayBeAbsent } from './path-use.js';

/** Files that any project has. A bundled `agents.md` is not what a text means by AGENTS.md. */
const WELL_KNOWN =
  /^(?:\.\/)?(?:readme|skill|agents|claude|gemini|changelog|contributing|license|security|memory|todo)\.\w+$/i;

const MOST_PATHS = 5000;
/** For a file that is not there, the words around only this many mentions are read. */
const MOST_MENTIONS = 10;

/** Every mention of one path in a file. */
type Mentions = [NamedPath, ...NamedPath[]];

/** Checks the files that `file` names in prose or code. Gives a list for each rule, since each list is cut at a limit. */
export function pathFaults(markdown: Markdown, file: string, skill: SkillFiles): RuleFault[][] {
  const miscased: { mentions: Mentions; correct: string }[] = [];
  const absent: Mentions[] = [];
  for (const mentions of mentionsByPath(markdown)) {
    const [{ variable, path }] = mentions;
    const folders = startingFolders(variable, file, skill);
    const [first] = folders;
    const isBare = !variable && !path.includes('/');
    if (!first || (isBare && skill.alone) || (!variable && !skill.alone && WELL_KNOWN.test(path))) continue;
    const correct = respelt(first, path, skill) ?? (variable ? undefined : respelt(skill.folder, path, skill));
    const mustExist = variable !== '' || (!isBare && file === skill.main);
    if ((!correct && !mustExist) || existsIn(folders, path, skill)) continue;
    if (correct) miscased.push({ mentions, correct });
    else absent.push([mentions[0], ...mentions.slice(1, MOST_MENTIONS)]);
  }
  const missing = missingFaults(absent, skill, markdown);
  const ofRule = (id: RuleFault['rule']): RuleFault[] => missing.filter(({ rule }) => rule === id);
  return [caseFaults(miscased, markdown), ofRule('script-missing'), ofRule('file-missing')];
}

function mentionsByPath(markdown: Markdown): Iterable<Mentions> {
  const byPath = new Map<string, Mentions>();
  for (const mention of pathsIn(markdown)) {
    const { variable, path, place } = mention;
    // A bare name in a program is more likely a variable's field, and Node.js in a sentence is a product.
    if (!variable && !path.includes('/') && (place === 'code' || (place === 'prose' && path.endsWith('.js')))) continue;
    const earlier = byPath.get(variable + path);
    if (earlier) earlier.push(mention);
    else if (byPath.size < MOST_PATHS) byPath.set(variable + path, [mention]);
  }
  return byPath.values();
}

/** One finding for each path, and one repair for them all, so that no file is left with both spellings. */
function caseFaults(miscased: { mentions: Mentions; correct: string }[], { text, starts }: Markdown): RuleFault[] {
  // The text may mean two files, such as a PLAN.md that is to be written from the bundled plan.md.
  const certain = miscased.filter(({ mentions, correct }) =>
    correct.includes('/') || !text.includes(correct) ? !mentions.some(mayBeAbsent) : mentions.every(isRead),
  );
  const splices = certain
    .flatMap(({ mentions, correct }) =>
      mentions.map(({ offset, path }) => ({ start: offset, end: offset + path.length, text: correct })),
    )
    .sort((a, b) => a.start - b.start);
  const title = `Correct the letter case of ${quoteForMessage(certain.map(({ correct }) => correct).join(', '))}`;
  const fix = splices[0] && ({ splice: joinSplices(text, splices), category: 'fix_links', title } as const);
  return miscased.map((one) => {
    const [{ path, offset }] = one.mentions;
    const message = `The text names ${quoteForMessage(path)}, but the file is ${quoteForMessage(one.correct)}. Where letter case counts, an agent will not find it.`;
    return { rule: 'path-case', line: lineAt(starts, offset), message, fix: certain.includes(one) ? fix : undefined };
  });
}

/** A path may be one of the user's project, so it is reported only if something shows that it is the skill's own. */
function missingFaults(absent: Mentions[], skill: SkillFiles, { starts }: Markdown): RuleFault[] {
  const ownFolders = new Set(skill.files.map((file) => topFolder(relative(skill.folder, file))));
  // A skill about writing skills names many files in references/ as examples, and says so of only some.
  const hasExamples = absent.flat().some((mention) => topFolder(mention.path) === 'references' && isExample(mention));
  if (!skill.alone && !hasExamples) ownFolders.add('references');
  // A subagent, a command or a prompt may be used in any project, and run that project's scripts.
  const hasScripts = !skill.alone || isProjectInstructions(skill.main);
  return absent.flatMap((mentions) => {
    const [{ variable, path }] = mentions;
    if (isPlaceholder(path) || mentions.some((one) => mayBeAbsent(one) || isOfNeighbour(one, skill))) return [];
    const named = quoteForMessage(variable + path);
    const run = mentions.find(isRun);
    if (run && (variable || (hasScripts && topFolder(path) === 'scripts'))) {
      const message = `The text runs ${named}, which does not exist. ${whereItIs(path, skill) ?? 'Add the script, or correct the path.'}`;
      return { rule: 'script-missing', line: lineAt(starts, run.offset), message };
    }
    const isOwn = ({ place }: NamedPath): boolean =>
      variable !== '' || ((place === 'prose' || place === 'span') && ownFolders.has(topFolder(path) ?? ''));
    const mention = mentions.find(isOwn);
    if (!mention || mentions.some(isExample)) return [];
    const message = `The text names ${named}, which does not exist. ${whereItIs(path, skill) ?? 'Add it, unless it is only an example.'}`;
    return { rule: 'file-missing', line: lineAt(starts, mention.offset), message };
  });
}

function topFolder(path: string): string | undefined {
  return /^(?:\.\/)?([^/]+)\//.exec(path)?.[1];
}

/** Whether the words before the path name a skill beside this one, which has the file. */
function isOfNeighbour({ before, path }: NamedPath, skill: SkillFiles): boolean {
  const neighbours = (before.match(/[\w-]{3,}/g) ?? []).map((word) => join(skill.realFolder, '..', word));
  return existsIn(neighbours, path, skill);
}

function whereItIs(path: string, skill: SkillFiles): string | undefined {
  const [only, other] = skill.named(basename(path));
  if (only && !other) return `There is ${quoteForMessage(relative(skill.folder, only))}.`;
  if (skill.pluginRoot && existsIn([skill.pluginRoot], path, skill))
    return "It is in the plugin's folder, not the skill's.";
  return undefined;
}
