import { readText } from '../system/files.js';
import { type AttemptDetail, readAttempts } from './attempt-details.js';
import { type Goal, parseGoal } from './config/goal.js';
import { parseSettings, readRawSettings, type Settings } from './config/settings.js';
import { readStanding, type Standing } from './standing.js';
import { readBaseline } from './state/history.js';
import type { BaselineRecord, RoundRecord } from './state/records.js';
import type { Topic } from './state/topic.js';

/** How many characters of diffs the page may hold. Each diff is cut to an equal share, between `least` and `most`. */
const DIFFS = { total: 8_000_000, least: 2000, most: 100_000 };

export interface ReportData extends Standing {
  goal: Goal;
  objective: string;
  settings: Settings;
  flags: string;
  baseline: BaselineRecord | undefined;
  rounds: { record: RoundRecord; attempts: AttemptDetail[] }[];
}

/** All that the report shows. Takes no lock, so it works while the loop runs. */
export async function readReportData(topic: Topic): Promise<ReportData> {
  const { settings_path, goal_path } = topic.paths;
  // A state root that OMC wrote has no `agent` setting yet, and the report does not need one.
  const { settings } = parseSettings({ agent: 'tuner', ...readRawSettings(settings_path) }, settings_path);
  const goal = parseGoal(readText(goal_path) ?? '', goal_path);
  const standing = await readStanding(topic);
  const { history } = standing;
  const diffLimit = Math.min(DIFFS.most, Math.max(DIFFS.least, Math.floor(DIFFS.total / (3 * history.length))));
  const attempts = await readAttempts(topic, history, diffLimit);
  const rounds = history.map((record, index) => ({ record, attempts: attempts[index] ?? [] }));
  const baseline = readBaseline(topic);
  const { objective } = goal;
  return { ...standing, goal, objective, settings, flags: topic.flags, baseline, rounds };
}
