import type { RepoEvent } from '../../repo/events.js';
import { plainLines } from '../../report/repo/event-lines.js';
import { onceEach } from '../../system/once.js';
import { canRedraw, hideLive, showLive } from './live.js';
import { note, wrap } from './output.js';
import { RunBoard } from './run-board.js';

/** On a terminal, these events are printed as permanent lines. The board shows the others. */
const PERMANENT: readonly RepoEvent['type'][] = ['run_started', 'round_finished', 'notice', 'warning'];

/** Shows events on stderr: a live board on a terminal, and plain lines anywhere else. */
export function showProgress(): (event: RepoEvent) => void {
  const lineFor = plainLines();
  const board = canRedraw() ? new RunBoard() : undefined;
  return (event) => {
    const line = lineFor(event);
    if (line !== undefined && (!board || PERMANENT.includes(event.type))) note(wrap(line, process.stderr));
    if (!board) return;
    board.take(event);
    if (event.type === 'run_finished') hideLive();
    else showLive(() => board.lines());
  };
}

/** `showProgress` for a command whose steps each come upon the same faults of the set-up, such as a missing sandbox. */
export function showProgressWarningOnce(): (event: RepoEvent) => void {
  const show = showProgress();
  const warn = onceEach((message) => show({ type: 'warning', message }));
  return (event) => (event.type === 'warning' ? warn(event.message) : show(event));
}
