import { type Command, InvalidArgumentError } from 'commander';
import { agentForms, agentMissing, agentSpecFault } from '../../agents/backends/registry.js';
import { type Prices, pricesSchema } from '../../agents/prices.js';
import { agentTerms } from '../../agents/terms.js';
import { describeSuites } from '../../report/skill/estimate.js';
import { DEFAULTS } from '../../skill/defaults.js';
import type { RunEstimate } from '../../skill/improve/options.js';
import { SKILL_ROLES, type SkillRole } from '../../skill/roles.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { readText } from '../../system/files.js';
import { describeIssues, parseUserJson } from '../../system/json.js';
import { pluralize } from '../../system/text.js';
import { finiteNumber, positiveInteger } from '../flag-values.js';
import { askYesNo, canAsk } from '../terminal/ask.js';
import { noteProse } from '../terminal/output.js';

type RoleAgents = Partial<Record<SkillRole, string>>;

export interface AgentFlags {
  agent: string;
  roleAgent?: RoleAgents | undefined;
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
  suites?: RunEstimate['suites'];
}

/** Declares the flags of a command that may call a model. */
export function withAgentFlags(command: Command): Command {
  return command
    .option('--agent <agent>', agentForms('none'), 'none')
    .option(
      '--role-agent <role=agent>',
      `another agent for one of ${SKILL_ROLES.join(', ')}; may be repeated`,
      roleAgent,
    )
    .option('--max-cost <dollars>', 'the most to spend in all', dollars, DEFAULTS.maxCostUsd)
    .option('--max-calls <count>', 'the most agent calls in all', positiveInteger, DEFAULTS.maxCalls)
    .option(
      '--prices <json>',
      'dollars per million tokens, as JSON or a file: {"MODEL": {"input": 2, "output": 10}}',
      prices,
    )
    .option('-y, --yes', "do not ask before spending, and allow a suite's judges to run commands");
}

/** The prefix `skill_` may be left out. */
function roleAgent(value: string, earlier: RoleAgents | undefined): RoleAgents {
  const [, name = '', agent = ''] = /^([\w-]+)=(.+)$/s.exec(value) ?? [];
  const role = SKILL_ROLES.find((known) => known === `skill_${name.replaceAll('-', '_').replace(/^skill_/, '')}`);
  if (!role)
    throw new InvalidArgumentError(`Write it like skill_task=claude:haiku. The roles are ${SKILL_ROLES.join(', ')}.`);
  return { ...earlier, [role]: agent };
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

function agentsOf({ agent, roleAgent = {} }: AgentFlags): string[] {
  return [...new Set([agent, ...Object.values(roleAgent)])];
}

/** Throws unless each agent names a model that can be called from here. Makes no call. */
export function checkAgents(flags: AgentFlags): void {
  for (const agent of agentsOf(flags)) checkAgent(agent);
}

function checkAgent(agent: string): void {
  if (agent === 'none' || agent === 'tuner') {
    throw new UsageError(`This needs a model, and --agent is ${agent}. Give one, such as --agent claude.`);
  }
  const fault = agentSpecFault(agent);
  if (fault) throw new UsageError(fault);
  const missing = agentMissing(agent, process.cwd());
  if (missing) throw new PawlError(missing);
}

/** Checks the agent and shows the estimate. On a terminal without `--yes`, asks the user and throws if they decline. */
export async function approveSpending(
  flags: AgentFlags,
  { calls, feedback, suites = [] }: CallEstimate,
): Promise<void> {
  checkAgents(flags);
  const most = pluralize(Math.min(calls, flags.maxCalls), 'call');
  noteProse(`Up to ${most} to ${agentsOf(flags).join(' and ')}, stopping at $${flags.maxCost}.`);
  for (const line of describeSuites(suites, flags)) noteProse(line);
  noteProse(
    feedback ? 'Excerpts of your feedback will be sent to the model.' : 'No feedback will be sent to the model.',
  );
  for (const term of agentTerms(agentsOf(flags), flags.prices, '--prices')) noteProse(term);
  if (!flags.yes && canAsk() && !(await askYesNo('Go on?'))) throw new PawlError('Cancelled. Nothing was spent.');
}
