import { type Command, InvalidArgumentError } from 'commander';
import { agentForms, agentMissing, agentSpecFault } from '../../agents/backends/registry.js';
import type { CallEvent } from '../../agents/calls/types.js';
import { AgentUnavailable } from '../../agents/calls/unavailable.js';
import { type Prices, pricesSchema } from '../../agents/prices.js';
import { agentTerms } from '../../agents/terms.js';
import { describePause, describeSpending } from '../../report/format.js';
import { type AgentSession, openAgentSession } from '../../skill/agent-session.js';
import { DEFAULTS } from '../../skill/defaults.js';
import { withResumableRun } from '../../skill/improve/resume.js';
import { runFolder } from '../../skill/state-root.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { describeIssues, parseUserJson } from '../../system/json.js';
import { pluralize } from '../../system/text.js';
import { finiteNumber, positiveInteger } from '../flag-values.js';
import { askYesNo, canAsk } from '../terminal/ask.js';
import { interruptible } from '../terminal/interrupt.js';
import { note, noteProse } from '../terminal/output.js';

export interface AgentFlags {
  agent: string;
  maxCost: number;
  maxCalls: number;
  prices?: Prices | undefined;
  yes?: boolean | undefined;
}

interface CallEstimate {
  /** The most calls that the command may make, before `--max-calls`. */
  calls: number;
  /** Whether words from the user's sessions or notes will be in a prompt. */
  feedback: boolean;
}

/** Declares the flags of a command that may call a model. */
export function withAgentFlags(command: Command): Command {
  return command
    .option('--agent <agent>', agentForms('none'), 'none')
    .option('--max-cost <dollars>', 'the most to spend in all', dollars, DEFAULTS.maxCostUsd)
    .option('--max-calls <count>', 'the most agent calls in all', positiveInteger, DEFAULTS.maxCalls)
    .option(
      '--prices <json>',
      'dollars per million tokens, as JSON or a file: {"MODEL": {"input": 2, "output": 10}}',
      prices,
    )
    .option('-y, --yes', "do not ask before spending, and allow a suite's judges to run commands");
}

function dollars(value: string): number {
  if (finiteNumber(value) <= 0) throw new InvalidArgumentError('Give an amount above 0.');
  return Number(value);
}

function prices(value: string): Prices {
  const isInline = /^\s*[{[]/.test(value);
  const text = isInline ? value : readText(value);
  if (text === undefined) throw new InvalidArgumentError('Give JSON, or a file that holds it. There is no such file.');
  const result = pricesSchema.safeParse(parseUserJson(text, isInline ? '--prices' : value));
  if (result.success) return result.data;
  throw new InvalidArgumentError(
    `Write it like {"MODEL": {"input": 2, "output": 10}}.\n${describeIssues(result.error.issues)}`,
  );
}

/** Throws unless `agent` names a model that can be called from here. Makes no call. */
export function checkAgent(agent: string): void {
  if (agent === 'none' || agent === 'tuner') {
    throw new UsageError(`This needs a model, and --agent is ${agent}. Give one, such as --agent claude.`);
  }
  const fault = agentSpecFault(agent);
  if (fault) throw new UsageError(fault);
  const missing = agentMissing(agent, process.cwd());
  if (missing) throw new PawlError(missing);
}

/** Checks the agent and shows the estimate. On a terminal without `--yes`, asks the user and throws if they decline. */
export async function approveSpending(flags: AgentFlags, { calls, feedback }: CallEstimate): Promise<void> {
  checkAgent(flags.agent);
  const most = pluralize(Math.min(calls, flags.maxCalls), 'call');
  noteProse(`Up to ${most} to ${flags.agent}, stopping at $${flags.maxCost}.`);
  noteProse(
    feedback ? 'Excerpts of your feedback will be sent to the model.' : 'No feedback will be sent to the model.',
  );
  for (const term of agentTerms([flags.agent], flags.prices, '--prices')) noteProse(term);
  if (!flags.yes && canAsk() && !(await askYesNo('Go on?'))) throw new PawlError('Cancelled. Nothing was spent.');
}

/**
 * Runs `work` with the agent, which `approveSpending` has checked. After an interruption, a limit or a failed log-in, a
 * command with the same `inputs` resumes the run, and so reuses the replies that were paid for.
 */
export async function withAgentRun<T>(
  flags: AgentFlags,
  { stateRoot, inputs }: { stateRoot: string; inputs: [command: string, ...unknown[]] },
  work: (session: AgentSession, signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { agent, maxCost: maxCostUsd, maxCalls, prices } = flags;
  const [command, ...rest] = inputs;
  const result = await interruptible((signal) => {
    const shared = { onEvent: noteCallEvent, signal };
    return withResumableRun(stateRoot, [command, agent, ...rest], shared, async (runId, resumed) => {
      const folder = runFolder(stateRoot, runId);
      const session = await openAgentSession({ agent, folder, maxCostUsd, maxCalls, prices, ...shared });
      if (resumed) note('Carrying on with the interrupted run.');
      try {
        return await work(session, signal);
      } catch (error) {
        // Any other failure ends the run, or the next command would get the same replies again.
        if (error instanceof PawlError && !(error instanceof AgentUnavailable) && !signal.aborted) return error;
        throw error;
      } finally {
        note(describeSpending(session.client.spending()));
      }
    });
  });
  if (result instanceof PawlError) throw result;
  return result;
}

/** Prints the call events that the user needs to see: pauses and warnings. */
export function noteCallEvent(event: CallEvent): void {
  if (event.type === 'rate_limited') note(describePause(event));
  if (event.type === 'warning') note(`warning: ${event.message}`);
}
