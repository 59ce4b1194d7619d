import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { initRepo, runRepo } from '../../api/repo.js';
import { writeReport } from '../../api/report-repo.js';
import { git } from '../../git/git.js';
import type { InitOptions } from '../../repo/setup/options.js';
import { openTopic } from '../../repo/state/topic.js';
import type { Summary } from '../../repo/summary.js';
import { labelled } from '../../report/format.js';
import { describeGain } from '../../report/repo/summary.js';
import { UsageError } from '../../system/errors.js';
import { packagePath } from '../../system/folders.js';
import { makeTempFolder } from '../../system/temp-folder.js';
import { formatNumber, indent, pluralize, shellQuote } from '../../system/text.js';
import { demoSkill } from '../skill/demo.js';
import { interruptible } from '../terminal/interrupt.js';
import { print, printJson } from '../terminal/output.js';
import { showProgressWarningOnce } from '../terminal/run-progress.js';
import { describeEdit, type JudgedEdit, judgeEdits } from './demo-edits.js';

const ROUNDS = 3;

export async function demo(kind: string | undefined, flags: { json?: boolean }): Promise<void> {
  if (kind === 'skill') return demoSkill(flags);
  if (kind !== undefined) throw new UsageError(`There is no demo "${kind}". Run \`pawl demo\` or \`pawl demo skill\`.`);
  const say = (text: string): void => (flags.json ? undefined : print(text));
  const scratch = makeTempFolder('pawl-demo-');
  const search = await copyExample(scratch, 'site-search');
  const { repo, options } = await copyExample(scratch, 'compressor');
  const edits: JudgedEdit[] = [];
  const summary = await interruptible(async (signal) => {
    const shared = { onEvent: showProgressWarningOnce(['warning']), signal };
    say('No model runs in this demo. Everything is measured now, in a minute or two.');
    say('\n1. Pawl judges two edits, written beforehand, to a slow search program.');
    for await (const edit of judgeEdits(search.repo, search.options, shared)) {
      edits.push(edit);
      say(`\n${indent(describeEdit(edit))}`);
    }
    say("\n2. Pawl's tuner searches for better constants in a small compressor.");
    const topic = { ...shared, repo, consent: () => true };
    await initRepo({ ...options, ...topic, agent: 'tuner' });
    return runRepo({ ...topic, rounds: ROUNDS });
  });
  const { report, chart } = await writeReport(await openTopic({ repo }));
  if (flags.json) return printJson({ ...summary, repo, report, chart, prepared: { repo: search.repo, edits } });
  const places = labelled([
    ['The two edits', `git -C ${shellQuote(search.repo)} log -p -2`],
    ['The tuning', `git -C ${shellQuote(repo)} diff HEAD ${summary.branch}`],
    ['Its rounds', `pawl log -C ${shellQuote(repo)}`],
    ['Its report', report],
    ['Its chart', chart],
  ]);
  print(`\n${indent(describeTuning(summary, options.metric))}\n\n${places}`);
}

function describeTuning(summary: Summary, metric = ''): string {
  const { baseline_score: baseline, best_score: best, gain, iterations } = summary;
  const rounds = pluralize(iterations, 'round');
  if (baseline === null || best === null || !gain) return `No gain in ${rounds}.`;
  return `${formatNumber(baseline)} → ${formatNumber(best)} ${metric} in ${rounds}: a gain of ${describeGain({ ...summary, gain }, baseline)}.`;
}

/** Makes a repository of an example, and reads the options that go with it. */
async function copyExample(scratch: string, name: string): Promise<{ repo: string; options: InitOptions }> {
  const repo = join(scratch, name);
  cpSync(packagePath('examples', name), repo, { recursive: true });
  await git(repo, ['init', '-q', '-b', 'main']);
  await git(repo, ['add', '-A', '-f']);
  await git(repo, ['commit', '-q', '-m', `The example ${name}`]);
  const options = JSON.parse(readFileSync(join(repo, 'pawl.json'), 'utf8')) as InitOptions;
  return {
    repo,
    options: { ...options, settings: { ...options.settings, worktree_root: join(scratch, 'worktrees') } },
  };
}
