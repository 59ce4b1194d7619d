import type { Baseline } from '../../measure/baseline/baseline.js';
import { affordablePairs, secondsPerRun } from '../../measure/baseline/method.js';
import { duration, formatNumber, pluralize } from '../../system/text.js';
import type { Settings } from '../config/settings.js';

const TUNING_SECONDS = 30 * 60;
/** Roughly how many runs the verdict needs for each candidate on a noisy benchmark; see docs/benchmarks.md. */
const NOISY_RUNS = 7;
/** The same when measuring is frugal, and the further runs that confirm a gain. */
const FRUGAL_RUNS = { candidate: 1.6, winner: 4 };
/** How many runs' time a time limit should allow, and the least that it is set to. */
const TIME_LIMITS = {
  benchmark_timeout_s: { runs: 3, least: 900 },
  agent_timeout_s: { runs: 6, least: 1800 },
};

/** Sets `max_pairs` and the time limits to suit the benchmark, unless the user chose them. Returns notes for the user. */
export function fitLimits(settings: Settings, chosen: Record<string, unknown>, { samples }: Baseline): string[] {
  if (!('max_pairs' in chosen)) settings.max_pairs = affordablePairs(samples);
  const seconds = secondsPerRun(samples);
  const raised = (['benchmark_timeout_s', 'agent_timeout_s'] as const).flatMap((key) => {
    if (key in chosen) return [];
    const { runs, least } = TIME_LIMITS[key];
    settings[key] = Math.max(least, 60 * Math.ceil((runs * seconds) / 60));
    return settings[key] > least ? `${key} is ${settings[key]}` : [];
  });
  return raised.length > 0 ? [`A run takes ${duration(seconds)}, so ${raised.join(' and ')}.`] : [];
}

/** The most trials that fit in half an hour. */
export function affordableTrials(wanted: number, baseline: Baseline): number {
  return Math.max(1, Math.min(wanted, Math.floor(TUNING_SECONDS / secondsPerRun(baseline.samples))));
}

/** What a round will take, and which limit is likely to end the run. */
export function forecast(settings: Settings, baseline: Baseline, hasKnobs: boolean): string[] {
  const models = settings.agent === 'tuner' ? 0 : settings.number_of_agents;
  const calls = settings.workflow === 'lean' || models === 0 ? models : 1 + 4 * models;
  const entrants = models + Number(hasKnobs);
  const { noise, method } = baseline;
  const trials = hasKnobs ? settings.tuner_trials * (method.pairing === 'together' ? 2 : 1) : 0;
  const noisyRuns = method.frugal
    ? Math.ceil(entrants * FRUGAL_RUNS.candidate + FRUGAL_RUNS.winner)
    : Math.ceil((entrants + 1) * NOISY_RUNS * Math.max(1, settings.max_pairs / 30));
  const runs = trials + (noise.deterministic ? entrants + 2 : noisyRuns);
  const seconds = runs * secondsPerRun(baseline.samples);
  const limits = [
    { name: 'max_iterations', rounds: settings.max_iterations },
    { name: 'max_hours', rounds: Math.ceil((settings.max_hours * 3600) / seconds) },
    { name: 'max_agent_calls', rounds: calls === 0 ? Infinity : Math.floor(settings.max_agent_calls / calls) },
  ];
  const first = limits.reduce((least, limit) => (limit.rounds < least.rounds ? limit : least));
  const perCall = settings.max_cost_usd / (calls * Math.max(1, first.rounds));
  return [
    `A round takes ${calls > 0 ? `${pluralize(calls, 'agent call')} and ` : ''}about ${pluralize(runs, 'benchmark run')} (${duration(seconds)}${seconds >= 600 && seconds < 5400 ? `, or ${formatNumber(seconds / 3600, 2)} h` : ''}).${settings.guard_command || settings.same_output_command ? ' Tests and output checks add to that.' : ''}`,
    ...(calls > 0
      ? [
          `The cap of $${settings.max_cost_usd} (max_cost_usd) is likely to end the run: it covers ${pluralize(first.rounds, 'round')} only if calls cost under $${perCall.toFixed(perCall < 0.01 ? 4 : 2)} each.`,
        ]
      : []),
    `${calls > 0 ? 'Otherwise it' : 'The run'} ends after ${pluralize(first.rounds, 'round')} (${first.name}), or sooner once gains dry up.`,
  ];
}
