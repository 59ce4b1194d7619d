import { isRecord } from '../system/json.js';
import type { Fields } from './frontmatter.js';
import { trimBlock, withEnding } from './lines.js';

/** `Usage`, `## Usage`, or a path such as `['Setup', 'Linux']`. */
export type HeadingName = string | string[];

/** An edit in its normalised form. */
export type Edit =
  | { action: 'append_markdown_section'; content: string }
  | { action: 'replace_markdown_section'; heading: HeadingName; content: string }
  | { action: 'insert_before_section'; before_heading: HeadingName; content: string }
  | { action: 'update_yaml_frontmatter'; fields: Fields }
  | { action: 'delete_markdown_section'; heading: HeadingName }
  | { action: 'replace_text'; old: string; new: string }
  | { action: 'create_file'; content: string };

/** Why an edit cannot be made. `applyEdit` turns it into a `failure`. */
export class EditRefusal extends Error {}

const SHORT_NAMES = new Map<unknown, Edit['action']>([
  ['append', 'append_markdown_section'],
  ['replace', 'replace_markdown_section'],
  ['insert_before', 'insert_before_section'],
  ['update_yaml', 'update_yaml_frontmatter'],
]);
const ACTIONS = [...SHORT_NAMES.values(), 'delete_markdown_section', 'replace_text', 'create_file'];

/** Reads an edit, or a candidate that holds one, under any of the accepted names. Throws `EditRefusal`. */
export function readEdit(given: unknown): Edit {
  if (!isRecord(given)) throw new EditRefusal(`An edit is an object with an "action", and this is ${kindOf(given)}.`);
  const plan = isRecord(given.execution_plan) ? { ...given, ...given.execution_plan } : given;
  const action = SHORT_NAMES.get(plan.action) ?? plan.action;
  switch (action) {
    case 'append_markdown_section':
      return { action, content: underHeading(plan.section_heading ?? plan.heading, contentOf(plan)) };
    case 'replace_markdown_section':
      return { action, heading: headingOf(plan, 'heading'), content: contentOf(plan) };
    case 'insert_before_section': {
      const content = underHeading(plan.before_heading == null ? undefined : plan.section_heading, contentOf(plan));
      return { action, before_heading: headingOf(plan, 'before_heading'), content };
    }
    case 'update_yaml_frontmatter': {
      const fields = plan.fields ?? plan.frontmatter_updates;
      if (!isRecord(fields)) throw wrongField('fields', fields, 'an object of keys and values');
      return { action, fields };
    }
    case 'delete_markdown_section':
      return { action, heading: headingOf(plan, 'heading') };
    case 'replace_text':
      if (typeof plan.old !== 'string' || plan.old === '') throw wrongField('old', plan.old, 'the text to replace');
      if (typeof plan.new !== 'string') throw wrongField('new', plan.new, 'text, which may be empty');
      return { action, old: plan.old, new: plan.new };
    case 'create_file':
      if (typeof plan.content !== 'string') throw wrongField('content', plan.content, "the new file's text");
      return { action, content: plan.content };
    default: {
      const found = typeof action === 'string' ? `"${action}"` : kindOf(action);
      throw new EditRefusal(`The edit's "action" is ${found}. Use one of: ${ACTIONS.join(', ')}.`);
    }
  }
}

function headingOf(plan: Fields, field: string): HeadingName {
  const heading = plan[field] ?? plan.section_heading ?? plan.heading;
  if (typeof heading === 'string' && heading.trim() !== '') return heading;
  if (isTextList(heading) && heading.length > 0) return heading;
  throw wrongField(field, heading, 'a heading such as "Usage", "## Usage" or ["Setup", "Linux"]');
}

function contentOf(plan: Fields): string {
  const given = plan.content ?? fromLines(plan.content_lines);
  const content = typeof given === 'string' ? trimBlock(withEnding(given, '\n')) : '';
  if (content === '') throw wrongField('content', given, 'Markdown text');
  return content;
}

/** Turns plain lines into list items. Lines that already have Markdown structure are left as they are. */
function fromLines(lines: unknown): string | undefined {
  if (lines == null) return undefined;
  if (!isTextList(lines)) throw wrongField('content_lines', lines, 'a list of strings');
  const structured = lines.some((line) => /^(?:$|(?:[-*+]|\d+[.)]|#{1,6})(?:\s|$)|```|~~~)/.test(line.trimStart()));
  return lines.map((line) => (structured ? line : `- ${line}`)).join('\n');
}

function underHeading(heading: unknown, content: string): string {
  if (heading == null || heading === '') return content;
  if (typeof heading !== 'string') throw wrongField('section_heading', heading, 'the new heading, as text');
  const bare = (line: string): string => line.trim().replace(/^#{1,6}[ \t]+/, '');
  const [first = ''] = content.split('\n', 1);
  if (first.startsWith('#') && bare(first) === bare(heading)) return content;
  return `${bare(heading) === heading.trim() ? '## ' : ''}${heading.trim()}\n\n${content}`;
}

function isTextList(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}

function wrongField(field: string, value: unknown, expected: string): EditRefusal {
  return new EditRefusal(`The edit's "${field}" is ${kindOf(value)}. Give ${expected}.`);
}

/** What kind of value this is, for a message. */
export function kindOf(value: unknown): string {
  if (value == null) return 'missing';
  if (typeof value === 'string') return value.trim() === '' ? 'empty' : 'text';
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' ? 'a map' : `a ${typeof value}`;
}
