import type { Baseline } from '../../measure/verdict/baseline.js';
import { duration, pluralize } from '../../system/text.js';
import type { Settings } from '../config/settings.js';

const TUNING_SECONDS = 30 * 60;
/** Roughly how many runs the verdict needs for each candidate on a noisy benchmark; see docs/verdict.md. */
const NOISY_RUNS = 7;

function secondsPerRun({ samples }: Baseline): number {
  return samples.reduce((sum, { seconds }) => sum + seconds, 0) / samples.length;
}

/** The most trials that fit in half an hour. */
export function affordableTrials(wanted: number, baseline: Baseline): number {
  return Math.max(1, Math.min(wanted, Math.floor(TUNING_SECONDS / secondsPerRun(baseline))));
}

/** What a round will take, and which limit is likely to end the run. */
export function forecast(settings: Settings, baseline: Baseline, hasKnobs: boolean): string[] {
  const models = settings.agent === 'tuner' ? 0 : settings.number_of_agents;
  const calls = settings.workflow === 'lean' || models === 0 ? models : 1 + 4 * models;
  const entrants = models + Number(hasKnobs);
  const runs =
    (hasKnobs ? settings.tuner_trials : 0) +
    (baseline.noise.deterministic ? entrants + 1 : (entrants + 1) * NOISY_RUNS);
  const seconds = runs * secondsPerRun(baseline);
  const limits = [
    { name: 'max_iterations', rounds: settings.max_iterations },
    { name: 'max_hours', rounds: Math.ceil((settings.max_hours * 3600) / seconds) },
    { name: 'max_agent_calls', rounds: calls === 0 ? Infinity : Math.floor(settings.max_agent_calls / calls) },
  ];
  const first = limits.reduce((least, limit) => (limit.rounds < least.rounds ? limit : least));
  const perCall = settings.max_cost_usd / (calls * Math.max(1, first.rounds));
  return [
    `A round takes ${calls > 0 ? `${pluralize(calls, 'agent call')} and ` : ''}about ${pluralize(runs, 'benchmark run')} (${duration(seconds)}).`,
    ...(calls > 0
      ? [
          `The cap of $${settings.max_cost_usd} (max_cost_usd) is likely to end the run: it covers ${pluralize(first.rounds, 'round')} only if calls cost under $${perCall.toFixed(perCall < 0.01 ? 4 : 2)} each.`,
        ]
      : []),
    `${calls > 0 ? 'Otherwise it' : 'The run'} ends after ${pluralize(first.rounds, 'round')} (${first.name}), or sooner once gains dry up.`,
  ];
}
