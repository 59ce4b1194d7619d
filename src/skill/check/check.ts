import { basename, dirname, join, relative, resolve } from 'node:path';
import { type Markdown, parseAsModelReads } from '../../markdown/blocks.js';
import { parseFrontmatter } from '../../markdown/frontmatter.js';
import { LIMITS, LimitError, withCommas } from '../../markdown/limits.js';
import { lineAt, lineStarts, withEnding } from '../../markdown/lines.js';
import { asPawlError } from '../../system/errors.js';
import { realPath } from '../../system/files.js';
import { pluralize } from '../../system/text.js';
import { readSkillFile, UnusableFile } from '../find.js';
import { bodyFaults } from './body-rules.js';
import { exampleFaults } from './example-rules.js';
import { fenceFaults } from './fence-rules.js';
import { reachedFiles, unreferencedFiles } from './files/reachable-files.js';
import { isFile, listSkillFiles, MOST_FILES, type SkillFiles } from './files/skill-files.js';
import { kindOfFile } from './files/surroundings.js';
import { type Finding, findingAt, findingsOf, quoteForMessage, type RuleFault, type Source } from './finding.js';
import { frontmatterFaults, startsWithFields } from './frontmatter-rules.js';
import type { Host } from './hosts.js';
import { linkFaults } from './link-rules.js';
import { pathFaults } from './path-rules.js';
import { type Dimension, scoresOf } from './rules.js';
import { invisibleFaults, personalPathFaults, secretFaults } from './text-rules.js';

export type { Finding };

export interface CheckOptions {
  host?: Host | undefined;
  /** Text to check in place of what is on disk, by absolute path. A file that is not on disk counts as being there. */
  overrides?: ReadonlyMap<string, string> | undefined;
}

export interface SkillReport {
  /** The skill's folder, or the instruction file. Absolute. */
  path: string;
  /** The SKILL.md. For an instruction file, the same as `path`. */
  file: string;
  /** A skill's name from its frontmatter, with its line. */
  name?: { text: string; line: number } | undefined;
  scores: Record<Dimension, number>;
  findings: Finding[];
}

/**
 * Checks a skill's folder or one instruction file, without running any of it. What cannot be read gives a finding, not
 * an exception.
 */
export function checkSkill(given: string, { host, overrides }: CheckOptions = {}): SkillReport {
  const isMainFile = basename(given).toLowerCase() === 'skill.md' && isFile(given);
  const path = resolve(isMainFile ? dirname(given) : given);
  let file = join(path, 'SKILL.md');
  try {
    const replaced = new Map([...(overrides ?? [])].map(([name, text]) => [realPath(name), text]));
    const skill = listSkillFiles(path, [...replaced.keys()]);
    file = skill.main;
    // A host's profile says how it loads skills, and nothing about other files.
    const { name, findings } = inspect(skill, replaced, skill.alone ? undefined : host);
    return { path, file, name, scores: scoresOf(findings), findings };
  } catch (error) {
    const findings = [findingAt(file, unreadable(error), host)];
    return { path, file, scores: scoresOf(findings), findings };
  }
}

function inspect(
  skill: SkillFiles,
  replaced: ReadonlyMap<string, string>,
  host: Host | undefined,
): Pick<SkillReport, 'name' | 'findings'> {
  const read = (file: string): string =>
    withEnding((replaced.size > 0 ? replaced.get(realPath(file)) : undefined) ?? readSkillFile(file), '\n');
  const markdown = parseAsModelReads(read(skill.main));
  const source = { ...markdown, path: skill.main };
  const frontmatter = parseFrontmatter(markdown.text);
  const kind = skill.alone ? kindOfFile(skill.main, startsWithFields(markdown.text, true)) : 'skill';
  const others = readOthers(skill, read);
  const reached = reachedFiles(skill, new Map([...others.texts, [skill.main, markdown.text]]));
  const checks = [
    skill.alone ? [] : fileFaults(skill, reached, others.skipped),
    frontmatterFaults(source, frontmatter, kind, host),
    bodyFaults(markdown),
    exampleFaults(markdown),
    ...markdownChecks(markdown, skill.main, skill),
    ...textChecks(source),
  ];
  const findings = sortedFindings(source, checks, host);
  for (const [file, text] of others.texts) findings.push(...checkOther(file, text, skill, reached.has(file), host));
  if (skill.alone || frontmatter.status !== 'ok' || typeof frontmatter.fields.name !== 'string') return { findings };
  const line = lineAt(markdown.starts, frontmatter.keys.get('name') ?? 0);
  return { name: { text: frontmatter.fields.name, line }, findings };
}

function markdownChecks(markdown: Markdown, file: string, skill: SkillFiles): Iterable<RuleFault>[] {
  return [fenceFaults(markdown), linkFaults(markdown, file, skill), ...pathFaults(markdown, file, skill)];
}

function textChecks(source: Source): Iterable<RuleFault>[] {
  return [secretFaults(source), invisibleFaults(source), personalPathFaults(source)];
}

function sortedFindings(source: Source, checks: Iterable<RuleFault>[], host: Host | undefined): Finding[] {
  return checks.flatMap((faults) => findingsOf(source, faults, host)).sort((a, b) => a.line - b.line);
}

/**
 * Checks a file other than the main one. Any text may leak a secret. The Markdown rules apply only to files that an
 * agent reads, and not to templates, whose links are meant for a copy in another place.
 */
function checkOther(file: string, text: string, skill: SkillFiles, reached: boolean, host?: Host): Finding[] {
  const source = { path: file, text, starts: lineStarts(text) };
  const checks = textChecks(source);
  if (reached && /\.md$/i.test(file) && !/^assets\/|template/i.test(relative(skill.folder, file))) {
    try {
      // The limit is proportional to the file's size, since a skill may have thousands of files.
      const markdown = parseAsModelReads(text, { quoteSteps: 2 * text.length });
      checks.push(...markdownChecks(markdown, file, skill));
    } catch (error) {
      checks.push([{ ...unreadable(error), rule: 'file-skipped' }]);
    }
  }
  return sortedFindings(source, checks, host);
}

/** Reads the other files, up to `LIMITS.bytes` of text in all. Images, archives and other binary files are ignored. */
function readOthers(
  skill: SkillFiles,
  read: (file: string) => string,
): { texts: Map<string, string>; skipped: string[] } {
  const texts = new Map<string, string>();
  const skipped: string[] = [];
  let room = LIMITS.bytes;
  for (const file of skill.files) {
    if (/\.(?:png|jpe?g|gif|webp|ico|pdf|zip|t?gz|[ot]tf|woff2?|mp[34]|wav|(?:doc|xls|ppt)x|pyc|wasm)$/i.test(file))
      continue;
    try {
      const text = room > 0 ? read(file) : undefined;
      room -= text?.length ?? 0;
      if (text === undefined) skipped.push(file);
      else if (text !== '') texts.set(file, text);
    } catch (error) {
      if (unreadable(error).rule !== 'encoding' || /\.(?:md|txt)$/i.test(file)) skipped.push(file);
    }
  }
  return { texts, skipped };
}

function* fileFaults(skill: SkillFiles, reached: ReadonlySet<string>, skipped: string[]): Generator<RuleFault> {
  const list = (paths: string[]): string => {
    const shown = paths.slice(0, 5).map((path) => quoteForMessage(path));
    return shown.join(', ') + (paths.length > 5 ? ', …' : '');
  };
  const name = basename(skill.main);
  if (name !== 'SKILL.md') {
    const message = `The file is named ${name}. Where letter case counts, hosts find only SKILL.md: rename it.`;
    yield { rule: 'file-name-case', line: 1, message };
  }
  if (!skill.complete) {
    const message = `Only the first ${withCommas(MOST_FILES)} files of the skill were checked.`;
    yield { rule: 'file-skipped', line: 1, message };
  }
  if (skipped.length > 0) {
    const paths = list(skipped.map((file) => relative(skill.folder, file)));
    const message = `Not checked, being unreadable, not UTF-8, or past the first 5 MB of bundled text: ${paths}.`;
    yield { rule: 'file-skipped', line: 1, message };
  }
  const unreferenced = unreferencedFiles(skill, reached);
  if (unreferenced.length > 0) {
    const message = `No instruction leads to ${pluralize(unreferenced.length, 'bundled file')}: ${list(unreferenced)}. Mention what an agent should use.`;
    yield { rule: 'file-unreferenced', line: 1, message };
  }
}

/** Turns an error from reading a file into a fault. Any other error is a bug, and is rethrown. */
function unreadable(error: unknown): RuleFault {
  if (error instanceof LimitError) return { rule: 'limit-exceeded', line: error.line, message: error.message };
  if (error instanceof UnusableFile) {
    const rule = ({ size: 'limit-exceeded', encoding: 'encoding', type: 'file-unreadable' } as const)[error.kind];
    return { rule, line: error.line, message: `The file ${error.fault}` };
  }
  const known = asPawlError(error);
  if (!known) throw error;
  return { rule: 'file-unreadable', line: 1, message: known.message.replaceAll('\n', '. ') };
}
