import type { RepoEvent } from '../../repo/events.js';
import { plainLines } from '../../report/repo/event-lines.js';
import { onceEach } from '../../system/once.js';
import { canRedraw, hideLive, showLive } from './live.js';
import { note, wrap } from './output.js';
import { RunBoard } from './run-board.js';

type Kinds = readonly RepoEvent['type'][];

/** On a terminal, these events are printed as permanent lines. The board shows the others. */
const PERMANENT: Kinds = ['run_started', 'round_finished', 'notice', 'warning'];

/** Shows events on stderr: a live board on a terminal, and plain lines anywhere else. `only` limits the lines. */
export function showProgress(only?: Kinds): (event: RepoEvent) => void {
  const lineFor = plainLines();
  const board = canRedraw() ? new RunBoard() : undefined;
  return (event) => {
    const line = lineFor(event);
    const isShown = only ? only.includes(event.type) : !board || PERMANENT.includes(event.type);
    if (line !== undefined && isShown) note(wrap(line, process.stderr));
    if (!board) return;
    board.take(event);
    if (event.type === 'run_finished') hideLive();
    else showLive(() => board.lines());
  };
}

/** `showProgress` for a command whose steps each come upon the same faults of the set-up, such as a missing sandbox. */
export function showProgressWarningOnce(only?: Kinds): (event: RepoEvent) => void {
  const show = showProgress(only);
  const warn = onceEach((message) => show({ type: 'warning', message }));
  return (event) => (event.type === 'warning' ? warn(event.message) : show(event));
}
