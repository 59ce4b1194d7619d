import { statSync } from 'node:fs';
import { readReportData } from '../repo/report-data.js';
import type { Topic } from '../repo/state/topic.js';
import { readSummary } from '../repo/summary.js';
import { progressPng } from '../report/chart/progress.js';
import { repoPage } from '../report/page/repo-page.js';
import type { LivePage } from '../report/page/serve.js';
import { ifPresent, writeAtomic } from '../system/files.js';
import { sha256 } from '../system/text.js';

/** Writes the report page, and redraws the chart. */
export async function writeReport(topic: Topic): Promise<{ report: string; chart: string | null }> {
  const { report_path, progress_path } = topic.paths;
  const data = await readReportData(topic);
  writeAtomic(report_path, repoPage(data));
  if (data.baseline) writeAtomic(progress_path, await progressPng(data.history, data.baseline, data));
  return { report: report_path, chart: data.baseline ? progress_path : null };
}

export function liveReport(topic: Topic): LivePage {
  return {
    version: async () =>
      sha256(JSON.stringify([readSummary(topic), ifPresent(() => statSync(topic.paths.final_check_path).mtimeMs)])),
    render: async (version) => repoPage(await readReportData(topic), version),
  };
}
