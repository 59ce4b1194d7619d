import type { Agent } from '../../agents/agent.js';
import { AgentUnavailable } from '../../agents/calls/unavailable.js';
import { PawlError } from '../../system/errors.js';
import { type AgentSession, agentsKey, openAgentSession } from '../agent-session.js';
import { DEFAULTS } from '../defaults.js';
import { checkNow } from '../skill.js';
import { newId, runFolder, skillKey } from '../state-root.js';
import { type ImproveContext, iterate } from './attempt.js';
import { estimateRun } from './estimate.js';
import type { ImproveEvent, ImproveOptions, ImproveResult, SkillOutcome } from './options.js';
import { errorOutcome, skillOutcome } from './outcome.js';
import { type PreparedSkill, prepareSkills } from './prepare.js';
import { limitsOf } from './progress.js';
import { openForImprove, repairStep } from './repair-step.js';
import { withResumableRun } from './resume.js';

interface ImproveRun {
  runId: string;
  session: AgentSession;
  options: ImproveOptions;
  emit: (event: ImproveEvent) => void;
  /** A failed log-in, a limit or a full disk. Every later skill would fail in the same way, so those get only their repairs. */
  fatal?: unknown;
}

/** Repairs each skill, then lets the model try edits on it. All skills share one budget. */
export async function improveWithModel(
  folders: string[],
  agent: string | Agent,
  options: ImproveOptions,
): Promise<ImproveResult> {
  const { maxCostUsd = DEFAULTS.maxCostUsd, maxCalls = DEFAULTS.maxCalls, onEvent = () => {}, signal } = options;
  const { ready, refused } = prepareSkills(folders, options);
  for (const outcome of refused) onEvent({ type: 'skill_finished', skill: outcome.path, outcome });
  const [root] = ready.map(({ skill }) => skill.root).sort();
  if (root === undefined) {
    return { run_id: newId(), dry_run: false, skills: refused, spent: { calls: 0, cost_usd: 0, unpriced_calls: 0 } };
  }
  await options.approve?.(estimateRun(ready, options));
  const { roleAgents, prices } = options;
  const identity = [agentsKey({ agent, roleAgents }), folders.map((folder) => skillKey(root, folder)).sort()];
  return withResumableRun(root, identity, options, async (run_id, resumed, leaveUnfinished) => {
    const folder = runFolder(root, run_id);
    const session = await openAgentSession({
      agent,
      roleAgents,
      folder,
      maxCostUsd,
      maxCalls,
      prices,
      onEvent,
      signal,
    });
    if (resumed) onEvent({ type: 'resumed', run_id, spent: session.client.spending() });
    const skills: SkillOutcome[] = [];
    const run: ImproveRun = { runId: run_id, session, options, emit: onEvent };
    for (const prepared of ready) {
      const outcome = await improveOne(prepared, run);
      onEvent({ type: 'skill_finished', skill: outcome.path, outcome });
      skills.push(outcome);
    }
    if (run.fatal instanceof AgentUnavailable) leaveUnfinished();
    return { run_id, dry_run: false, skills: [...skills, ...refused], spent: session.client.spending() };
  });
}

async function improveOne(prepared: PreparedSkill, run: ImproveRun): Promise<SkillOutcome> {
  const { runId, options } = run;
  const { path: folder } = prepared.skill;
  const repaired = await repairStep(folder, runId, options);
  if (repaired.error) return repaired;
  if (run.fatal) return errorOutcome(folder, run.fatal, options.signal, repaired);
  const skill = openForImprove(folder, options);
  const mode = prepared.suite ? 'tasks' : 'no_suite';
  try {
    const { stop, error } = await iterate(contextOf({ ...prepared, skill }, run));
    const outcome = { ...skillOutcome(skill, runId, checkNow(skill)), mode, stop_reason: stop } as const;
    if (stop !== 'errors') return outcome;
    const failure = new PawlError(`Three attempts in a row failed. The last: ${error}`);
    return errorOutcome(folder, failure, undefined, outcome);
  } catch (error) {
    const outcome = errorOutcome(folder, error, options.signal, { ...skillOutcome(skill, runId), mode });
    if (outcome.error?.exit_code === 1) run.fatal = error;
    return outcome;
  }
}

function contextOf({ skill, suite, complaints }: PreparedSkill, run: ImproveRun): ImproveContext {
  const { runId, session, options, emit } = run;
  const { judge, allowCommands = false, allowUnproven, signal } = options;
  const evaluator: ImproveContext['evaluator'] = suite && {
    skill: skill.path,
    suite,
    stateRoot: skill.root,
    session,
    allowCommands,
    judge,
    signal,
    onEvent: (event) => emit({ ...event, skill: skill.path }),
  };
  return { ...limitsOf(options), skill, runId, session, evaluator, complaints, allowUnproven, emit };
}
