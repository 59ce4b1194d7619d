import type { Agent, Price } from '../../agents/agent.js';
import type { CallEvent, Tally } from '../../agents/calls/types.js';
import type { HistoryItem } from '../history.js';
import type { SkillRole } from '../roles.js';
import type { EvaluateEvent } from '../trial/evaluator.js';
import type { Judge } from '../trial/judge.js';

export interface ImproveOptions {
  /** A skill's folder, its SKILL.md, a tree of skills, or an instruction file such as AGENTS.md. */
  path: string | readonly string[];
  /** As `--agent` takes it, or an agent of your own. With none, only repairs are made. */
  agent?: string | Agent | undefined;
  /** Other agents for single roles, such as a cheap one for `skill_task`. */
  roleAgents?: Partial<Record<SkillRole, string | Agent>> | undefined;
  /** Default: the suite in each skill's folder. */
  taskSuite?: string | undefined;
  /** Scores every task, in place of the suite's own judges. */
  judge?: Judge | undefined;
  /** Lets the suite's `command` and `pytest` judges run. */
  allowCommands?: boolean | undefined;
  /** Feedback files, memory files or notes. */
  sources?: readonly string[] | undefined;
  stateRoot?: string | undefined;
  /** Default: 5. */
  maxIterations?: number | undefined;
  /** How often an iteration proposes again after a failure. Default: 3. */
  maxRetries?: number | undefined;
  /** Stop after this many iterations in a row that keep nothing. Default: 2. */
  plateauWindow?: number | undefined;
  /** For the whole call, across restarts. Defaults: $25 and 1,000. */
  maxCostUsd?: number | undefined;
  maxCalls?: number | undefined;
  /** Dollars per million tokens, by agent or model. They outrank list prices. */
  prices?: Record<string, Price> | undefined;
  /** Keep low-risk edits that tasks did not prove. */
  allowUnproven?: boolean | undefined;
  /** Work out the repairs, write nothing and call no agent. */
  dryRun?: boolean | undefined;
  /** Called before anything is changed or spent, if an agent will be called. Throw to stop. */
  approve?: ((estimate: RunEstimate) => Promise<void>) | undefined;
  onEvent?: ((event: ImproveEvent) => void) | undefined;
  signal?: AbortSignal | undefined;
}

export interface RunEstimate {
  /** The most that the run can make. */
  calls: number;
  /** Whether any prompt will quote feedback. */
  feedback: boolean;
  /** The suite of each skill that has one, with the fewest calls that can prove an edit when nothing is cached. */
  suites: { skill: string; paths: string[]; tasks: number; calls_for_verdict: number }[];
}

export type StopReason = 'nothing_left' | 'max_iterations' | 'budget_exhausted' | 'plateau' | 'oscillation' | 'errors';

export interface SkillOutcome {
  path: string;
  state_root: string | null;
  stop_reason: StopReason;
  /** What was tried: repairs alone, a model's edits with no suite to prove them, or a model's edits on tasks. */
  mode: 'repairs' | 'no_suite' | 'tasks';
  changes: HistoryItem[];
  /** The path to give to `rollback` to undo all that this run kept; null if it kept nothing. */
  undo: string | null;
  /** The errors and warnings that check still finds. */
  remaining: { errors: number; warnings: number } | null;
  /** Why it stopped with `errors`. */
  error: { message: string; exit_code: 1 | 2 } | null;
}

export interface ImproveResult {
  run_id: string;
  dry_run: boolean;
  skills: SkillOutcome[];
  spent: Tally;
  /** In a dry run with an agent: what the real run may take. */
  estimate?: RunEstimate;
}

/** `skill` is the skill's folder, or the instruction file. */
export type ImproveEvent =
  | CallEvent
  | { type: 'resumed'; run_id: string; spent: Tally }
  | ({ skill: string } & (
      | EvaluateEvent
      | { type: 'attempt_started'; iteration: number; retry: number }
      | { type: 'candidate_chosen'; candidate_id: string; title: string; category: string; diff: string }
      | { type: 'attempt_failed'; message: string }
      | { type: 'change_decided'; change: HistoryItem }
      | { type: 'skill_finished'; outcome: SkillOutcome }
    ));
