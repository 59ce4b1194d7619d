import { describeSuites } from '../../report/skill/estimate.js';
import { describeEvent, describeImprovement } from '../../report/skill/improve.js';
import { improveSkill } from '../../skill/improve/improve.js';
import type { ImproveEvent, ImproveOptions, RunEstimate, SkillOutcome } from '../../skill/improve/options.js';
import { UsageError } from '../../system/errors.js';
import { pluralize } from '../../system/text.js';
import { ImproveBoard } from '../terminal/improve-board.js';
import { interruptible } from '../terminal/interrupt.js';
import { canRedraw, hideLive, showLive } from '../terminal/live.js';
import { note, noteProse, printJson, printProse } from '../terminal/output.js';
import { type AgentFlags, approveSpending, checkAgents } from './agent-flags.js';
import { noteCallEvent } from './agent-run.js';
import { raiseExitCode } from './exit-code.js';

type SharedFlags =
  'taskSuite' | 'stateRoot' | 'maxIterations' | 'maxRetries' | 'plateauWindow' | 'allowUnproven' | 'dryRun';

interface ImproveFlags extends AgentFlags, Pick<ImproveOptions, SharedFlags> {
  target?: string[];
  source?: string[];
  json?: boolean;
  strict?: boolean;
}

export async function improveCommand(paths: string[], flags: ImproveFlags): Promise<void> {
  if (flags.agent !== 'none' || flags.roleAgent) checkAgents(flags);
  const path = [...paths, ...(flags.target ?? [])];
  if (path.length === 0) throw new UsageError('Name a skill: pawl skill improve my-skill');
  const board = canRedraw() && flags.agent !== 'none' ? new ImproveBoard(flags.maxCost) : undefined;
  const result = await interruptible((signal) =>
    improveSkill({
      ...flags,
      path,
      sources: flags.source,
      roleAgents: flags.roleAgent,
      maxCostUsd: flags.maxCost,
      allowCommands: flags.yes,
      approve: (estimate) => approveSpending(flags, estimate),
      onEvent: board ? showOn(board) : showProgress,
      signal,
    }).catch((error: unknown) => {
      if (signal.aborted) note('Run the same command again to carry on.');
      throw error;
    }),
  );
  if (result.estimate) noteProse(describeEstimate(result.estimate, flags));
  if (flags.json) printJson({ format_version: 1, ...result });
  const alone = result.skills.length === 1 ? result.skills[0] : undefined;
  const onlyAnError = alone?.error && alone.changes.length === 0 && result.spent.calls === 0;
  const diffs = !flags.json && (result.dry_run || alone !== undefined);
  if (!onlyAnError) (flags.json ? noteProse : printProse)(describeImprovement(result, { diffs, paths: path }));
  for (const outcome of result.skills)
    raiseExitCode(outcome.error?.exit_code ?? (flags.strict && failsStrict(outcome) ? 1 : 0));
}

function describeEstimate({ calls, suites }: RunEstimate, flags: AgentFlags): string {
  const found =
    suites.length > 0 ? describeSuites(suites, flags) : ['No task suite was found, so no edit could be proven.'];
  return [...found, `The run would make up to ${pluralize(Math.min(calls, flags.maxCalls), 'call')}.`].join('\n');
}

function showProgress(event: ImproveEvent): void {
  if (event.type === 'rate_limited' || event.type === 'warning') noteCallEvent(event);
  const line = describeEvent(event);
  if (line) noteProse(line);
}

function showOn(board: ImproveBoard): (event: ImproveEvent) => void {
  return (event) => {
    if (event.type !== 'trials_started') showProgress(event);
    board.take(event);
    if (board.busy) showLive(() => board.lines());
    else hideLive();
  };
}

function failsStrict({ changes, remaining }: SkillOutcome): boolean {
  return changes.some(({ decision }) => decision !== 'keep') || Boolean(remaining?.errors);
}
