import { sumBy } from '../../stats/pass-rates.js';
import { UsageError } from '../../system/errors.js';
import { mapParallel } from '../../system/parallel.js';
import { oneLine, sha256 } from '../../system/text.js';
import { makeStateRoot } from '../state-root.js';
import { commandsOf } from '../suite/judge-schema.js';
import { runsCommands, type Suite, type Task } from '../suite/suite.js';
import { DEFAULT_PARALLEL, type Evaluator, NoVerdict, repeatsOf, type Side } from './evaluator.js';
import { runTrigger, runWork } from './run-trial.js';
import { findNeighbours, hashFiles, readSkillVersion, type SkillListing, type SkillVersion } from './skill-version.js';
import { openWorkspace, type Workspace } from './task-folder.js';
import { type ScoredTrial, type Trial, TrialCache } from './trial-cache.js';

/** Above this share of errors in a series, the scored trials no longer represent all trials. */
const MAX_ERROR_SHARE = 0.2;
/** So many errors or crashes in a row suggest that the agent is broken, and that more calls would be wasted. */
const FAULTS_IN_A_ROW = 6;

/** The trials of one version of a skill for one purpose. */
export interface TrialSeries {
  side: Side;
  /** Null for the control. */
  version: SkillVersion | null;
  /** Whether it is the text that an edit is compared with, or the only text. */
  unedited?: boolean;
  /** Keeps its trials apart from the others of its side. */
  label?: string;
}

export const CONTROL: TrialSeries = { side: 'control', version: null };

interface PlannedTrial {
  series: TrialSeries;
  task: Task;
  index: number;
  /** Its path in the cache, and the id of its call. */
  name: string;
}

export function requireCommandConsent(suite: Suite, allowCommands: boolean): void {
  if (allowCommands || !runsCommands(suite)) return;
  throw new UsageError(
    `${suite.paths[0]} has judges or set-up scripts that run code on this machine. Read them, then add --yes.`,
  );
}

/** Runs the trials of one evaluation, or takes them from the cache. */
export class Trials {
  readonly cache: TrialCache;
  readonly neighbours: SkillListing[];
  private readonly made = new Map<TrialSeries, Map<Task, Trial[]>>();
  private faultsInARow = 0;
  private probes = 0;

  private constructor(
    private readonly evaluator: Evaluator,
    /** The skill as it is on disk. */
    readonly onDisk: SkillVersion,
    private readonly unedited: SkillVersion,
    private readonly prepared: ReadonlyMap<Task, { hash: string; workspace: Workspace | undefined }>,
  ) {
    this.cache = new TrialCache(evaluator);
    const queries = evaluator.suite.tasks.flatMap((task) => (task.kind === 'trigger' ? task.prompt : []));
    this.neighbours = queries.length > 0 ? findNeighbours(evaluator.skill, onDisk.listing.name, queries) : [];
  }

  /** A judge that runs the skill's scripts takes them from `unedited`, which is by default the skill on disk. */
  static async open(evaluator: Evaluator, unedited?: SkillVersion): Promise<Trials> {
    requireCommandConsent(evaluator.suite, evaluator.allowCommands || evaluator.judge !== undefined);
    const onDisk = await readSkillVersion(evaluator);
    const prepared = await mapParallel(evaluator.suite.tasks, 1, async (task) => {
      const workspace = task.kind === 'work' ? await openWorkspace(evaluator, task) : undefined;
      return [task, { hash: hashOf(evaluator, task, workspace, unedited ?? onDisk), workspace }] as const;
    });
    makeStateRoot(evaluator.stateRoot);
    return new Trials(evaluator, onDisk, unedited ?? onDisk, new Map(prepared));
  }

  /** The trials so far, errors included. */
  of(series: TrialSeries, task: Task): Trial[] {
    const byTask = this.made.get(series) ?? new Map<Task, Trial[]>();
    const trials = byTask.get(task) ?? [];
    this.made.set(series, byTask.set(task, trials));
    return trials;
  }

  folderOf(version: SkillVersion | null, task: Task): string {
    const seen = task.kind === 'work' ? version?.hash : [version?.listing, this.neighbours];
    return this.cache.folderOf(task, [this.prepared.get(task)?.hash, seen]);
  }

  /** Forgets all trials, the cached ones too. */
  startAfresh(): void {
    this.cache.startAfresh();
    this.made.clear();
  }

  /** Runs each task up to its count of trials in each series. The series alternate, so model drift affects them equally. */
  async fill(
    all: readonly TrialSeries[],
    tasks: readonly Task[],
    count: number | ((task: Task) => number),
  ): Promise<void> {
    const wanted = tasks
      .flatMap((task) =>
        Array.from({ length: typeof count === 'number' ? count : count(task) }, (_, index) => ({ task, index })),
      )
      .sort((a, b) => a.index - b.index)
      .flatMap(({ task, index }) =>
        all.flatMap((series) => (this.of(series, task)[index] ? [] : this.plan(series, task, index))),
      );
    const missing = wanted.filter((planned) => !this.loadCached(planned));
    const { onEvent, parallel = DEFAULT_PARALLEL } = this.evaluator;
    const of = missing.length;
    const taskCount = new Set(missing.map(({ task }) => task)).size;
    if (wanted.length > 0)
      onEvent?.({ type: 'trials_started', tasks: taskCount, trials: of, cached: wanted.length - of });
    let done = 0;
    try {
      await mapParallel(missing, parallel, async (planned) => {
        const trial = await this.run(planned);
        const [passed, reason] = 'error' in trial ? [null, trial.error] : [trial.passed, trial.reason];
        onEvent?.({
          type: 'trial_finished',
          task_id: planned.task.id,
          side: planned.series.side,
          passed,
          reason,
          done: ++done,
          of,
        });
        this.faultsInARow = isAnswered(trial) ? 0 : this.faultsInARow + 1;
        if (this.faultsInARow >= FAULTS_IN_A_ROW && (passed === null || !(await this.agentStillWorks())))
          throw tooManyErrors(`${FAULTS_IN_A_ROW} trials in a row`, reason);
      });
      for (const series of all) if (series !== CONTROL) this.checkFaults(series);
    } catch (error) {
      if (error instanceof NoVerdict && error.status === 'error') this.forgetCrashes();
      throw error;
    }
  }

  /** Tells a text that causes crashes from a broken agent, by running the unedited text on a task that it has answered. */
  private async agentStillWorks(): Promise<boolean> {
    this.faultsInARow = 0;
    const [known] = [...this.made].flatMap(([series, byTask]) =>
      [...byTask].flatMap(([task, trials]) => (series.unedited && trials.some(isAnswered) ? { series, task } : [])),
    );
    for (let tries = 0; known && tries < 2; tries++) {
      const label = `probe-${this.cache.command}-${Date.now()}`;
      const planned = this.plan(
        { side: known.series.side, version: known.series.version, label },
        known.task,
        this.probes++,
      );
      if (isAnswered(await this.run(planned))) return true;
    }
    return false;
  }

  private checkFaults(series: TrialSeries): void {
    const byTask = [...(this.made.get(series) ?? [])].filter(([, trials]) => trials.length > 0);
    const all = byTask.flatMap(([, trials]) => trials);
    const errors = all.flatMap((trial) => ('error' in trial ? trial.error : []));
    // One error in the few trials of a screen is no share yet.
    const expected = Math.max(all.length, byTask.length * repeatsOf(this.evaluator));
    if (errors.length > MAX_ERROR_SHARE * expected || (errors.length > 0 && errors.length === all.length))
      throw tooManyErrors(`${errors.length} of ${all.length} trials`, errors.at(-1));
    const crashShares = sumBy(byTask, ([, trials]) => trials.filter(isCrash).length / trials.length);
    if (series.unedited && !series.label && crashShares > byTask.length / 2 && all.filter(isCrash).length > 1)
      throw tooManyErrors('Most trials of the unedited text', all.findLast(isCrash)?.reason);
  }

  /** With no verdict, the crashes say more of the agent than of a text, and must not be held against one later. */
  private forgetCrashes(): void {
    for (const [series, byTask] of this.made)
      for (const [task, trials] of byTask)
        for (const [index, trial] of trials.entries())
          if (trial && isCrash(trial)) this.cache.remove(this.plan(series, task, index).name);
  }

  private plan(series: TrialSeries, task: Task, index: number): PlannedTrial {
    return {
      series,
      task,
      index,
      name: `${this.folderOf(series.version, task)}/${series.label ?? series.side}-${index + 1}`,
    };
  }

  private loadCached({ series, task, index, name }: PlannedTrial): boolean {
    const trial = this.cache.read(name);
    if (trial) this.of(series, task)[index] = trial;
    return trial !== undefined;
  }

  private async run(planned: PlannedTrial): Promise<Trial> {
    const { series, task, name: id, index } = planned;
    const { version } = series;
    this.evaluator.signal?.throwIfAborted();
    const keep = (made: Trial): Trial => {
      const trial = 'error' in made ? made : { ...made, command: this.cache.command };
      if (!('error' in trial)) this.cache.write(id, task, trial);
      this.of(series, task)[index] = trial;
      return trial;
    };
    if (task.kind === 'work') {
      const workspace = this.prepared.get(task)?.workspace;
      return runWork(this.evaluator, { id, task, workspace, version, skillFiles: this.unedited.files }, keep);
    }
    const own = version?.listing ?? { name: '', description: '' };
    return keep(await runTrigger(this.evaluator, id, task, { own, neighbours: this.neighbours, turn: index }));
  }
}

function hashOf({ judge }: Evaluator, task: Task, workspace: Workspace | undefined, unedited: SkillVersion): string {
  const rest =
    task.kind === 'work'
      ? [judge ? [judge.name, judge.passThreshold] : task.judge, hashFiles(task.inputs), hashFiles(task.judgeFiles)]
      : task.shouldTrigger;
  // A judge's command may run the skill's own scripts.
  const judgedWith =
    task.kind === 'work' && commandsOf(task.judge).length > 0 && unedited.files.length > 0 ? [unedited.filesHash] : [];
  // The id is included so that two otherwise equal tasks never share a trial.
  return sha256(JSON.stringify([task.id, task.prompt, rest, ...(workspace ? [workspace.hash] : []), ...judgedWith]));
}

export function isCrash(trial: Trial): trial is ScoredTrial & { crashed: true } {
  return 'crashed' in trial && trial.crashed === true;
}

function isAnswered(trial: Trial): boolean {
  return !('error' in trial) && !trial.crashed;
}

function tooManyErrors(which: string, last = ''): NoVerdict {
  const message = `${which} ended in an error, so there is no score. The last one: ${oneLine(last, 400)}`;
  return new NoVerdict('error', message);
}

/** Undefined stands for an error. */
export function outcomesOf(trials: readonly Trial[]): (ScoredTrial | undefined)[] {
  return trials.map((trial) => ('error' in trial ? undefined : trial));
}

export function scoredOf(trials: readonly Trial[]): ScoredTrial[] {
  return trials.flatMap((trial) => ('error' in trial ? [] : trial));
}

/** Runs the tasks with no skill. A task is repeated only while it passes: one failure shows that it needs the skill. */
export async function runControl(trials: Trials, tasks: readonly Task[], repeats: number): Promise<void> {
  const work = tasks.filter((task) => task.kind === 'work');
  await trials.fill([CONTROL], work, 1);
  await trials.fill(
    [CONTROL],
    work.filter((task) => !needsSkill(trials, task)),
    repeats,
  );
}

/** Whether the task was answered wrongly with no skill. */
export function needsSkill(trials: Trials, task: Task): boolean {
  return outcomesOf(trials.of(CONTROL, task)).some((trial) => trial && !trial.passed && !trial.crashed);
}

export function passesWithoutSkill(trials: Trials, task: Task): boolean {
  const scored = scoredOf(trials.of(CONTROL, task));
  return scored.length > 0 && scored.every(({ passed }) => passed);
}
