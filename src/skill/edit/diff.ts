import { applyPatch, createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/** Finding the shortest diff takes time quadratic in the number of changed lines, so the search stops at this many. */
const MAX_CHANGED_LINES = 2000;

/** A text is null where the file does not exist. */
export function unifiedDiff(name: string, before: string | null, after: string | null): string {
  if (before === after) return '';
  const [from, to] = [before === null ? '/dev/null' : `a/${name}`, after === null ? '/dev/null' : `b/${name}`];
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY };
  return (
    createTwoFilesPatch(from, to, before ?? '', after ?? '', undefined, undefined, options) ??
    `--- ${from}\n+++ ${to}\nMore than ${MAX_CHANGED_LINES} lines differ.\n`
  );
}

/** `current` without the edit from `before` to `after`; undefined if later edits overlap it. */
export function withoutEdit(current: string, before: string, after: string): string | undefined {
  if (current === after) return before;
  const options = { context: 1, maxEditLength: MAX_CHANGED_LINES };
  const patch = createTwoFilesPatch('a', 'b', after, before, undefined, undefined, options);
  const undone = patch !== undefined && applyPatch(current, patch, { autoConvertLineEndings: false });
  return undone === false ? undefined : undone;
}
