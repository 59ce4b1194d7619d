import type { Config } from '../../repo/config/config.js';
import type { BaselineRecord, RoundRecord } from '../../repo/state/records.js';
import { gainSinceBaseline } from '../../repo/state/totals.js';
import { formatNumber, oneLine, pluralize } from '../../system/text.js';
import { describeGain } from '../repo/summary.js';
import { chartData } from './data.js';
import { canDraw, chartPng } from './png.js';

/** The picture for `tracking/progress.png`. */
export function progressPng(
  history: readonly RoundRecord[],
  baseline: BaselineRecord,
  { settings, goal }: Pick<Config, 'settings' | 'goal'>,
): Promise<Buffer> {
  const data = chartData(history, baseline, settings);
  const total = gainSinceBaseline(history, baseline, settings.benchmark_direction);
  const objective = oneLine(goal.objective, 85);
  const result = `${formatNumber(data.baseline)} → ${formatNumber(data.best.at(-1)?.score ?? data.baseline)}: a gain of ${describeGain(total, data.baseline)}`;
  const kept = data.points.filter((point) => point.kept).length;
  const sub = `${kept > 0 ? result : 'No gain yet'}. ${kept} of ${pluralize(data.points.length, 'attempt')} kept.`;
  return chartPng(data, { main: canDraw(objective) ? objective : 'Progress', sub });
}
