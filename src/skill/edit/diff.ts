import { applyPatch, createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/** Finding the shortest diff takes time quadratic in the number of changed lines, so the search stops at this many. */
const MAX_CHANGED_LINES = 2000;

export function unifiedDiff(name: string, before: string, after: string): string {
  if (before === after) return '';
  const options = { context: 3, maxEditLength: MAX_CHANGED_LINES, headerOptions: FILE_HEADERS_ONLY };
  return (
    createTwoFilesPatch(`a/${name}`, `b/${name}`, before, after, undefined, undefined, options) ??
    `--- a/${name}\n+++ b/${name}\nMore than ${MAX_CHANGED_LINES} lines differ.\n`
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
