import type { Tally } from '../../agents/calls/types.js';
import { describeCost } from '../../report/format.js';
import { describeRateChange } from '../../report/skill/rate-change.js';
import { displayPath } from '../../report/skill/stages.js';
import type { ImproveEvent } from '../../skill/improve/options.js';
import { duration, pluralize } from '../../system/text.js';
import { bar, type Line } from './live.js';

/** What the terminal shows while `skill improve` works with a model. */
export class ImproveBoard {
  private heading: Line | undefined;
  private step = 'proposing';
  private batch: { done: number; of: number; since: number } | undefined;
  private spent: Tally = { calls: 0, cost_usd: 0, unpriced_calls: 0 };
  private kept = 0;
  private repairs = 0;
  private lastGain: string | undefined;

  constructor(private readonly maxCostUsd: number) {}

  /** Whether there is anything to show. Repairs finish too quickly to need the board. */
  get busy(): boolean {
    return this.heading !== undefined;
  }

  take(event: ImproveEvent): void {
    if (event.type === 'call_finished' || event.type === 'resumed') this.spent = event.spent;
    if (event.type === 'attempt_started') {
      this.heading = [
        ['bold', `Iteration ${event.iteration}`],
        `${event.retry > 0 ? `, retry ${event.retry}` : ''}: ${displayPath(event.skill)}`,
      ];
      this.step = 'proposing';
      this.batch = undefined;
    }
    if (event.type === 'candidate_chosen') this.step = `trying ${event.candidate_id}: ${event.title}`;
    if (event.type === 'trials_started')
      this.batch = event.trials > 0 ? { done: 0, of: event.trials, since: Date.now() } : undefined;
    if (event.type === 'trial_finished' && this.batch)
      this.batch = event.done < event.of ? { ...this.batch, done: event.done, of: event.of } : undefined;
    if (event.type === 'change_decided' && event.change.decision === 'keep') {
      if (event.change.basis === 'repair') this.repairs++;
      else this.kept++;
      this.lastGain = (event.change.evaluation && describeRateChange(event.change.evaluation)) ?? this.lastGain;
    }
    if (event.type === 'skill_finished') this.heading = undefined;
  }

  lines(): Line[] {
    return [
      [],
      this.heading ?? [],
      ['  ', ['yellow', this.step]],
      ...this.batchLine(),
      [
        'Kept ',
        [this.kept > 0 ? 'green' : 'bold', pluralize(this.kept, 'edit')],
        this.repairs > 0 ? ` and ${pluralize(this.repairs, 'repair')}` : '',
        this.lastGain ? `. Pass rate ${this.lastGain}` : '',
      ],
      [`Cost ${describeCost(this.spent)}, of $${this.maxCostUsd}.`, ['dim', ' Ctrl-C stops.']],
    ];
  }

  private batchLine(): Line[] {
    if (!this.batch) return [];
    const { done, of, since } = this.batch;
    const left =
      done > 0 ? `, about ${duration(Math.ceil(((Date.now() - since) * (of - done)) / done / 1000))} left` : '';
    return [[`  ${bar(done, of)}  Running tasks`, ['dim', `  ${done} of ${of}${left}`]]];
  }
}
