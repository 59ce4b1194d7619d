import { distance } from 'fastest-levenshtein';
import { clip } from '../system/text.js';
import { EditRefusal, type HeadingName } from './edit-plan.js';
import type { Section } from './sections.js';

const SHOWN = 5;

/** The one section that a name stands for. Throws `EditRefusal` when there is none, or more than one. */
export function findSection(sections: readonly Section[], name: HeadingName): Section {
  const path = typeof name === 'string' ? [name] : name;
  const found = matching(sections, path);
  const [only] = found;
  if (only && found.length === 1) return only;
  const shown = clip(path.join(' > '), 200);
  if (!only) throw new EditRefusal(`There is no heading "${shown}". ${nearest(sections, path.at(-1) ?? '')}`);
  const lines = found.slice(0, 20).map((section) => section.line);
  throw new EditRefusal(
    `The heading "${shown}" is ambiguous: it is on lines ${lines.join(', ')}${found.length > 20 ? ' and more' : ''}. Give its level ("## Usage") or its path (["Setup", "Linux"]), or use replace_text.`,
  );
}

/** A path may skip levels, but one that skips none is the better match. */
function matching(sections: readonly Section[], path: string[]): Section[] {
  const tests = path.map(headingTest);
  const direct: Section[] = [];
  const loose: Section[] = [];
  const chain: Section[] = [];
  for (const section of sections) {
    while ((chain.at(-1)?.level ?? 0) >= section.level) chain.pop();
    chain.push(section);
    if (!tests.at(-1)?.(section)) continue;
    let met = 0;
    for (const ancestor of chain.slice(0, -1)) if (met < tests.length - 1 && tests[met]?.(ancestor)) met++;
    if (met < tests.length - 1) continue;
    const skipsNone = chain.slice(-tests.length).every((ancestor, index) => tests[index]?.(ancestor));
    (skipsNone ? direct : loose).push(section);
  }
  return direct.length > 0 ? direct : loose;
}

function headingTest(name: string): (section: Section) => boolean {
  const whole = name.trim().normalize('NFC');
  const [, marks = '', rest = ''] = /^(#{1,6})[ \t]+(.*)$/s.exec(whole) ?? [];
  const title = rest.replace(/[ \t]#+$/, '').trimEnd();
  return (section) => {
    const actual = section.title.normalize('NFC');
    return actual === whole || (section.level === marks.length && actual === title);
  };
}

function nearest(sections: readonly Section[], name: string): string {
  if (sections.length === 0) return 'The file has no headings outside code, lists and quotes.';
  const fold = (title: string): string => title.slice(0, 64).toLowerCase();
  const wanted = fold(name.replace(/^\s*#+\s+/, ''));
  const difference = (title: string): number =>
    distance(wanted, title) / Math.max(wanted.length, title.length, 1) - (title.includes(wanted) ? 1 : 0);
  const near = sections
    .map((section) => ({ section, far: difference(fold(section.title)) }))
    .sort((a, b) => a.far - b.far)
    .slice(0, SHOWN)
    .map(({ section }) => `"${headingLabel(section)}" (line ${section.line})`);
  return `The nearest: ${near.join(', ')}. Letter case counts.`;
}

export function headingLabel(section: Section): string {
  return `${'#'.repeat(section.level)} ${clip(section.title, 120)}`;
}
