import { join } from 'node:path';
import { UsageError } from '../../system/errors.js';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { mapParallel } from '../../system/parallel.js';
import { oneLine, sha256 } from '../../system/text.js';
import { makeStateRoot } from '../state-root.js';
import { runsCommands, type Suite, type Task } from '../suite/suite.js';
import { DEFAULT_PARALLEL, type Evaluator, NoVerdict, type Side } from './evaluator.js';
import { runTrigger, runWork, scoredSchema, type Trial } from './run-trial.js';
import { findNeighbours, hashFiles, type SkillListing, type SkillVersion } from './skill-version.js';

/** Above this share of errors on a side, the scored trials no longer represent all trials. */
const MAX_ERROR_SHARE = 0.2;
/** So many errors in a row mean that the agent is broken, and more calls would be wasted. */
const ERRORS_IN_A_ROW = 6;

/** The trials of one version of a skill on one side. */
export interface TrialSeries {
  side: Side;
  /** Null for the control. */
  version: SkillVersion | null;
}

interface PlannedTrial extends TrialSeries {
  task: Task;
  index: number;
  /** Its path in the cache, and the id of its call. */
  name: string;
}

export function requireCommandConsent(suite: Suite, allowCommands: boolean): void {
  if (allowCommands || !runsCommands(suite)) return;
  throw new UsageError(
    `${suite.paths[0]} has command or pytest judges, which run code on this machine. Read them, then add --yes.`,
  );
}

/** Runs the trials of one evaluation. Scored trials are cached on disk, keyed by the skill, task and agent. */
export class Trials {
  private readonly made = new Map<Side, Map<Task, Trial[]>>();
  private readonly taskHashes = new Map<Task, string>();
  readonly neighbours: SkillListing[];
  private errorsInARow = 0;

  constructor(
    private readonly evaluator: Evaluator,
    skillName: string,
  ) {
    requireCommandConsent(evaluator.suite, evaluator.allowCommands || evaluator.judge !== undefined);
    makeStateRoot(evaluator.stateRoot);
    const queries = evaluator.suite.tasks.flatMap((task) => (task.kind === 'trigger' ? task.prompt : []));
    this.neighbours = queries.length > 0 ? findNeighbours(evaluator.skill, skillName, queries) : [];
  }

  /** The trials so far, errors included. */
  of(side: Side, task: Task): Trial[] {
    const byTask = this.made.get(side) ?? new Map<Task, Trial[]>();
    const trials = byTask.get(task) ?? [];
    this.made.set(side, byTask.set(task, trials));
    return trials;
  }

  /** Runs each task up to `count` trials in each series. The sides alternate, so model drift affects both equally. */
  async fill(series: readonly TrialSeries[], tasks: readonly Task[], count: number): Promise<void> {
    const wanted = Array.from({ length: count }, (_, index) =>
      tasks.flatMap((task) =>
        series.flatMap((one) => (this.of(one.side, task)[index] ? [] : [this.plan(one, task, index)])),
      ),
    ).flat();
    const missing = wanted.filter((planned) => !this.loadCached(planned));
    const { onEvent, parallel = DEFAULT_PARALLEL } = this.evaluator;
    const of = missing.length;
    const cached = wanted.length - of;
    const taskCount = new Set(missing.map(({ task }) => task)).size;
    if (wanted.length > 0) onEvent?.({ type: 'trials_started', tasks: taskCount, trials: of, cached });
    let done = 0;
    await mapParallel(missing, parallel, async (planned) => {
      const trial = await this.run(planned);
      const [passed, reason] = 'error' in trial ? [null, trial.error] : [trial.passed, trial.reason];
      const { task, side } = planned;
      onEvent?.({ type: 'trial_finished', task_id: task.id, side, passed, reason, done: ++done, of });
      this.errorsInARow = passed === null ? this.errorsInARow + 1 : 0;
      if (this.errorsInARow >= ERRORS_IN_A_ROW) throw tooManyErrors(`${ERRORS_IN_A_ROW} trials in a row`, reason);
    });
    for (const { side } of series) if (side !== 'control') this.checkErrors(side);
  }

  private checkErrors(side: Side): void {
    const byTask = [...(this.made.get(side) ?? [])];
    const all = byTask.flatMap(([, trials]) => trials);
    const errors = errorsOf(all);
    if (errors.length > MAX_ERROR_SHARE * all.length) {
      throw tooManyErrors(`${errors.length} of ${all.length} trials`, errors.at(-1));
    }
    // A task with only errors under the edit is not skipped: the edit may be what makes it hang or crash.
    const isScored = (trials: Trial[]): boolean => errorsOf(trials).length < trials.length;
    for (const [task, trials] of side === 'execution' ? byTask : []) {
      if (isScored(trials) || !isScored(this.of('baseline', task))) continue;
      throw tooManyErrors(`With the edit, all trials of task "${task.id}"`, errorsOf(trials).at(-1));
    }
  }

  private plan(series: TrialSeries, task: Task, index: number): PlannedTrial {
    const seen = task.kind === 'work' ? series.version?.hash : [series.version?.listing, this.neighbours];
    const key = sha256(JSON.stringify([this.evaluator.session.agent.name, this.hashOf(task), seen]));
    return { ...series, task, index, name: `trials/${key.slice(0, 24)}/${series.side}-${index + 1}` };
  }

  private hashOf(task: Task): string {
    const known = this.taskHashes.get(task);
    if (known !== undefined) return known;
    const { judge } = this.evaluator;
    const rest =
      task.kind === 'work'
        ? [judge ? [judge.name, judge.passThreshold] : task.judge, hashFiles(task.inputs), hashFiles(task.judgeFiles)]
        : task.shouldTrigger;
    // The id is included so that two otherwise equal tasks never share a trial.
    const hash = sha256(JSON.stringify([task.id, task.prompt, rest]));
    this.taskHashes.set(task, hash);
    return hash;
  }

  private fileOf({ name }: PlannedTrial): string {
    return join(this.evaluator.stateRoot, `${name}.json`);
  }

  private loadCached(planned: PlannedTrial): boolean {
    const trial = readStored(this.fileOf(planned), scoredSchema, 1, 'Delete it, and the trial will be run again.');
    if (trial) this.of(planned.side, planned.task)[planned.index] = trial;
    return trial !== undefined;
  }

  private async run(planned: PlannedTrial): Promise<Trial> {
    const { task, version, name, index } = planned;
    this.evaluator.signal?.throwIfAborted();
    if (task.kind === 'work')
      return runWork(this.evaluator, { id: name, task, version }, (made) => this.keep(planned, made));
    const own = version?.listing ?? { name: '', description: '' };
    const trial = await runTrigger(this.evaluator, name, task, { own, neighbours: this.neighbours, turn: index });
    return this.keep(planned, trial);
  }

  private keep(planned: PlannedTrial, trial: Trial): Trial {
    const { task, index, side } = planned;
    if (!('error' in trial)) writeJson(this.fileOf(planned), { format_version: 1, task_id: task.id, ...trial });
    this.of(side, task)[index] = trial;
    return trial;
  }
}

function errorsOf(trials: readonly Trial[]): string[] {
  return trials.flatMap((trial) => ('error' in trial ? trial.error : []));
}

function tooManyErrors(which: string, last = ''): NoVerdict {
  const message = `${which} ended in an error, so there is no score. The last one: ${oneLine(last, 400)}`;
  return new NoVerdict('error', message);
}

/** Pass, fail, or undefined for an error. */
export function outcomesOf(trials: readonly Trial[]): (boolean | undefined)[] {
  return trials.map((trial) => ('error' in trial ? undefined : trial.passed));
}

/** Runs the tasks with no skill. A task is repeated only while it passes: one failure shows that it needs the skill. */
export async function runControl(trials: Trials, tasks: readonly Task[], repeats: number): Promise<void> {
  const control: TrialSeries[] = [{ side: 'control', version: null }];
  const work = tasks.filter((task) => task.kind === 'work');
  await trials.fill(control, work, 1);
  const passing = work.filter((task) => !outcomesOf(trials.of('control', task)).includes(false));
  await trials.fill(control, passing, repeats);
}

export function passesWithoutSkill(trials: Trials, task: Task): boolean {
  const outcomes = outcomesOf(trials.of('control', task));
  return outcomes.includes(true) && !outcomes.includes(false);
}
