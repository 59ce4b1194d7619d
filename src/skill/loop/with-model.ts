import type { Agent } from '../../agents/agent.js';
import { PawlError } from '../../system/errors.js';
import { DEFAULTS } from '../defaults.js';
import { type Model, openModel } from '../model.js';
import { checkNow } from '../open.js';
import { newId, runFolder, skillKey } from '../state-root.js';
import { iterate, type Job } from './attempt.js';
import { failure, outcomeOf } from './outcome.js';
import { estimate, type Prepared, prepare } from './prepare.js';
import type { Rules } from './progress.js';
import { open, repairStep } from './repair-step.js';
import { inSession } from './session.js';
import type { ImproveEvent, ImproveOptions, ImproveResult, SkillOutcome } from './types.js';

/** Repairs each skill, then lets the model try edits on it. All skills share one budget. */
export async function improveWithModel(
  folders: string[],
  agent: string | Agent,
  options: ImproveOptions,
): Promise<ImproveResult> {
  const { maxCostUsd = DEFAULTS.maxCostUsd, maxCalls = DEFAULTS.maxCalls, onEvent = () => {}, signal } = options;
  const { ready, refused } = prepare(folders, options);
  for (const outcome of refused) onEvent({ type: 'skill_finished', skill: outcome.path, outcome });
  const [root] = ready.map(({ skill }) => skill.root).sort();
  if (root === undefined) {
    return { run_id: newId(), dry_run: false, skills: refused, spent: { calls: 0, cost_usd: 0, unpriced_calls: 0 } };
  }
  await options.approve?.(estimate(ready, rulesOf(options)));
  const identity = [
    typeof agent === 'string' ? agent : agent.name,
    folders.map((folder) => skillKey(root, folder)).sort(),
  ];
  return inSession(root, identity, options, async (run_id, resumed) => {
    const model = await openModel({ agent, folder: runFolder(root, run_id), maxCostUsd, maxCalls, onEvent, signal });
    if (resumed) onEvent({ type: 'resumed', run_id, spent: model.caller.spending() });
    const skills: SkillOutcome[] = [];
    const run: Run = { runId: run_id, model, options, emit: onEvent };
    for (const prepared of ready) {
      const outcome = await improveOne(prepared, run);
      onEvent({ type: 'skill_finished', skill: outcome.path, outcome });
      skills.push(outcome);
    }
    return { run_id, dry_run: false, skills: [...skills, ...refused], spent: model.caller.spending() };
  });
}

interface Run {
  runId: string;
  model: Model;
  options: ImproveOptions;
  emit: (event: ImproveEvent) => void;
  /** A failed log-in or a full disk. It would meet every later skill too, so those get only their repairs. */
  fatal?: unknown;
}

async function improveOne(prepared: Prepared, run: Run): Promise<SkillOutcome> {
  const { runId, options } = run;
  const { folder } = prepared.skill;
  const repaired = await repairStep(folder, runId, options);
  if (repaired.error) return repaired;
  if (run.fatal) return failure(folder, run.fatal, options.signal, repaired);
  const skill = open(folder, options);
  const mode = prepared.suite ? 'tasks' : 'no_suite';
  try {
    const { stop, error } = await iterate(jobOf({ ...prepared, skill }, run));
    const outcome = { ...outcomeOf(skill, runId, checkNow(skill)), mode, stop_reason: stop } as const;
    if (stop !== 'errors') return outcome;
    return failure(folder, new PawlError(`Three attempts in a row failed. The last: ${error}`), undefined, outcome);
  } catch (error) {
    const outcome = failure(folder, error, options.signal, { ...outcomeOf(skill, runId), mode });
    if (outcome.error?.exit_code === 1) run.fatal = error;
    return outcome;
  }
}

function jobOf({ skill, suite, complaints }: Prepared, { runId, model, options, emit }: Run): Job {
  const { judge, allowCommands = false, allowUnproven, signal } = options;
  const evaluator: Job['evaluator'] = suite && {
    skill: skill.folder,
    suite,
    stateRoot: skill.root,
    model,
    allowCommands,
    judge,
    signal,
    onEvent: (event) => emit({ ...event, skill: skill.folder }),
  };
  return { ...rulesOf(options), skill, runId, model, evaluator, complaints, allowUnproven, emit };
}

function rulesOf(options: ImproveOptions): Rules {
  const {
    maxIterations = DEFAULTS.maxIterations,
    maxRetries = DEFAULTS.maxRetries,
    plateauWindow = DEFAULTS.plateauWindow,
  } = options;
  return { maxIterations, maxRetries, plateauWindow };
}
