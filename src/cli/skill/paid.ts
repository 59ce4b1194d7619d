import { type Command, InvalidArgumentError } from 'commander';
import type { CallEvent, Tally } from '../../agents/calls.js';
import { describeSpending } from '../../report/spending.js';
import { DEFAULTS } from '../../skill/defaults.js';
import type { Model } from '../../skill/model.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { count } from '../../system/text.js';
import { canAsk, confirm } from '../ask.js';
import { finiteNumber, positiveInteger } from '../options.js';
import { note } from '../output.js';
import { noteProse } from './prose.js';

export interface PaidFlags {
  agent: string;
  maxCost: number;
  maxCalls: number;
  yes?: boolean | undefined;
}

interface Estimate {
  /** The most calls that the command may make, before `--max-calls`. */
  calls: number;
  /** Whether words from the user's sessions or notes will be in a prompt. */
  feedback: boolean;
}

/** Declares the flags of a command that may call a model. */
export function withPaidFlags(command: Command): Command {
  return command
    .option('--agent <agent>', 'none, claude, codex, gemini, opencode, anthropic:MODEL, command:CMD, …', 'none')
    .option('--max-cost <dollars>', 'the most to spend in all', dollars, DEFAULTS.maxCostUsd)
    .option('--max-calls <count>', 'the most agent calls in all', positiveInteger, DEFAULTS.maxCalls)
    .option('-y, --yes', "do not ask before spending, and allow a suite's judges to run commands");
}

function dollars(value: string): number {
  if (finiteNumber(value) <= 0) throw new InvalidArgumentError('Give an amount above 0.');
  return Number(value);
}

/** Throws unless `agent` names a model that can be called from here. Makes no call. */
export async function checkAgent(agent: string): Promise<void> {
  const { agentMissing, agentSpecFault } = await import('../../agents/spec.js');
  if (agent === 'none' || agent === 'tuner') {
    throw new UsageError(`This needs a model, and --agent is ${agent}. Give one, such as --agent claude.`);
  }
  const fault = agentSpecFault(agent);
  if (fault) throw new UsageError(fault);
  const missing = agentMissing(agent, process.cwd());
  if (missing) throw new PawlError(missing);
}

/** Checks the agent and shows the estimate. On a terminal it asks, unless `--yes`, and throws on a no. */
export async function approveSpending(flags: PaidFlags, { calls, feedback }: Estimate): Promise<void> {
  await checkAgent(flags.agent);
  const { agentCaveat } = await import('../../agents/spec.js');
  noteProse(
    `Up to ${count(Math.min(calls, flags.maxCalls), 'call')} to ${flags.agent}, stopping at $${flags.maxCost}.`,
  );
  noteProse(
    feedback ? 'Excerpts of your feedback will be sent to the model.' : 'No feedback will be sent to the model.',
  );
  const caveat = agentCaveat(flags.agent);
  if (caveat) noteProse(caveat);
  if (!flags.yes && canAsk() && !(await confirm('Go on?'))) throw new PawlError('Cancelled. Nothing was spent.');
}

interface RunOptions {
  stateRoot: string;
  signal?: AbortSignal;
  onEvent?: (event: CallEvent) => void;
}

/** Asks for approval, then opens the model. Its calls are recorded in a new run under `stateRoot`. */
export async function openPaid(flags: PaidFlags, options: Estimate & RunOptions): Promise<Model> {
  await approveSpending(flags, options);
  return openRun(flags, options);
}

/** Opens the model for a run that is approved already. Default: a new run. */
export async function openRun(flags: PaidFlags, options: RunOptions, runId?: string): Promise<Model> {
  const { openModel } = await import('../../skill/model.js');
  const { makeStateRoot, newId, runFolder } = await import('../../skill/state-root.js');
  return openModel({
    agent: flags.agent,
    folder: runFolder(makeStateRoot(options.stateRoot), runId ?? newId()),
    maxCostUsd: flags.maxCost,
    maxCalls: flags.maxCalls,
    onEvent: options.onEvent ?? noteCallEvent,
    signal: options.signal,
  });
}

/** Says what a person must know about calls: pauses and warnings. */
export function noteCallEvent(event: CallEvent): void {
  if (event.type === 'rate_limited') note(`Rate limit: waiting ${Math.ceil(event.wait_s)} s. ${event.message}`);
  if (event.type === 'warning') note(`warning: ${event.message}`);
}

export function noteSpending(spent: Tally): void {
  note(describeSpending(spent));
}
