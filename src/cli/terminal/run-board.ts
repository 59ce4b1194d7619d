import type { Tally } from '../../agents/calls/types.js';
import type { MeasureEvent } from '../../measure/runner.js';
import { formatScore } from '../../measure/score.js';
import { shortName } from '../../repo/attempt-details.js';
import type { RepoEvent, Step } from '../../repo/events.js';
import { describeCost } from '../../report/format.js';
import { PHASES } from '../../report/repo/event-lines.js';
import { shownFigures } from '../../report/repo/summary.js';
import { duration, formatNumber } from '../../system/text.js';
import { bar, type Line } from './live.js';

type Of<T extends RepoEvent['type']> = Extract<RepoEvent, { type: T }>;

const STEPS: Record<Step, string> = {
  research: 'researching',
  planning: 'planning',
  critic_review: 'reviewing',
  execution: 'editing',
  tuning: 'tuning',
  tournament: 'measuring',
  recording: 'recording',
};

/** What the terminal shows while the loop runs, kept up to date from its events. */
export class RunBoard {
  private run: Of<'run_started'> | undefined;
  private spent: Tally | undefined;
  private round: { number: number; since: number; step?: Step } | undefined;
  private entrants = new Map<string, Of<'entrant'>>();
  private measuring: Extract<MeasureEvent, { type: 'measuring' }> | undefined;
  private pausedUntil = 0;

  take(event: RepoEvent): void {
    if (event.type === 'run_started') this.run = event;
    if (event.type === 'round_finished' && this.run) this.run = { ...this.run, summary: event.summary };
    if (event.type === 'call_finished') this.spent = event.spent;
    if (event.type === 'rate_limited') this.pausedUntil = Date.now() + event.wait_s * 1000;
    if (event.type === 'entrant') this.entrants.set(event.plan_id, event);
    if (event.type === 'measuring') this.measuring = event;
    if (event.type === 'step' || event.type === 'round_started') this.measuring = undefined;
    if (event.type === 'step' && this.round) this.round.step = event.step;
    if (event.type === 'round_started') {
      this.round = { number: event.round, since: Date.now() };
      this.entrants = new Map();
    }
  }

  lines(): Line[] {
    const pause = (this.pausedUntil - Date.now()) / 1000;
    const paused: Line[] =
      pause > 0 ? [[['yellow', `  Waiting for the provider: calls go on in ${duration(Math.ceil(pause))}`]]] : [];
    return [
      ...this.heading(),
      ...[...this.entrants.values()].map(entrantLine),
      ...this.measuringLine(),
      ...paused,
      ...this.totals(),
    ];
  }

  private heading(): Line[] {
    const { round, run } = this;
    if (!round || !run) return [];
    const elapsed = duration(Math.round((Date.now() - round.since) / 1000));
    return [
      [],
      [
        ['bold', `Round ${round.number}`],
        ` of at most ${run.max_iterations}: ${round.step ? STEPS[round.step] : 'starting'}`,
        ['dim', `  ${elapsed}`],
      ],
    ];
  }

  private measuringLine(): Line[] {
    if (!this.measuring) return [];
    const { phase, candidate, done, of } = this.measuring;
    return [
      [
        `  ${bar(done, of)}  ${PHASES[phase]}${candidate && phase !== 'screen' ? `: ${shortName(candidate)}` : ''}`,
        ['dim', `  ${done} of at most ${of}`],
      ],
    ];
  }

  private totals(): Line[] {
    if (!this.run) return [];
    const { summary, deadline, max_cost_usd } = this.run;
    const { unit } = summary;
    const { best, baseline, gain } = shownFigures(summary);
    const spent = this.spent ?? summary.spending;
    const size = gain && baseline ? `${formatNumber(Math.abs((100 * gain) / baseline), 3)}% ` : '';
    const share = gain ? `${size}${gain > 0 ? 'better' : 'worse'} than` : 'level with';
    const left = duration(Math.max(0, Math.round((Date.parse(deadline) - Date.now()) / 1000)));
    return [
      [
        'Best ',
        [gain ? (gain > 0 ? 'green' : 'red') : 'bold', formatScore(best ?? Number.NaN, unit)],
        `, ${share} the baseline of ${formatScore(baseline ?? Number.NaN, unit)}`,
      ],
      [
        `Cost ${describeCost(spent)}${spent.calls > 0 ? `, of $${max_cost_usd}` : ''}. At most ${left} left.`,
        ['dim', ' Ctrl-C stops.'],
      ],
    ];
  }
}

/** `ready` is not green, because that attempt may yet crash or lose. */
function entrantLine({ plan_id, step, detail = '' }: Of<'entrant'>): Line {
  return [
    `  ${shortName(plan_id).padEnd(10)}`,
    [step === 'out' ? 'red' : step === 'ready' ? 'bold' : step === 'waiting' ? 'dim' : 'yellow', step.padEnd(10)],
    ['dim', detail],
  ];
}
