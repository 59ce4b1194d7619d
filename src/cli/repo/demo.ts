import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { initRepo, runRepo } from '../../api/repo.js';
import { writeReport } from '../../api/report-repo.js';
import { git } from '../../git/git.js';
import type { InitOptions } from '../../repo/setup/options.js';
import { openTopic } from '../../repo/state/topic.js';
import { labelled, type Row } from '../../report/format.js';
import { describeGain } from '../../report/repo/summary.js';
import { UsageError } from '../../system/errors.js';
import { packagePath } from '../../system/folders.js';
import { makeTempFolder } from '../../system/temp-folder.js';
import { formatNumber, shellQuote } from '../../system/text.js';
import { demoSkill } from '../skill/demo.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, print, printJson } from '../terminal/output.js';
import { showProgressWarningOnce } from '../terminal/run-progress.js';

const ROUNDS = 3;

export async function demo(kind: string | undefined, flags: { json?: boolean }): Promise<void> {
  if (kind === 'skill') return demoSkill(flags);
  if (kind !== undefined) throw new UsageError(`There is no demo "${kind}". Run \`pawl demo\` or \`pawl demo skill\`.`);
  const scratch = makeTempFolder('pawl-demo-');
  const repo = await copyExample(join(scratch, 'compressor'));
  const example = JSON.parse(readFileSync(join(repo, 'pawl.json'), 'utf8')) as InitOptions;
  const settings = { ...example.settings, worktree_root: join(scratch, 'worktrees') };
  note(`The built-in tuner is improving a small compressor in ${repo}.`);
  const summary = await interruptible(async (signal) => {
    const shared = { repo, consent: () => true, onEvent: showProgressWarningOnce(), signal };
    await initRepo({ ...example, ...shared, agent: 'tuner', settings });
    return runRepo({ ...shared, rounds: ROUNDS });
  });
  const { report, chart } = await writeReport(await openTopic({ repo }));
  if (flags.json) return printJson({ ...summary, repo, report, chart });
  const { baseline_score: baseline, best_score: best, gain, branch } = summary;
  const at = `-C ${shellQuote(repo)}`;
  const scored = baseline !== null && best !== null;
  const rows: Row[] = [
    ['Score', scored && `${formatNumber(baseline)} → ${formatNumber(best)} ${example.metric}`],
    ['Gain', gain ? describeGain({ ...summary, gain }, baseline) : 'none'],
    ['The change', `git ${at} diff HEAD ${branch}`],
    ['Each attempt', `pawl log ${at}`],
    ['Report', report],
    ['Chart', chart],
  ];
  print(`\n${labelled(rows)}`);
}

async function copyExample(folder: string): Promise<string> {
  cpSync(packagePath('examples/compressor'), folder, { recursive: true });
  await git(folder, ['init', '-q', '-b', 'main']);
  await git(folder, ['add', '-A', '-f']);
  await git(folder, ['commit', '-q', '-m', 'A small compressor']);
  return folder;
}
