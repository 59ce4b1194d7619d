import { posix, relative, resolve } from 'node:path';
import type { Markdown } from '../../markdown/blocks.js';
import { joinSplices, lineAt } from '../../markdown/lines.js';
import { isInside } from '../../system/files.js';
import { isProjectInstructions } from '../find.js';
import { existsIn, HOST_VARIABLE, startingFolders } from './files/locate.js';
import type { SkillFiles } from './files/skill-files.js';
import { quoteForMessage, type RuleFault } from './finding.js';
import { linksIn } from './mentions.js';

const LEADING_VARIABLE = new RegExp(`^${HOST_VARIABLE.source}`);

/** Addresses, absolute paths, and placeholders. */
const NOT_A_FILE =
  /^(?:[a-z][a-z0-9+.-]*:|[/#?~@]|www\.|(?:\.\/)?path\/to\/)|[{}<>[\]$*|…`]|\.\.\.|^[\w.-]+\.(?:com|org|net|io|dev)(?:\/|$)/i;

const MOST_BROKEN = 1000;

/** Checks the links in the Markdown file `file`. A broken link stops the skill from working only in the main file. */
export function linkFaults(markdown: Markdown, file: string, skill: SkillFiles): RuleFault[] {
  const faults: RuleFault[] = [];
  const links = new Map<string, LinkFault>();
  let broken = 0;
  for (const { text, offset } of linksIn(markdown, skill.alone && isProjectInstructions(file))) {
    if (!links.has(text)) {
      links.set(text, brokenLink(text, file, skill));
      if (links.get(text) && ++broken > MOST_BROKEN) break;
    }
    const fault = links.get(text);
    if (fault) faults.push(atOffset(fault, offset, markdown));
  }
  return withJointRepair(faults, markdown.text);
}

/** What is wrong with a link, apart from its position. A repair's offsets count from the link's start. */
type LinkFault = Omit<RuleFault, 'line'> | undefined;

function atOffset({ fix, ...rest }: NonNullable<LinkFault>, offset: number, { starts }: Markdown): RuleFault {
  const line = lineAt(starts, offset);
  if (!fix) return { ...rest, line };
  const { start, end, text } = fix.splice;
  return { ...rest, line, fix: { ...fix, splice: { start: offset + start, end: offset + end, text } } };
}

/** Each repair costs a backup and a new check. With many links or a long file, one repair fixes all the links. */
function withJointRepair(faults: RuleFault[], text: string): RuleFault[] {
  const splices = faults.flatMap(({ fix }) => fix?.splice ?? []).sort((a, b) => a.start - b.start);
  if (splices.length < 2 || (splices.length <= 20 && text.length < 200_000)) return faults;
  const title = `Point ${splices.length} links at the files with their names`;
  const fix = { splice: joinSplices(text, splices), category: 'fix_links', title } as const;
  for (const fault of faults) fault.fix &&= fix;
  return faults;
}

function brokenLink(text: string, file: string, skill: SkillFiles): LinkFault {
  const prefix = LEADING_VARIABLE.exec(text)?.[0] ?? '';
  const [written = ''] = text.slice(prefix.length).split(/[#?]|:\d+$/, 1);
  // A bare word, as in [text](url), is a placeholder for an address.
  if (NOT_A_FILE.test(written) || !/[/\\]|\.\p{L}\w{0,9}$/u.test(written)) return undefined;
  const path = decode(written);
  const folders = startingFolders(prefix, file, skill);
  const [base] = folders;
  // A link starts from its file's folder. An agent also tries the skill's, and for an instruction file the project's.
  const tried = prefix || skill.alone ? folders : [...folders.slice(0, 1), skill.folder, skill.realFolder];
  if (!base || existsIn(tried, path, skill) || existsIn(tried, written, skill)) return undefined;
  const leaves = !isInside(skill.folder, resolve(base, path));
  const severity = leaves || file !== skill.main ? 'warning' : undefined;
  const meant = path.replaceAll('\\', '/');
  const target = skill.spelling(resolve(base, meant)) ?? onlyMatch(meant, leaves, skill);
  const message = `The link ${quoteForMessage(text)} leads to no file.`;
  if (!target || target === file || target === skill.main)
    return { rule: 'link-broken', severity, message: `${message} Add the file, or correct the link.` };
  const encoded = relative(base, target).replace(/[\s()<>#?%]/g, (mark) =>
    /[()]/.test(mark) ? `%${mark.charCodeAt(0).toString(16)}` : encodeURIComponent(mark),
  );
  const start = written.startsWith('./') && !encoded.startsWith('../') ? './' : '';
  const corrected = start + encoded + (written.endsWith('/') ? '/' : '');
  const splice = { start: prefix.length, end: prefix.length + written.length, text: corrected };
  const title = `Point the link ${quoteForMessage(written)} at ${quoteForMessage(corrected)}`;
  const fix = { splice, category: 'fix_links', title } as const;
  return { rule: 'link-broken', severity, message: `${message} There is ${quoteForMessage(corrected)}.`, fix };
}

function decode(written: string): string {
  const unescaped = written.replace(/\\([()_ ])/g, '$1').replaceAll('&amp;', '&');
  try {
    return decodeURIComponent(unescaped);
  } catch {
    return unescaped;
  }
}

/** The only file in the skill with the link's file name. If the link leaves the skill, its folders must match too. */
function onlyMatch(path: string, leaves: boolean, skill: SkillFiles): string | undefined {
  const [target, other] = skill.named(posix.basename(path));
  if (!target || other || !skill.complete) return undefined;
  const tail = `/${path.replace(/^(?:\.\.?\/)+/, '')}`.toLowerCase();
  return !leaves || target.toLowerCase().endsWith(tail) ? target : undefined;
}
