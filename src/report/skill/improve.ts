import type { ImproveEvent, ImproveResult, SkillOutcome } from '../../skill/improve/options.js';
import { indent, oneLine, pluralize, shellQuote } from '../../system/text.js';
import { describeSpending } from '../format.js';
import { changedOnly, describeDecision, stateOf, underTitle } from './history.js';
import { displayPath, reviewCommandLine, undoCommand } from './stages.js';

const STOPS: Record<SkillOutcome['stop_reason'], string> = {
  nothing_left: 'nothing is left to try',
  max_iterations: 'the last iteration is done (--max-iterations)',
  budget_exhausted: 'the budget is used up (--max-cost, --max-calls). Another run reuses the trials that were scored',
  plateau: 'the last iterations kept nothing (--plateau-window)',
  oscillation: 'the next edit would only undo an earlier one',
  errors: 'errors',
};

/** A line of progress, or undefined for an event that needs none. */
export function describeEvent(event: ImproveEvent): string | undefined {
  switch (event.type) {
    case 'resumed':
      return `Carrying on with the interrupted run. So far: ${describeSpending(event.spent)}`;
    case 'attempt_started':
      return `${displayPath(event.skill)}: iteration ${event.iteration}${event.retry > 0 ? `, retry ${event.retry}` : ''}`;
    case 'candidate_chosen':
      return `  trying ${event.candidate_id}: ${event.title}`;
    case 'trials_started':
      return event.trials > 0
        ? `  running ${pluralize(event.trials, 'trial')} of ${pluralize(event.tasks, 'task')}`
        : undefined;
    case 'attempt_failed':
      return `  error: ${oneLine(event.message, 600)}`;
    case 'change_decided':
      return event.change.iteration === null ? undefined : `  ${stateOf(event.change)}: ${event.change.reason}`;
    case 'skill_finished':
      return event.outcome.error ? `pawl: ${event.outcome.error.message}` : undefined;
    default:
      return undefined;
  }
}

/** What changed and on what evidence, what it cost, how to undo it, and what to do next. */
export function describeImprovement(
  result: ImproveResult,
  { diffs, paths }: { diffs: boolean; paths?: readonly string[] },
): string {
  const { skills, spent, dry_run } = result;
  const eventful = skills.filter(({ changes, error, mode }) => changes.length > 0 || error || mode !== 'repairs');
  const ending = [
    tally(result),
    ...(spent.calls > 0 ? [describeSpending(spent)] : []),
    ...remainingFindings(skills, paths),
    ...(dry_run ? ['This was a dry run: nothing was written, and no model was called.'] : advice(skills)),
  ];
  const outcomes = eventful.map((outcome) => describeOutcome(outcome, diffs, skills.length === 1));
  return [...outcomes, ending.join('\n')].join('\n\n');
}

/** An error is already on stderr. It is repeated only when there are several skills, as it may have scrolled away. */
function describeOutcome(outcome: SkillOutcome, diffs: boolean, alone: boolean): string {
  const { path, changes, stop_reason, mode, undo, error } = outcome;
  const lines = changes.flatMap((change) => [
    describeDecision(change),
    ...(diffs && change.decision === 'keep' ? [underTitle(changedOnly(change.diff))] : []),
  ]);
  if (error) lines.push(alone ? 'Stopped by an error.' : `Stopped: ${oneLine(error.message, 300)}`);
  else if (mode !== 'repairs') lines.push(`Stopped: ${STOPS[stop_reason]}.`);
  if (undo) lines.push(`To undo: ${undoCommand(undo)}`);
  return [displayPath(path), ...lines.map((line) => indent(line))].join('\n');
}

function tally({ skills }: ImproveResult): string {
  const changes = skills.flatMap((skill) => skill.changes);
  const repairs = changes.filter(({ basis }) => basis === 'repair').length;
  const kept = changes.filter(({ decision }) => decision === 'keep').length - repairs;
  const queued = changes.filter(({ decision }) => decision === 'pending_promote').length;
  const failed = skills.filter(({ error }) => error).length;
  const parts = [
    repairs > 0 && pluralize(repairs, 'repair'),
    kept > 0 && `${pluralize(kept, 'edit')} kept`,
    queued > 0 && `${queued} queued for review`,
    changes.length > repairs + kept + queued && `${changes.length - repairs - kept - queued} turned down`,
    failed > 0 && `${failed} stopped by an error`,
  ].filter(Boolean);
  return `${pluralize(skills.length, 'skill')}: ${parts.join(', ') || 'nothing changed'}.`;
}

function remainingFindings(skills: readonly SkillOutcome[], paths: readonly string[] = []): string[] {
  const sum = (level: 'errors' | 'warnings'): number =>
    skills.reduce((total, { remaining }) => total + (remaining?.[level] ?? 0), 0);
  if (sum('errors') + sum('warnings') === 0) return [];
  const found = `${pluralize(sum('errors'), 'error')} and ${pluralize(sum('warnings'), 'warning')}`;
  const given = paths.length === 1 && paths[0] ? shellQuote(paths[0]) : argumentFor(skills);
  return [`Left for you, with no certain repair: ${found}.`, `To see them: pawl skill check ${given}`];
}

function advice(skills: readonly SkillOutcome[]): string[] {
  const queuing = skills.filter(({ changes }) => changes.some(({ decision }) => decision === 'pending_promote'));
  const roots = [...new Set(queuing.flatMap(({ state_root }) => state_root ?? []))];
  const unproven = skills.filter(({ mode }) => mode === 'no_suite');
  const onlyRepairs = skills.every(({ mode }) => mode === 'repairs') && skills.some(({ error }) => !error);
  const lines = roots.map((root) => `To decide on what is queued: ${reviewCommandLine(root, '--list')}`);
  if (unproven.length > 0) {
    lines.push('With no task suite, no edit can be proven.');
    lines.push(`To draft one: pawl skill suite ${argumentFor(unproven)} --agent AGENT`);
  }
  if (onlyRepairs) lines.push("Only repairs were tried. To try a model's edits, add --agent, such as --agent claude.");
  return lines;
}

function argumentFor(skills: readonly SkillOutcome[]): string {
  return skills.length === 1 && skills[0] ? shellQuote(displayPath(skills[0].path)) : 'PATH';
}
