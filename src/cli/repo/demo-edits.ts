// The demo's first part: edits that were written beforehand, judged by the code that `pawl compare` uses.
import { git } from '../../git/git.js';
import { findRepo } from '../../git/repo.js';
import { takeBaseline } from '../../measure/baseline/baseline.js';
import { openTemporaryRunner } from '../../measure/local/temporary-runner.js';
import { OUTPUT_SEEDS, OutputComparer, outputSeeds } from '../../measure/outputs/compare-outputs.js';
import { type Comparison, compareCommits, NoScoreError } from '../../measure/verdict/compare.js';
import { levelOf } from '../../measure/verdict/pairs.js';
import { describeRatio, formatScores } from '../../measure/verdict/rejections.js';
import type { MeasureContext } from '../../measure/verdict/types.js';
import { benchOf, parseSettings } from '../../repo/config/settings.js';
import { freshSeed } from '../../repo/measure-context.js';
import { givenSettings, type InitOptions } from '../../repo/setup/options.js';
import { labelled } from '../../report/format.js';
import { PawlError } from '../../system/errors.js';
import { packagePath } from '../../system/folders.js';
import { indent, pluralize } from '../../system/text.js';

/** Each is a patch in `assets/demo/`, on top of the one before. They lie outside the example, so that no agent finds them in a copy. */
const EDITS = [
  { branch: 'count-words', title: "Count each page's words once, and keep the vocabulary in a set" },
  { branch: 'accent-table', title: 'On top of that, split text faster, with a table of accented vowels' },
];

export interface JudgedEdit {
  branch: string;
  title: string;
  /** Against the edit before it. It has passed the guard. */
  timing: Comparison;
  /** How its output differs from the original's, or null if it does not. */
  difference: string | null;
}

/** Commits each edit on a branch of `folder`, a repository of the example site-search, and judges it. */
export async function* judgeEdits(
  folder: string,
  example: InitOptions,
  { onEvent, signal }: Pick<MeasureContext, 'onEvent' | 'signal'>,
): AsyncGenerator<JudgedEdit> {
  const { repo } = await findRepo(folder);
  // The schema requires an agent, although none runs.
  const { settings } = parseSettings({ ...givenSettings(example), agent: 'tuner' }, 'the example');
  const original = await git(folder, ['rev-parse', 'HEAD']);
  const runner = await openTemporaryRunner(repo, settings.worktree_root, { onEvent });
  try {
    const unknown = { runner, bench: benchOf(settings), rules: settings, seed: freshSeed(), onEvent, signal };
    const baseline = await takeBaseline(unknown, original);
    if ('failed' in baseline) throw new NoScoreError('A', baseline.failed);
    const bench = { ...unknown.bench, benchmark_format: baseline.format };
    const context = { ...unknown, bench, method: baseline.method };
    const outputs = new OutputComparer(context, original, outputSeeds(context));
    let before: { commit: string; score: number } = baseline.scored;
    for (const edit of EDITS) {
      const commit = await commitEdit(folder, edit);
      const level = levelOf(context, baseline.noise, before.score);
      // The loop does not time an edit whose output differs. The demo does, to show what timing alone would let through.
      const timing = await compareCommits(context, before.commit, commit, { level });
      yield { ...edit, timing, difference: await differenceOf(outputs, commit) };
      before = timing.b;
    }
  } finally {
    await runner.close();
  }
}

async function commitEdit(folder: string, { branch, title }: (typeof EDITS)[number]): Promise<string> {
  await git(folder, ['switch', '-q', '-c', branch]);
  await git(folder, ['apply', '--ignore-whitespace', packagePath('assets/demo', `${branch}.patch`)]);
  await git(folder, ['commit', '-q', '-a', '-m', title]);
  return git(folder, ['rev-parse', 'HEAD']);
}

async function differenceOf(outputs: OutputComparer, commit: string): Promise<string | null> {
  const comparison = await outputs.compare(commit);
  if (comparison.result === 'failed') throw new NoScoreError('B', comparison.sample);
  if (comparison.result === 'unusable') throw new PawlError(`The output command does not work. ${comparison.fault}`);
  return comparison.result === 'changed' ? comparison.difference : null;
}

export function describeEdit({ title, timing, difference }: JudgedEdit): string {
  const { a, b, verdict, pairs } = timing;
  const scores = formatScores({ before: Math.round(a.score), after: Math.round(b.score), unit: 'ms' });
  const speed = { better: 'faster', worse: 'slower', same: 'no faster', inconclusive: 'too noisy to tell' }[verdict];
  const ratio = describeRatio(timing);
  const outcome =
    difference !== null
      ? 'CAUGHT. It changes a result, so its speed does not count.'
      : verdict === 'better'
        ? 'PROVEN. It is faster, with the same results.'
        : 'NOT PROVEN. These runs do not show a gain. A quieter machine may.';
  const rows = labelled([
    ['Tests', 'passed'],
    ['Time', `${speed}: ${scores}, from ${pluralize(pairs, 'pair')} of runs${ratio ? `\n${ratio}` : ''}`],
    [
      'Output',
      difference === null
        ? `the same as the original's, on ${OUTPUT_SEEDS} random sites`
        : `differs from the original's, in ${difference}`,
    ],
    ['Verdict', outcome],
  ]);
  return `${title}\n${indent(rows)}`;
}
