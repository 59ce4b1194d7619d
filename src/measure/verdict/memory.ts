import { median } from '../../stats/summary.js';
import { formatNumber } from '../../system/text.js';
import type { Sample } from '../runner.js';
import { type Amount, inScoreUnits } from '../score.js';
import { type MeasuredCandidate, type Pair, seriesOf, takePairs } from './pairs.js';
import { rejectionForFailedRun } from './rejections.js';
import type { MeasureContext, Memory, Rejection, ScoredCommit } from './types.js';

/** A garbage collector's timing alone moves the peak by this much. */
const IGNORED_MB = 32;
const PAIRS = 3;

/** The median peak memory of these runs, if they have figures. */
export function peakOf(samples: readonly Sample[]): number | undefined {
  const peaks = samples.flatMap(({ peak_mb }) => peak_mb ?? []);
  return peaks.length > 0 ? median(peaks) : undefined;
}

export function memoryIn(pairs: readonly Pair[]): Memory | undefined {
  const baseline_mb = peakOf(pairs.map(({ before }) => before));
  const peak_mb = peakOf(pairs.map(({ after }) => after));
  return baseline_mb === undefined || peak_mb === undefined ? undefined : { baseline_mb, peak_mb };
}

function exceedsLimit({ baseline_mb, peak_mb }: Memory, limit: Amount | null): boolean {
  const growth = peak_mb - baseline_mb;
  return limit !== null && growth >= IGNORED_MB && growth > inScoreUnits(limit, baseline_mb);
}

export function describeMemory({ baseline_mb, peak_mb }: Memory): string {
  return `${formatNumber(baseline_mb, 3)} MB → ${formatNumber(peak_mb, 3)} MB`;
}

/**
 * Checks `memory_limit`. The baseline's recorded peak is enough to pass a candidate. To reject one takes pairs with the
 * baseline, since the peak may depend on the seed and the machine.
 */
export async function checkMemory(
  context: MeasureContext,
  baseline: ScoredCommit & { peak_mb?: number | undefined },
  candidate: MeasuredCandidate,
  confirmed: readonly Pair[],
): Promise<{ memory?: Memory | undefined; rejection?: Rejection }> {
  const limit = context.rules.memory_limit;
  const peak_mb = peakOf(confirmed.map(({ after }) => after));
  if (peak_mb === undefined) {
    const message =
      'memory_limit is not enforced, because the runs have no figures for memory. They need `perl` on PATH.';
    if (limit !== null) context.onEvent?.({ type: 'warning', message });
    return {};
  }
  const recorded = baseline.peak_mb === undefined ? undefined : { baseline_mb: baseline.peak_mb, peak_mb };
  if (limit === null || (recorded && !exceedsLimit(recorded, limit))) return { memory: recorded };

  const known = confirmed.filter(({ before }) => before.commit === baseline.commit && before.peak_mb !== undefined);
  const series = { ...seriesOf('memory', baseline, candidate), most: PAIRS };
  const isWithin = (pairs: readonly Pair[]): boolean => {
    const memory = memoryIn(pairs);
    return memory === undefined || !exceedsLimit(memory, limit);
  };
  const pairs = await takePairs(context, series, isWithin, known);
  if ('failed' in pairs) return { rejection: rejectionForFailedRun(pairs) };
  const memory = memoryIn(pairs);
  if (!memory || isWithin(pairs)) return { memory };
  const why = `It improved the score, but its peak memory grew too much over the baseline's: ${describeMemory(memory)}, where memory_limit allows ${limit}${typeof limit === 'number' ? ' MB' : ''} more.`;
  return { memory, rejection: { category: 'guard_failed', why } };
}
