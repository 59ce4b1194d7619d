import { addCounts, type Count } from '../../stats/pass-rates.js';
import { zScore } from '../../stats/stratified.js';
import type { FeedbackOutcome } from './classify.js';

export interface SkillRate extends Record<FeedbackOutcome, number> {
  skill_id: string;
  /** Corrections, and half of the partial ones, over all events. */
  correction_rate: number;
  /** Compares the 30 days up to the skill's latest event with all earlier days. `unknown` if either has under five. */
  trend: 'improving' | 'worsening' | 'steady' | 'unknown';
}

const DAY_MS = 86_400_000;
const RECENT_DAYS = 30;
const LEAST_EVENTS = 5;

type Totals = Record<FeedbackOutcome, number> & { days: Map<number, Count> };

/** Counts events by skill and day, so that memory does not grow with their number. */
export class Rates {
  private readonly skills = new Map<string, Totals>();

  add({ skill_id, outcome, timestamp }: { skill_id: string; outcome: FeedbackOutcome; timestamp: string }): void {
    const totals: Totals = this.skills.get(skill_id) ?? { correction: 0, partial: 0, acceptance: 0, days: new Map() };
    this.skills.set(skill_id, totals);
    totals[outcome]++;
    const day = Math.floor(Date.parse(timestamp) / DAY_MS);
    if (Number.isNaN(day)) return;
    const { passed, trials } = totals.days.get(day) ?? { passed: 0, trials: 0 };
    totals.days.set(day, { passed: passed + Number(outcome === 'acceptance'), trials: trials + 1 });
  }

  /** The most corrected first. */
  list(): SkillRate[] {
    const weight = ({ correction, partial }: Record<FeedbackOutcome, number>): number => correction + partial / 2;
    const rates = [...this.skills].map(([skill_id, { days, ...counts }]) => ({
      skill_id,
      ...counts,
      correction_rate: weight(counts) / (counts.correction + counts.partial + counts.acceptance),
      trend: trendOf(days),
    }));
    return rates.sort((a, b) => weight(b) - weight(a) || a.skill_id.localeCompare(b.skill_id));
  }
}

function asPoints({ passed, trials }: Count): number[] {
  return Array.from({ length: trials }, (_, index) => Number(index < passed));
}

function trendOf(days: Map<number, Count>): SkillRate['trend'] {
  const start = Math.max(...days.keys()) - RECENT_DAYS;
  const part = (recent: boolean): Count =>
    addCounts([...days].flatMap(([day, count]) => (day > start === recent ? count : [])));
  const table = { before: part(false), after: part(true) };
  if (Math.min(table.before.trials, table.after.trials) < LEAST_EVENTS) return 'unknown';
  const z = zScore([{ before: asPoints(table.before), after: asPoints(table.after) }]);
  return z > 1.96 ? 'improving' : z < -1.96 ? 'worsening' : 'steady';
}
