import { existsSync } from 'node:fs';
import { basename, dirname, join, posix, relative, resolve } from 'node:path';
import type { Markdown } from '../../markdown/blocks.js';
import { joinSplices, lineAt } from '../../markdown/lines.js';
import { isInside, realPath } from '../../system/files.js';
import { quoteForMessage, type RuleFault } from './finding.js';
import { mentionsIn } from './links.js';
import type { SkillFiles } from './skill-files.js';

/** How hosts let a skill name its own folder. */
const OWN_FOLDER = /^(?:\{baseDir\}|\$\{?CLAUDE_SKILL_DIR\}?)\//;

/** Addresses, absolute paths, and placeholders. */
const NOT_A_FILE =
  /^(?:[a-z][a-z0-9+.-]*:|[/#?~@]|www\.|(?:\.\/)?path\/to\/)|[{}<>[\]$*|…`]|\.\.\.|^[\w.-]+\.(?:com|org|net|io|dev)(?:\/|$)/i;

const OWN_FILE = /^(?:\.\/)?((?:scripts|references|assets)\/)[\p{L}\p{N}_./-]+\.\w{1,8}$/u;

const MOST_BROKEN = 1000;

/** Checks the links in the Markdown file `file`. A broken link stops the skill from working only in the main file. */
export function linkFaults(markdown: Markdown, file: string, skill: SkillFiles): RuleFault[] {
  const faults: RuleFault[] = [];
  const links = new Map<string, MentionFault>();
  const spans = new Set<string>();
  let broken = 0;
  for (const { kind, text, offset } of mentionsIn(markdown)) {
    let fault: MentionFault;
    if (kind === 'code') {
      if (file === skill.main && !spans.has(text)) fault = missingFile(text, skill);
      spans.add(text);
    } else if (links.has(text)) fault = links.get(text);
    else {
      fault = brokenLink(text, file, skill);
      links.set(text, fault);
      if (fault && ++broken > MOST_BROKEN) break;
    }
    if (fault) faults.push(atOffset(fault, offset, markdown));
  }
  return withJointRepair(faults, markdown.text);
}

/** What is wrong with a mention, apart from its position. A repair's offsets count from the mention's start. */
type MentionFault = Omit<RuleFault, 'line'> | undefined;

function atOffset({ fix, ...rest }: NonNullable<MentionFault>, offset: number, { starts }: Markdown): RuleFault {
  const line = lineAt(starts, offset);
  if (!fix) return { ...rest, line };
  const { start, end, text } = fix.splice;
  return { ...rest, line, fix: { ...fix, splice: { start: offset + start, end: offset + end, text } } };
}

/** Each repair costs a backup and a new check. With many links or a long file, one repair fixes all the links. */
function withJointRepair(faults: RuleFault[], text: string): RuleFault[] {
  const splices = faults.flatMap(({ fix }) => fix?.splice ?? []);
  if (splices.length < 2 || (splices.length <= 20 && text.length < 200_000)) return faults;
  const title = `Point ${splices.length} links at the files with their names`;
  const fix = { splice: joinSplices(text, splices), category: 'fix_links', title } as const;
  for (const fault of faults) fault.fix &&= fix;
  return faults;
}

function brokenLink(text: string, file: string, skill: SkillFiles): MentionFault {
  const prefix = OWN_FOLDER.exec(text)?.[0] ?? '';
  const [written = ''] = text.slice(prefix.length).split(/[#?]|:\d+$/, 1);
  // A bare word, as in [text](url), is a placeholder for an address.
  if (NOT_A_FILE.test(written) || !/[/\\]|\.\p{L}\w{0,9}$/u.test(written)) return undefined;
  const path = decode(written);
  const base = prefix ? skill.folder : dirname(file);
  // An agent also tries the skill's own folder. If SKILL.md is a symbolic link, paths may start from its real folder.
  const isIn = (from: string): boolean => exists(resolve(from, path), skill) || exists(resolve(from, written), skill);
  if (isIn(base) || isIn(skill.folder)) return undefined;
  const realFolder = dirname(realPath(skill.main));
  if (realFolder !== skill.folder && isIn(realFolder)) return undefined;
  const leaves = !isInside(skill.folder, resolve(base, path));
  const severity = leaves || file !== skill.main ? 'warning' : undefined;
  const target = onlyMatch(path.replaceAll('\\', '/'), leaves, file, skill);
  const message = `The link ${quoteForMessage(text)} leads to no file.`;
  if (!target) return { rule: 'link-broken', severity, message: `${message} Add the file, or correct the link.` };
  const encoded = relative(base, target).replace(/[\s()<>#?%]/g, (mark) =>
    /[()]/.test(mark) ? `%${mark.charCodeAt(0).toString(16)}` : encodeURIComponent(mark),
  );
  const corrected = written.startsWith('./') && !encoded.startsWith('../') ? `./${encoded}` : encoded;
  const splice = { start: prefix.length, end: prefix.length + written.length, text: corrected };
  const title = `Point the link ${quoteForMessage(written)} at ${quoteForMessage(corrected)}`;
  const fix = { splice, category: 'fix_links', title } as const;
  return { rule: 'link-broken', severity, message: `${message} The skill has ${quoteForMessage(corrected)}.`, fix };
}

function decode(written: string): string {
  const unescaped = written.replace(/\\([()_ ])/g, '$1').replaceAll('&amp;', '&');
  try {
    return decodeURIComponent(unescaped);
  } catch {
    return unescaped;
  }
}

/** The letter case must match even if this file system ignores it, since another user's file system may not. */
function exists(path: string, skill: SkillFiles): boolean {
  const sameName = skill.named(basename(path));
  if (sameName.includes(path)) return true;
  if (sameName.some((other) => other !== skill.main && other.toLowerCase() === path.toLowerCase())) return false;
  return existsSync(path);
}

/** The only file in the skill with the link's file name. If the link leaves the skill, its folders must match too. */
function onlyMatch(path: string, leaves: boolean, file: string, skill: SkillFiles): string | undefined {
  const [target, other] = skill.named(posix.basename(path));
  if (!target || other || target === file || target === skill.main || !skill.complete) return undefined;
  const tail = `/${path.replace(/^(?:\.\.?\/)+/, '')}`.toLowerCase();
  return !leaves || target.toLowerCase().endsWith(tail) ? target : undefined;
}

/** `scripts/run.py` may be a file of the user's project, unless the skill has such a folder itself. */
function missingFile(text: string, skill: SkillFiles): MentionFault {
  const path = text.replace(OWN_FOLDER, '');
  const top = OWN_FILE.exec(path)?.[1];
  if (!top || exists(join(skill.folder, path), skill) || !existsSync(join(skill.folder, top))) return undefined;
  return {
    rule: 'file-missing',
    message: `The text names ${quoteForMessage(path)}, but the skill's ${top} folder has no such file. Add it, unless it is only an example.`,
  };
}
