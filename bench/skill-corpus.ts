// Compares the editor with commonmark.js on real skills, and lists check's findings. Changes nothing on disk.
// With SEED, it also draws a sample of the findings, for a reader to mark as true or false.
// Usage: npm run bench -- skill-corpus FOLDER [SEED]
import { isDeepStrictEqual } from 'node:util';
import { createPatch, diffLines } from 'diff';
import { parse } from 'yaml';
import { applyEdit } from '../src/markdown/edit.js';
import { replaceSection } from '../src/markdown/edit-sections.js';
import { parseFrontmatter } from '../src/markdown/frontmatter.js';
import { parseSections, type Section } from '../src/markdown/sections.js';
import { checkSkills } from '../src/skill/check/batch.js';
import { findSkills, readSkillFile, skillFile } from '../src/skill/find.js';
import { deriveSeed, seededRandom, shuffled } from '../src/stats/random.js';
import { type OracleSection, oracle } from './skill-corpus/oracle.js';

const NEW_BODY = 'A new body.';
const SAMPLE_SIZE = 40;
const [corpus, seed] = process.argv.slice(2);
if (!corpus) {
  console.error('Usage: npm run bench -- skill-corpus FOLDER [SEED]\nFOLDER holds skills, at any depth.');
  process.exit(2);
}

const folders = findSkills([corpus]);
const totals = { sections: 0, ambiguous: 0, keys: 0, unparsed: 0 };
const misses: string[] = [];
for (const file of folders.map(skillFile)) {
  const text = readSkillFile(file);
  replaceEachSection(file, text);
  addKey(file, text);
}
console.log(`${folders.length} skills`);
console.log(
  `${totals.sections} sections replaced; ${totals.ambiguous} share their whole path with another, and were taken by position`,
);
console.log(
  `${totals.keys} frontmatter keys added; ${totals.unparsed} refused, because the frontmatter does not parse`,
);
showFindings();
console.log(`${misses.length} disagreements${misses.map((miss) => `\n  ${miss}`).join('')}`);
process.exitCode = misses.length === 0 && totals.sections > 0 ? 0 : 1;

function replaceEachSection(file: string, text: string): void {
  const { lines, sections: theirs } = oracle(text);
  const ours = parseSections(text);
  const lineNumbers = theirs.map(({ first }) => first + 1);
  if (
    !isDeepStrictEqual(
      ours.map(({ line }) => line),
      lineNumbers,
    )
  ) {
    misses.push(`${file}: the headings differ`);
    return;
  }
  for (const [index, section] of ours.entries()) {
    const path = ours.filter(({ start, end }) => start <= section.start && section.start < end).map(label);
    const result = applyEdit(text, { action: 'replace', heading: path, content: NEW_BODY });
    const ambiguous = result.reason?.includes('is ambiguous') === true;
    const actual = ambiguous ? replaceSection({ text, sections: ours }, section, NEW_BODY) : result.text;
    totals.sections++;
    if (ambiguous) totals.ambiguous++;
    if (actual !== expectedText(lines, theirs[index] as OracleSection))
      misses.push(`${file}:${section.line}: ${result.reason ?? 'other text'}`);
  }
}

function label({ level, title }: Section): string {
  return `${'#'.repeat(level)} ${title}`;
}

function expectedText(lines: string[], { body, end }: OracleSection): string {
  const [, head = '', headEnding = ''] = /^(.*?)(\r?\n)?$/s.exec(lines.slice(0, body).join('')) ?? [];
  const old = headEnding + lines.slice(body, end).join('');
  const tail = old.slice(old.replace(/[ \t\r\n]+$/, '').length);
  const ending = headEnding || '\n';
  const gap = (tail === old ? undefined : /^\r?\n[ \t]*\r?\n/.exec(old)?.[0]) ?? ending + ending;
  return head + gap + NEW_BODY + tail + lines.slice(end).join('');
}

function addKey(file: string, text: string): void {
  const result = applyEdit(text, { action: 'update_yaml', fields: { 'added-key': 'yes' } });
  if (parseFrontmatter(text).status === 'invalid' && result.status === 'failure') {
    totals.unparsed++;
    return;
  }
  totals.keys++;
  const fieldsOf = (whole: string): object => parse(/^\ufeff?---\r?\n(.*?)\r?\n---/s.exec(whole)?.[1] ?? '') ?? {};
  const changes = diffLines(text, result.text).filter((part) => part.added || part.removed);
  const onlyAdded = changes.length === 1 && /^(?:---\s+)?added-key: "yes"\s+(?:---\s+)?$/.test(changes[0]?.value ?? '');
  if (!onlyAdded || !isDeepStrictEqual(fieldsOf(result.text), { ...fieldsOf(text), 'added-key': 'yes' })) {
    misses.push(`${file}: adding a key ${result.reason ?? 'changed another line'}`);
  }
}

function showFindings(): void {
  const reports = checkSkills(folders);
  const rows: Record<string, { findings: number; skills: number }> = {};
  for (const { findings } of reports) {
    const names = findings.map(({ rule, severity }) => `${rule} (${severity})`);
    for (const name of new Set(names)) {
      const { findings = 0, skills = 0 } = rows[name] ?? {};
      rows[name] = { findings: findings + names.filter((other) => other === name).length, skills: skills + 1 };
    }
  }
  console.table(Object.fromEntries(Object.entries(rows).sort()));
  console.log(
    `${reports.filter(({ findings }) => findings.some(({ severity }) => severity === 'error')).length} skills have an error`,
  );
  const all = reports.flatMap(({ findings }) => findings);
  const sample = seed === undefined ? [] : shuffled(all, seededRandom(deriveSeed(seed))).slice(0, SAMPLE_SIZE);
  for (const [index, { file, line, rule, message }] of sample.entries())
    console.log(`${index + 1}. ${file}:${line}: ${message} [${rule}]`);
  for (const repair of all.flatMap((finding) => finding.repair ?? [])) {
    const before = readSkillFile(repair.file);
    console.log(`${repair.title}\n${createPatch(repair.file, before, applyEdit(before, repair.edit).text)}`);
  }
}
