import type { RepoEvent } from '../../repo/events.js';
import { plainLines } from '../../report/repo-lines.js';
import { note } from '../output.js';

/** Shows events on stderr. */
export function showProgress(): (event: RepoEvent) => void {
  const lineFor = plainLines();
  return (event) => {
    const line = lineFor(event);
    if (line !== undefined) note(line);
  };
}
