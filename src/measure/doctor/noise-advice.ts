// Says how small a gain the benchmark can show, and what would let it show a smaller one.
import { mean, standardDeviation } from '../../stats/summary.js';
import { formatNumber, pluralize } from '../../system/text.js';
import type { Baseline } from '../baseline/baseline.js';
import { isTool } from '../formats/read-score.js';
import { formatScore } from '../score.js';
import { namePaths } from '../seals/check-diff.js';
import { leastDetectableGain, noiseSd } from '../verdict/noise.js';
import type { ScoredSample } from '../verdict/pairs.js';
import type { MeasureContext } from '../verdict/types.js';
import type { CheckResult } from './check.js';

/** Above the first share of the score, the least detectable gain gets advice. Above the second, most real gains are missed. */
const COARSE = { advise: 0.05, warn: 0.2 };
/** A figure whose runs differ by less than this share is as good as exact. */
const EXACT = 0.002;

export function describeNoise({ rules }: MeasureContext, baseline: Baseline): CheckResult {
  const { noise, scored, samples, method } = baseline;
  if (noise.deterministic) {
    const runs = pluralize(samples.length, 'run');
    return { status: 'ok', message: `${runs} agreed exactly, so any gain can be detected.` };
  }
  const least = leastDetectableGain(noise, scored.score, rules, method);
  const share = least / Math.abs(scored.score);
  const percent = Number.isFinite(share) ? ` (${formatNumber(share * 100, 2)}%)` : '';
  const message = `Runs vary by about ${formatScore(noiseSd(noise, scored.score), method.unit, 2)}. The least gain that can be detected is about ${formatScore(least, method.unit, 2)}${percent}.`;
  if (share <= COARSE.advise) return { status: 'ok', message };
  return {
    status: share <= COARSE.warn ? 'ok' : 'warning',
    message: `${message} To see smaller ones, ${remediesFor(baseline).join('; or ')}.`,
  };
}

function remediesFor({ samples, scored, method, format }: Baseline): string[] {
  const runs = samples.filter((sample) => sample.ok);
  const spreadOf = (read: (run: ScoredSample) => number | undefined): number => {
    const values = runs.map((run) => read(run) ?? Number.NaN);
    return standardDeviation(values) / Math.abs(mean(values));
  };
  // A case's time can repeat only because the tool rounds it.
  const figures = Object.keys(scored.sub_scores).filter((name) => !method.cases?.includes(name));
  const exact = figures.filter((name) => spreadOf((run) => run.sub_scores[name]) < EXACT);
  const likely = exact.sort(
    (a, b) => Number(/alloc|instr|count|calls/i.test(b)) - Number(/alloc|instr|count|calls/i.test(a)),
  );
  // CPU time means nothing for a benchmark that mostly waits, or that runs for a fixed time.
  const works = runs.every(({ cpu_seconds = 0, seconds }) => cpu_seconds > seconds / 5);
  const isSteadier = spreadOf((run) => run.cpu_seconds) < 0.7 * spreadOf((run) => run.score);
  const suitsCpu =
    method.timing && method.pairing === 'sequential' && works && isSteadier && format !== 'cpu' && !isTool(format);
  return [
    ...(likely.length > 0
      ? [
          `score an exact figure that the benchmark already prints, if one stands for your goal: ${namePaths(likely, 3)} (--metric)`,
        ]
      : []),
    ...(suitsCpu ? ['score its CPU time, which varies less (--format cpu)'] : []),
    method.frugal ? 'set measuring to "thorough"' : 'lengthen each run or raise max_pairs',
  ];
}
