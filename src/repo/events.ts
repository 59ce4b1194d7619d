import type { CallEvent } from '../agents/calls/types.js';
import type { MeasureEvent } from '../measure/runner.js';
import type { RoundRecord } from './state/records.js';
import type { Summary } from './summary.js';

export type Step = 'research' | 'planning' | 'critic_review' | 'execution' | 'tuning' | 'tournament' | 'recording';

/** What an entrant is doing. The event's `detail` is its hypothesis, or for `out` the reason for the rejection. */
export type EntrantStep =
  'waiting' | 'planning' | 'planned' | 'reviewing' | 'approved' | 'editing' | 'tuning' | 'ready' | 'out';

/** All that the loop reports. The terminal, `--json` and a program's callback read the same events. */
export type RepoEvent =
  /** `deadline` is when `max_hours` runs out. */
  | { type: 'run_started'; summary: Summary; max_iterations: number; max_cost_usd: number; deadline: string }
  | { type: 'round_started'; round: number; resumed: boolean }
  | { type: 'step'; round: number; step: Step }
  | { type: 'entrant'; round: number; plan_id: string; step: EntrantStep; detail?: string }
  | { type: 'round_finished'; round: number; record: RoundRecord; summary: Summary }
  | { type: 'run_finished'; summary: Summary }
  | { type: 'notice'; message: string }
  | CallEvent
  | MeasureEvent;
