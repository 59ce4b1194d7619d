import { updateFrontmatter } from './edit-frontmatter.js';
import { type Edit, EditRefusal, readEdit } from './edit-plan.js';
import { appendSection, deleteSection, insertBefore, replaceSection } from './edit-sections.js';
import { findSection } from './find-section.js';
import { LimitError, sizeFault } from './limits.js';
import { applySplices, commonestEnding, lineAt, lineStarts, withEnding } from './lines.js';
import { parseSections } from './sections.js';

interface EditResult {
  status: 'success' | 'no_change' | 'failure';
  /** The whole file after the edit. Unless the status is `success`, the text that was given. */
  text: string;
  reason?: string;
  /** The action's full name, once the edit could be read. */
  action?: string;
  /** The heading that the edit names; a path is joined with ` > `. */
  heading?: string;
}

/**
 * Applies an edit, or the edit in a candidate, to a file's text, which is null if there is no such file. Every character
 * outside the edit stays as it is.
 */
export function applyEdit(current: string | null, given: unknown): EditResult {
  const text = current ?? '';
  let about: Pick<EditResult, 'action' | 'heading'> = {};
  try {
    const edit = readEdit(given);
    about = describe(edit);
    const result = edited(current, edit);
    if (result === current) return { status: 'no_change', text, reason: 'The file already reads that way.', ...about };
    refuseUnwritable(result);
    return { status: 'success', text: result, ...about };
  } catch (error) {
    if (!(error instanceof EditRefusal || error instanceof LimitError)) throw error;
    return { status: 'failure', text, reason: error.message, ...about };
  }
}

function edited(text: string | null, edit: Edit): string {
  if (edit.action === 'create_file') {
    if (text === null || text === edit.content) return edit.content;
    throw new EditRefusal('The file exists, and create_file replaces nothing. Change it with another action.');
  }
  if (text === null) throw new EditRefusal('It is not an existing file. Check its path, or use create_file.');
  if (edit.action === 'replace_text') return replaceText(text, edit.old, edit.new);
  if (edit.action === 'update_yaml_frontmatter') return updateFrontmatter(text, edit.fields);
  const outline = { text, sections: parseSections(text) };
  switch (edit.action) {
    case 'append_markdown_section':
      return appendSection(outline, edit.content);
    case 'replace_markdown_section':
      return replaceSection(outline, findSection(outline.sections, edit.heading), edit.content);
    case 'insert_before_section':
      return insertBefore(outline, findSection(outline.sections, edit.before_heading), edit.content);
    case 'delete_markdown_section':
      return deleteSection(outline, findSection(outline.sections, edit.heading));
  }
}

function describe(edit: Edit): Pick<EditResult, 'action' | 'heading'> {
  const { action } = edit;
  if ('heading' in edit) return { action, heading: [edit.heading].flat().join(' > ') };
  if ('before_heading' in edit) return { action, heading: [edit.before_heading].flat().join(' > ') };
  const heading = action === 'append_markdown_section' ? /^#{1,6}[ \t].*/.exec(edit.content)?.[0] : undefined;
  return heading ? { action, heading } : { action };
}

/** Matches with all line endings read as LF. Lines that both texts share at their start or end keep their endings. */
function replaceText(text: string, old: string, replacement: string): string {
  const [plain, from, to] = [withEnding(text, '\n'), withEnding(old, '\n'), withEnding(replacement, '\n')];
  const at = plain.indexOf(from);
  if (at < 0) throw new EditRefusal('The text in "old" is not in the file. Copy it exactly, spaces and case included.');
  const starts = lineStarts(plain);
  const again = plain.indexOf(from, at + 1);
  if (again >= 0) {
    throw new EditRefusal(
      `The text in "old" occurs more than once, first on lines ${lineAt(starts, at)} and ${lineAt(starts, again)}. Include enough of its surroundings to make it unique.`,
    );
  }
  const shortest = Math.min(from.length, to.length);
  let head = 0;
  while (head < shortest && from[head] === to[head]) head++;
  let tail = 0;
  while (head + tail < shortest && from.at(-1 - tail) === to.at(-1 - tail)) tail++;
  const realStarts = lineStarts(text);
  const real = (offset: number): number => {
    const index = lineAt(starts, offset) - 1;
    return offset - (starts[index] ?? 0) + (realStarts[index] ?? 0);
  };
  const middle = withEnding(to.slice(head, to.length - tail), commonestEnding(text));
  return applySplices(text, [{ start: real(at + head), end: real(at + from.length - tail), text: middle }]);
}

/** Throws if pawl could not save the result exactly, or would refuse to read it again. */
function refuseUnwritable(result: string): void {
  if (/[\0\p{Cs}]/u.test(result)) {
    throw new EditRefusal('The result would hold a NUL or half of a surrogate pair, which is not UTF-8 text.');
  }
  const fault = sizeFault(Buffer.byteLength(result));
  if (fault) throw new EditRefusal(`The result would have ${fault}.`);
}
