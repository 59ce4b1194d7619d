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
  let lastPhase = '';
  let lastTime = 0;
  return (event) => {
    switch (event.type) {
      case 'run_started':
        return `Improving ${event.summary.branch}, from ${formatScore(event.summary.best_score ?? Number.NaN, event.summary.unit)}.`;
      case 'round_started':
        lastPhase = '';
        return `Round ${event.round} ${event.resumed ? 'resumes' : 'begins'}.`;
      case 'step':
        return event.step === 'research' ? '  Researching' : undefined;
      case 'entrant':
        return ['planning', 'reviewing', 'tuning'].includes(event.step)
          ? undefined
          : `  ${shortName(event.plan_id)}: ${event.step}${['planned', 'out'].includes(event.step) && event.detail ? `. ${oneLine(event.detail, 160)}` : ''}`;
      case 'measuring': {
        const { candidate, phase } = event;
        const named = candidate && phase !== 'guard' && phase !== 'screen' ? ` ${shortName(candidate)}` : '';
        const [before, now] = [lastPhase, `  ${PHASES[phase]}${named}`];
        lastPhase = now;
        if (now === before && Date.now() - lastTime < QUIET_MS) return undefined;
        lastTime = Date.now();
        return now === before ? `${now}: ${event.done} of at most ${event.of}` : now;
      }
      case 'round_finished':
        return describeRound(event.record);
      case 'rate_limited':
        return `  ${describePause(event)}`;
      case 'notice':
        return event.message;
      case 'warning':
        return `Warning: ${event.message}`;
      default:
        return undefined;
    }
  };
}
