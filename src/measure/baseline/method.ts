// Chooses how a benchmark is measured: on one core or in turn, as ratios or not, thoroughly or frugally.
import * as z from 'zod';
import { mean, median } from '../../stats/summary.js';
import { formatNumber } from '../../system/text.js';
import { isTimeOrRate } from '../formats/read-score.js';
import type { Sample } from '../runner.js';
import { type Noise, pairSd } from '../verdict/noise.js';
import type { ScoredSample } from '../verdict/pairs.js';
import type { MeasureContext, Method, VerdictRules } from '../verdict/types.js';
import { tryPairing } from './pairing-trial.js';

/** Under `measuring: auto`, a benchmark whose runs take longer is measured frugally. */
const FRUGAL_SECONDS = 60;
const PAIRS = { least: 15, most: 100, seconds: 120 };
/** Up to this spread one core is kept even if the machine is calm just now, since it may not stay calm. */
const SMALL_SPREAD = 0.08;

export const methodSchema = z.object({
  pairing: z.enum(['together', 'sequential']),
  reason: z.string(),
  timing: z.boolean(),
  frugal: z.boolean(),
  unit: z.string().optional(),
  cases: z.array(z.string()).optional(),
});

export function secondsPerRun(samples: readonly Sample[]): number {
  return median(samples.map(({ seconds }) => seconds));
}

export function isFrugal({ measuring }: VerdictRules, samples: readonly Sample[]): boolean {
  return measuring === 'frugal' || (measuring === 'auto' && secondsPerRun(samples) > FRUGAL_SECONDS);
}

/** The default of `max_pairs`: what fits in about two minutes. */
export function affordablePairs(samples: readonly Sample[]): number {
  return Math.max(PAIRS.least, Math.min(PAIRS.most, Math.floor(PAIRS.seconds / (2 * secondsPerRun(samples)))));
}

/** The method as far as it follows from the settings and the baseline's runs. */
export function untriedMethod(
  { rules, bench }: Pick<MeasureContext, 'rules' | 'bench'>,
  samples: readonly Sample[],
  noise: Noise,
): Method {
  const frugal = isFrugal(rules, samples);
  const reason =
    (rules.pairing === 'sequential' && 'the setting pairing says so') ||
    (noise.deterministic && 'its runs agree exactly') ||
    'it is measured frugally, which skips the trial of one core';
  return {
    pairing: 'sequential',
    reason,
    timing: isTimeOrRate(bench.benchmark_format, bench.primary_metric, samples.find((sample) => sample.ok)?.unit),
    frugal,
  };
}

/** Also returns the noise, which is far smaller for pairs that run together. */
export async function chooseMethod(
  context: MeasureContext,
  samples: readonly ScoredSample[],
  noise: Noise,
): Promise<{ method: Method; noise: Noise }> {
  const { rules, bench } = context;
  const untried = untriedMethod(context, samples, noise);
  const isForced = rules.pairing === 'together';
  if (!isForced && (rules.pairing === 'sequential' || noise.deterministic || untried.frugal))
    return { method: untried, noise };

  const trial = await tryPairing(context, samples, untried.timing);
  const timing = untried.timing || trial.followsSpeed;
  const spreads = {
    alone: pairSd(noise, noise.level) / Math.abs(noise.level),
    together: Math.sqrt(mean(trial.logRatios.map((each) => each ** 2))),
  };
  const follows = trial.followsSpeed || ['time', 'cpu'].includes(bench.benchmark_format);
  const helps = spreads.together <= (follows ? Math.max(2 * spreads.alone, SMALL_SPREAD) : spreads.alone / 2);
  const percent = (share: number): string => `${formatNumber(100 * share, 2)}%`;
  const figures = `a pair varies by ${percent(spreads.together)} on one core, and by ${percent(spreads.alone)} in turn`;
  const objection =
    trial.objection ??
    (!timing
      ? 'its score is neither a time nor a rate'
      : spreads.together === 0
        ? 'its score depends on the seed alone'
        : !helps
          ? figures
          : undefined);
  if (isForced && (trial.failure || objection)) {
    const message = trial.failure
      ? `pairing is "together", but pairs run in turn, because ${trial.failure}.`
      : `pairing is "together", although ${objection}. "auto" would run pairs in turn.`;
    context.onEvent?.({ type: 'warning', message });
  }
  const refusal = trial.failure ?? (isForced ? undefined : objection);
  if (refusal) return { method: { ...untried, timing, reason: refusal }, noise };
  const method: Method = {
    ...untried,
    timing,
    pairing: 'together',
    reason: isForced ? 'the setting pairing says so' : figures,
  };
  const pairs = trial.logRatios.map((each) => Math.abs(each * noise.level)).filter(Number.isFinite);
  return { method, noise: noise.deterministic ? noise : { ...noise, runs: [], pairs } };
}

export function describeMethod({ pairing, reason, frugal }: Pick<Method, 'pairing' | 'reason' | 'frugal'>): string {
  const how = pairing === 'together' ? 'together on one core (pairing: together)' : 'in turn (pairing: sequential)';
  return `The two sides of a pair run ${how}, because ${reason}.${frugal ? ' Measuring is frugal: few runs, which find only large gains.' : ''}`;
}
