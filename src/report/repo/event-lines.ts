import { formatScore } from '../../measure/score.js';
import { shortName } from '../../repo/attempt-details.js';
import type { RepoEvent } from '../../repo/events.js';
import { oneLine } from '../../system/text.js';
import { describePause } from '../format.js';
import { describeRound } from './history.js';

export const PHASES = {
  baseline: 'Measuring the baseline',
  pairing: 'Trying two copies on one core',
  watch: 'Watching the threads',
  guard: 'Running the guard',
  outputs: 'Comparing outputs',
  screen: 'Screening',
  confirm: 'Confirming',
  holdout: 'Running the holdout',
  tune: 'Searching the knobs',
  profile: 'Profiling',
};

/** A long phase gets a line this often. */
const QUIET_MS = 30_000;

/** Turns events into plain lines, for a pipe or a log. Most events give none. */
export function plainLines(): (event: RepoEvent) => string | undefined {
  // Phases alternate, so each is named once in a round, or between two notices.
  const named = new Set<string>();
  let lastTime = 0;
  return (event) => {
    switch (event.type) {
      case 'run_started':
        return `Improving ${event.summary.branch}, from ${formatScore(event.summary.best_score ?? Number.NaN, event.summary.unit)}.`;
      case 'round_started':
        named.clear();
        return `Round ${event.round} ${event.resumed ? 'resumes' : 'begins'}.`;
      case 'step':
        return event.step === 'research' ? '  Researching' : undefined;
      case 'entrant':
        return ['planning', 'reviewing', 'tuning'].includes(event.step)
          ? undefined
          : `  ${shortName(event.plan_id)}: ${event.step}${['planned', 'out'].includes(event.step) && event.detail ? `. ${oneLine(event.detail, 160)}` : ''}`;
      case 'measuring': {
        const { candidate, phase } = event;
        const whose = candidate && phase !== 'guard' && phase !== 'screen' ? ` (${shortName(candidate)})` : '';
        const line = `  ${PHASES[phase]}${whose}`;
        const isRepeat = named.has(line);
        if (isRepeat && Date.now() - lastTime < QUIET_MS) return undefined;
        named.add(line);
        lastTime = Date.now();
        return isRepeat && event.done > 0 ? `${line}: ${event.done} of at most ${event.of}` : line;
      }
      case 'round_finished':
        return describeRound(event.record);
      case 'rate_limited':
        return `  ${describePause(event)}`;
      case 'notice':
        named.clear();
        return event.message;
      case 'warning':
        return `Warning: ${event.message}`;
      default:
        return undefined;
    }
  };
}
