import { existsSync } from 'node:fs';
import { basename, dirname, join, posix, relative, resolve } from 'node:path';
import type { Markdown } from '../../markdown/blocks.js';
import { joinSplices, lineAt } from '../../markdown/lines.js';
import { isInside, realPath } from '../../system/files.js';
import { cite, type RuleFault } from './finding.js';
import { mentionsIn } from './links.js';
import type { SkillFiles } from './skill-files.js';

/** How hosts let a skill name its own folder. */
const OWN_FOLDER = /^(?:\{baseDir\}|\$\{?CLAUDE_SKILL_DIR\}?)\//;

/** Addresses, absolute paths, and placeholders. */
const NOT_A_FILE =
  /^(?:[a-z][a-z0-9+.-]*:|[/#?~@]|www\.|(?:\.\/)?path\/to\/)|[{}<>[\]$*|…`]|\.\.\.|^[\w.-]+\.(?:com|org|net|io|dev)(?:\/|$)/i;

const BUNDLED_FILE = /^(?:\.\/)?((?:scripts|references|assets)\/)[\p{L}\p{N}_./-]+\.\w{1,8}$/u;

const MOST_BROKEN = 1000;

/** Checks the links of the Markdown file at `file`. Only in the main file does a broken one stop the skill from working. */
export function linkFaults(markdown: Markdown, file: string, bundle: SkillFiles): RuleFault[] {
  const faults: RuleFault[] = [];
  const links = new Map<string, Verdict>();
  const spans = new Set<string>();
  let broken = 0;
  for (const { kind, text, offset } of mentionsIn(markdown)) {
    let verdict: Verdict;
    if (kind === 'code') {
      if (file === bundle.main && !spans.has(text)) verdict = missingFile(text, bundle);
      spans.add(text);
    } else if (links.has(text)) verdict = links.get(text);
    else {
      verdict = brokenLink(text, file, bundle);
      links.set(text, verdict);
      if (verdict && ++broken > MOST_BROKEN) break;
    }
    if (verdict) faults.push(placed(verdict, offset, markdown));
  }
  return withJointRepair(faults, markdown.text);
}

/** What is wrong with a mention, wherever it stands. A repair's offsets count from the mention's start. */
type Verdict = Omit<RuleFault, 'line'> | undefined;

function placed({ fix, ...rest }: NonNullable<Verdict>, offset: number, { starts }: Markdown): RuleFault {
  const line = lineAt(starts, offset);
  if (!fix) return { ...rest, line };
  const { start, end, text } = fix.splice;
  return { ...rest, line, fix: { ...fix, splice: { start: offset + start, end: offset + end, text } } };
}

/** Each repair costs a backup and a fresh check. Where that would add up, one repair mends all the links. */
function withJointRepair(faults: RuleFault[], text: string): RuleFault[] {
  const splices = faults.flatMap(({ fix }) => fix?.splice ?? []);
  if (splices.length < 2 || (splices.length <= 20 && text.length < 200_000)) return faults;
  const title = `Point ${splices.length} links at the files with their names`;
  const fix = { splice: joinSplices(text, splices), category: 'fix_links', title } as const;
  for (const fault of faults) fault.fix &&= fix;
  return faults;
}

function brokenLink(text: string, file: string, bundle: SkillFiles): Verdict {
  const prefix = OWN_FOLDER.exec(text)?.[0] ?? '';
  const [written = ''] = text.slice(prefix.length).split(/[#?]|:\d+$/, 1);
  // A bare word, as in [text](url), stands for an address that is yet to be filled in.
  if (NOT_A_FILE.test(written) || !/[/\\]|\.\p{L}\w{0,9}$/u.test(written)) return undefined;
  const path = decode(written);
  const base = prefix ? bundle.folder : dirname(file);
  // An agent also tries the skill's own folder, and a linked SKILL.md may have been written for where it really is.
  const isIn = (from: string): boolean => exists(resolve(from, path), bundle) || exists(resolve(from, written), bundle);
  if (isIn(base) || isIn(bundle.folder)) return undefined;
  const realFolder = dirname(realPath(bundle.main));
  if (realFolder !== bundle.folder && isIn(realFolder)) return undefined;
  const leaves = !isInside(bundle.folder, resolve(base, path));
  const severity = leaves || file !== bundle.main ? 'warning' : undefined;
  const target = onlyMatch(path.replaceAll('\\', '/'), leaves, file, bundle);
  if (!target)
    return {
      rule: 'link-broken',
      severity,
      message: `The link ${cite(text)} leads to no file. Add the file, or correct the link.`,
    };
  const way = relative(base, target).replace(/[\s()<>#?%]/g, (mark) =>
    /[()]/.test(mark) ? `%${mark.charCodeAt(0).toString(16)}` : encodeURIComponent(mark),
  );
  const fresh = written.startsWith('./') && !way.startsWith('../') ? `./${way}` : way;
  const splice = { start: prefix.length, end: prefix.length + written.length, text: fresh };
  const fix = { splice, category: 'fix_links', title: `Point the link ${cite(written)} at ${cite(fresh)}` } as const;
  return {
    rule: 'link-broken',
    severity,
    message: `The link ${cite(text)} leads to no file. The skill has ${cite(fresh)}.`,
    fix,
  };
}

function decode(written: string): string {
  const unescaped = written.replace(/\\([()_ ])/g, '$1').replaceAll('&amp;', '&');
  try {
    return decodeURIComponent(unescaped);
  } catch {
    return unescaped;
  }
}

/** The letter case must match even where the file system ignores it, since the next user's may not. */
function exists(path: string, bundle: SkillFiles): boolean {
  const namesakes = bundle.named(basename(path));
  if (namesakes.includes(path)) return true;
  if (namesakes.some((other) => other !== bundle.main && other.toLowerCase() === path.toLowerCase())) return false;
  return existsSync(path);
}

/** The only file in the skill with the link's name. A link into another skill did not mean this one's namesake. */
function onlyMatch(path: string, leaves: boolean, file: string, bundle: SkillFiles): string | undefined {
  const [target, other] = bundle.named(posix.basename(path));
  if (!target || other || target === file || target === bundle.main || !bundle.complete) return undefined;
  const tail = `/${path.replace(/^(?:\.\.?\/)+/, '')}`.toLowerCase();
  return !leaves || target.toLowerCase().endsWith(tail) ? target : undefined;
}

/** `scripts/run.py` may be a file of the user's project, unless the skill has such a folder itself. */
function missingFile(text: string, bundle: SkillFiles): Verdict {
  const path = text.replace(OWN_FOLDER, '');
  const top = BUNDLED_FILE.exec(path)?.[1];
  if (!top || exists(join(bundle.folder, path), bundle) || !existsSync(join(bundle.folder, top))) return undefined;
  return {
    rule: 'file-missing',
    message: `The text names ${cite(path)}, but the skill's ${top} folder has no such file. Add it, unless it is only an example.`,
  };
}
