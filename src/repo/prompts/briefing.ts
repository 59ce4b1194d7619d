// The parts that the prompts share. None of them mentions the holdout, a hidden file or a path of the user's checkout.
import { unitOfSubScore } from '../../measure/formats/read-score.js';
import type { HotFunction, Profile } from '../../measure/profile/profile.js';
import { formatScore } from '../../measure/score.js';
import { formatChange } from '../../measure/verdict/rejections.js';
import type { Method, ScoredCommit } from '../../measure/verdict/types.js';
import { clip, duration, formatNumber, oneLine } from '../../system/text.js';
import type { Phase } from '../config/goal.js';
import type { Harness } from '../config/harness.js';
import type { Instructions } from '../config/instructions.js';
import type { Settings } from '../config/settings.js';

/** What every role is told about a round. */
export interface Briefing {
  round: number;
  settings: Settings;
  goal: string;
  phase: Phase | undefined;
  harness: Harness;
  instructions: Instructions[];
  baseline: Omit<ScoredCommit, 'commit'>;
  incumbent: ScoredCommit;
  method: Method | undefined;
  /** The least gain that the verdict can tell from noise; 0 on a deterministic benchmark. */
  detectable: number;
  /** How long a benchmark run takes, if known. */
  benchmarkSeconds: number | undefined;
  profile: Exclude<Profile, { failure: string }> | undefined;
  hasProbes: boolean;
  digest: string;
  /** Takes quotes of hidden files out of a command's output. */
  conceal(text: string): string;
}

/** Joins the parts of a prompt, leaving out the empty ones. */
export function compose(...parts: readonly (string | false | undefined | null)[]): string {
  return parts.filter(Boolean).join('\n\n');
}

/** Quotes text that someone else wrote, in a code fence that the text cannot close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trim()}\n${fence}`;
}

export function bullets(items: readonly (string | false | undefined | null)[]): string {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join('\n');
}

export function opening(
  { round, settings }: Briefing,
  role: string,
  job: string,
  held = 'the best version so far',
): string {
  return `You are the ${role} in round ${round} of an unattended loop that improves this repository against a benchmark. ${job} Nobody is there to answer questions. The working folder holds ${held}, and all paths are relative to it. ${timeLimit(settings)}`;
}

export function timeLimit({ agent_timeout_s: seconds }: Settings): string {
  return `Your time limit is ${formatNumber(seconds)} seconds${seconds >= 90 ? ` (${duration(seconds)})` : ''}, after which you are stopped.`;
}

export function goalSection({ goal, phase, instructions }: Briefing): string {
  return compose(
    `## The user's goal\n\n${fenced(clip(goal, 12_000), 'markdown')}`,
    phase && `The current phase of that goal is: ${phase.text}`,
    instructionsSection(instructions),
  );
}

const LONGEST_INSTRUCTIONS = 16_000;

export function instructionsSection(files: readonly Instructions[]): string | false {
  const limit = Math.floor(LONGEST_INSTRUCTIONS / files.length);
  return (
    files.length > 0 &&
    compose(
      "## The repository's instructions\n\nFollow them, except where this task says otherwise.",
      ...files.map(
        ({ path, text }) =>
          `\`${path}\`${text.length > limit ? ', cut short' : ''}:\n\n${fenced(clip(text, limit), 'markdown')}`,
      ),
    )
  );
}

const MOST_SUB_SCORES = 40;

/**
 * If there are too many, it keeps the guarded ones and those that the goal names, then the cases with the largest values,
 * then those that have moved since the baseline.
 */
function subScoresNow({ incumbent, baseline, goal, method, settings }: Briefing): string | false {
  const cases = new Set(method?.cases);
  const words = new Set(goal.match(/[\p{L}\p{N}_./-]*[\p{L}\p{N}_]/gu));
  const rank = ([name, value]: [string, number]): number => {
    if (Object.hasOwn(settings.guard_metrics, name) || words.has(name)) return 0;
    return cases.has(name) ? 1 : baseline.sub_scores[name] === value ? 3 : 2;
  };
  const all = Object.entries(incumbent.sub_scores).sort(
    (a, b) => rank(a) - rank(b) || (rank(a) === 1 ? b[1] - a[1] : 0),
  );
  const shown = all
    .slice(0, MOST_SUB_SCORES)
    .map(
      ([name, value]) =>
        `${clip(name, 60)} ${formatScore(value, unitOfSubScore(name, settings.benchmark_format, method))}`,
    );
  const rest = all.length > shown.length ? `, and ${all.length - shown.length} more that are not listed` : '';
  return all.length > 0 && `Sub-scores now: ${shown.join(', ')}${rest}.`;
}

export function situation(briefing: Briefing): string {
  const { settings, incumbent, detectable } = briefing;
  const code = (items: readonly string[]): string => clip(items.map((item) => `\`${item}\``).join(', '), 3000);
  const better = settings.benchmark_direction === 'higher_is_better' ? 'Higher' : 'Lower';
  const { unit, cases = [] } = briefing.method ?? {};
  const metric =
    settings.primary_metric === 'primary' ? 'The score' : `The score, \`${clip(settings.primary_metric, 100)}\`,`;
  const guarded = Object.keys(settings.guard_metrics);
  return compose(
    goalSection(briefing),
    '## How a change is judged',
    bullets([
      `The harness runs \`${settings.benchmark_command}\` itself, on a clean checkout. No number that an agent reports counts.`,
      `${better} is better. ${metric} is now ${formatScore(incumbent.score, unit, detectable > 0 ? undefined : 12)}${settings.target_value === null ? '' : `; the target is ${formatScore(settings.target_value, unit)}`}.`,
      cases.length > 1 &&
        `It is the geometric mean of ${cases.length} cases, and each is judged too. A gain in one case is enough, and no case may vanish or worsen by over ${formatNumber(settings.regression_threshold * 100)}%.`,
      subScoresNow(briefing),
      detectable > 0 &&
        `The benchmark is noisy, so only scores that were taken side by side compare. A gain of about ${formatChange(detectable, incumbent.score, unit)} is nearly sure to be confirmed, and one of half that may be missed.`,
      settings.min_gain !== 0 && `A gain under ${settings.min_gain} is not kept.`,
      settings.guard_command && `\`${settings.guard_command}\` must still pass.`,
      settings.same_output_command &&
        `\`${settings.same_output_command}\` must print exactly what it does now${settings.output_tolerance > 0 ? ` (numbers may differ by a share of ${settings.output_tolerance})` : ''}, for any integer in PAWL_SEED.`,
      settings.memory_limit !== null &&
        `The benchmark's peak memory may grow by at most ${settings.memory_limit}${typeof settings.memory_limit === 'number' ? ' MB' : ''}.`,
      'Unless the goal allows it, all that callers and plug-ins can rely on must stay the same, whether or not a test covers it.',
      settings.audit_above === 0 &&
        'An auditor runs both versions on unusual inputs and repeated calls, and any such change in behaviour loses.',
      guarded.length > 0 &&
        `These sub-scores may not worsen by over ${formatNumber(settings.regression_threshold * 100)}%: ${code(guarded)}.`,
      settings.editable_files.length > 0 && `Only these paths may change: ${code(settings.editable_files)}.`,
      settings.sealed_files.length > 0 &&
        `These are sealed. Read them freely, but adding, changing or removing anything that matches disqualifies the attempt: ${code(settings.sealed_files)}.`,
      "The gain must hold for real users. Unless the goal allows it, special-casing the benchmark's inputs, skipping work that it does not check, or keeping answers between its repetitions is cheating, and is looked for.",
    ]),
  );
}

export function historySection({ digest, round }: Briefing): string {
  return compose(
    `## What has been tried\n\n${digest}`,
    round > 1 &&
      "`.pawl/attempts/` has each attempt's diff, result, notes and output, and `index.md` there lists them. Read those near your idea before you start: an attempt that lost may be one step from a gain, and its diff can be used again.",
  );
}

export function describeHotFunction({ name, file, line }: HotFunction): string {
  return `\`${oneLine(name, 120)}\` (${oneLine(file)}${line > 0 ? `:${line}` : ''})`;
}

export function profileSection({ profile, conceal }: Briefing): string | undefined {
  if (!profile) return undefined;
  if ('text' in profile) return `## A profile of the best version so far\n\n${fenced(conceal(profile.text))}`;
  const percent = (share: number): string => `${formatNumber(100 * share, 2)}%`;
  const lines = profile.functions.map((hot) => {
    const { share, total_share: total = share } = hot;
    return `${percent(share)} ${describeHotFunction(hot)}${total > 1.2 * share ? `; ${percent(total)} with all that it calls` : ''}`;
  });
  return compose(
    '## A profile of the best version so far',
    'The hottest functions that you may change, with their share of the samples in one run of the benchmark. Time in libraries and built-ins counts for the function that called them. The profile is of the whole process, so check in the benchmark which part is timed.',
    bullets(lines),
  );
}

export function customRules({ harness }: Briefing): string | undefined {
  return harness.customRules
    ? `## The user's rules\n\n${fenced(clip(harness.customRules, 8000), 'markdown')}`
    : undefined;
}

export function planSection(plan: object): string {
  return `## The plan\n\n${fenced(JSON.stringify(plan, null, 2), 'json')}`;
}

export const READ_ONLY = 'Read the code as much as you need. Write no files here.';

export const THROWAWAY =
  'You have a shell, and this folder is thrown away afterwards, so run, profile and try whatever helps. `.pawl/try` checks and scores what you have changed. Install nothing.';

export function replySection(fields: readonly (string | false)[]): string {
  return `## Your reply\n\nAnswer with one JSON object and nothing else:\n\n${bullets(fields)}`;
}
