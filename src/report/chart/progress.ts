import { afterGain } from '../../measure/score.js';
import { formatScores } from '../../measure/verdict/rejections.js';
import type { Config } from '../../repo/config/config.js';
import type { BaselineRecord, RoundRecord } from '../../repo/state/records.js';
import { gainSinceBaseline } from '../../repo/state/totals.js';
import { oneLine, pluralize } from '../../system/text.js';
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
  const unit = data.scoreUnit;
  const objective = oneLine(goal.objective, 85);
  const result = `${formatScores({ before: data.baseline, after: afterGain(settings.benchmark_direction, data.baseline, total.gain), unit })}: a gain of ${describeGain({ ...total, unit }, data.baseline)}`;
  const kept = data.points.filter(({ outcome }) => outcome === 'merged').length;
  const sub = `${kept > 0 ? result : 'No gain yet'}. ${kept} of ${pluralize(data.points.length, 'attempt')} kept.`;
  return chartPng(data, { main: canDraw(objective) ? objective : 'Progress', sub });
}
