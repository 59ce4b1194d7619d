// The files of `.pawl/attempts/`.
import { diffsOf } from '../../git/diff.js';
import type { Repo } from '../../git/git.js';
import { formatScore } from '../../measure/score.js';
import { describeCases } from '../../measure/verdict/case-table.js';
import { formatNumber, oneLine, pluralize } from '../../system/text.js';
import { attemptsIn, type JudgedAttempt } from '../attempt-details.js';
import { bullets, compose } from '../prompts/briefing.js';
import type { RoundRecord } from '../state/records.js';
import type { Conceal } from './conceal.js';

/** The folder is checked for every call, so it must not grow for ever. */
const MOST_ATTEMPTS = 200;
const LONGEST_DIFF = 200_000;

interface Listed {
  attempt: JudgedAttempt;
  record: RoundRecord;
  folder: string;
}

/** By commit. */
type KnownDiffs = Map<string, string>;

/** Each file's text, by its path. */
export async function attemptFiles(
  repo: Repo,
  history: readonly RoundRecord[],
  { conceal, isHidden, diffs }: { conceal: Conceal; isHidden: (path: string) => boolean; diffs: KnownDiffs },
): Promise<Map<string, string>> {
  const recent = history.slice(-MOST_ATTEMPTS).flatMap((record) =>
    attemptsIn(record)
      .sort((a, b) => (a.entrant ?? 0) - (b.entrant ?? 0))
      .map((attempt, at) => ({ attempt, record, folder: folderOf(attempt, `round_${record.iteration}_${at + 1}`) })),
  );
  const listed = recent.slice(-MOST_ATTEMPTS);
  await updateDiffs(repo, listed, diffs);
  const isCut = listed.length < recent.length || history.length > MOST_ATTEMPTS;
  const files = new Map([['index.md', conceal(indexOf(listed, isCut))]]);
  for (const { attempt, record, folder } of listed) {
    const diff = diffs.get(attempt.commit ?? '');
    const texts = {
      'result.md': conceal(resultOf(attempt, record)),
      'change.diff': diff && withoutHiddenFiles(diff, isHidden),
      'notes.md': attempt.notes,
      'output.txt': attempt.output && conceal(attempt.output),
    };
    for (const [name, text] of Object.entries(texts)) if (text) files.set(`${folder}/${name}`, `${text}\n`);
  }
  return files;
}

/** Under OMC a model wrote the plan ids, so one may be unfit for a folder's name. */
function folderOf({ plan_id }: JudgedAttempt, otherwise: string): string {
  return /^round_\d+_\w{1,60}$/.test(plan_id) ? plan_id : otherwise;
}

async function updateDiffs(repo: Repo, listed: readonly Listed[], diffs: KnownDiffs): Promise<void> {
  const wanted = new Set(listed.flatMap(({ attempt }) => attempt.commit ?? []));
  for (const commit of diffs.keys()) if (!wanted.has(commit)) diffs.delete(commit);
  const missing = [...wanted].filter((commit) => !diffs.has(commit));
  const read = await diffsOf(repo, missing, LONGEST_DIFF);
  for (const commit of missing) diffs.set(commit, read.get(commit)?.text ?? '');
}

/** An attempt that made a file in a hidden one's place has that file's lines in its diff. */
function withoutHiddenFiles(diff: string, isHidden: (path: string) => boolean): string {
  const files = diff.split(/(?<=\n)(?=diff --git )/);
  return files.filter((file) => !isHidden(file.match(/^diff --git "?a\/(.*)"? "?b\/\1"?\n/)?.[1] ?? '')).join('');
}

function scoreOf({ score }: JudgedAttempt, { unit }: RoundRecord): string {
  return score === null ? 'none' : formatScore(score, unit, 10);
}

function indexOf(listed: readonly Listed[], isCut: boolean): string {
  if (listed.length === 0) return '# Earlier attempts\n\nNothing has been tried yet.\n';
  const rows = listed.map(({ attempt, record, folder }) => {
    const cells = [folder, attempt.verdict, scoreOf(attempt, record), attempt.parent ?? '', attempt.hypothesis];
    return `| ${cells.map((cell) => oneLine(cell).replaceAll('|', '\\|')).join(' | ')} |\n`;
  });
  return compose(
    '# Earlier attempts',
    `Each has a folder with \`result.md\` and, where there was one, \`change.diff\`, its author's \`notes.md\` and the end of its \`output.txt\`. A diff is against the best version of its round, and \`git apply -3\` brings it back.${isCut ? ` Only the latest ${pluralize(MOST_ATTEMPTS, 'attempt')} are here.` : ''}`,
    `| Folder | Verdict | Score | Parent | Hypothesis |\n|---|---|---|---|---|\n${rows.join('')}`,
  );
}

function resultOf(attempt: JudgedAttempt, record: RoundRecord): string {
  const { hypothesis, verdict, failure_analysis, reverted, parent, job, together, sub_scores, summary } = attempt;
  const before = record.baseline_score;
  const subScores = Object.entries(sub_scores).map(([name, value]) => `${oneLine(name)}: ${formatNumber(value)}`);
  return compose(
    `# ${oneLine(hypothesis, 2000) || attempt.plan_id}`,
    bullets([
      `Verdict: ${verdict}`,
      `Score: ${scoreOf(attempt, record)}${before === null ? '' : `, in a round that began at ${formatScore(before, record.unit, 10)}`}`,
      `Family: ${attempt.approach_family}`,
      parent && `Parent: ${parent} (${job})`,
      together && `Kept as one change: ${together.join(', ')}`,
      attempt.unfinished && 'Its author called it unfinished.',
      attempt.cut_off && `${oneLine(attempt.cut_off, 500)} What it had left was measured.`,
    ]),
    failure_analysis?.why,
    reverted && `The user took it out: ${reverted.because}`,
    summary && `## Its author's summary\n\n${summary}`,
    attempt.estimate?.cases && `## Cases\n\n${describeCases(attempt.estimate)}`,
    subScores.length > 0 && `## Sub-scores\n\n${bullets(subScores)}`,
  );
}
