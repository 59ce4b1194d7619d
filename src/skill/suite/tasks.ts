import { oneLine, sha256 } from '../../system/text.js';
import { idOf } from './eval-entries.js';
import type { JudgeSpec } from './judge-schema.js';
import type { Owner } from './owner.js';
import { nameEntry, type Remarks } from './remarks.js';
import { locateFiles, type TaskFiles } from './suite-files.js';
import type { Entry } from './suite-schema.js';

interface BaseTask {
  id: string;
  prompt: string;
  /** Hidden from the proposer. */
  holdout: boolean;
}

/** Work for an agent that has the skill loaded. */
export interface WorkTask extends BaseTask, TaskFiles {
  kind: 'work';
  judge: JudgeSpec;
  timeoutSeconds: number | undefined;
  /** The folder of the file that the task is in. */
  home: string;
  owner: Owner;
}

/** A request for which the skill should, or should not, be chosen by its description. */
export interface TriggerTask extends BaseTask {
  kind: 'trigger';
  shouldTrigger: boolean;
}

export type Task = WorkTask | TriggerTask;

/** The tasks of one source, with their files found and their holdouts chosen. */
export function tasksOf(entries: readonly Entry[], owner: Owner, remarks: Remarks): Task[] {
  const work = holdOut(
    entries.flatMap(({ task, home }) => {
      if (task === undefined) return [];
      const { id, prompt, judge, holdout, timeout_seconds: timeoutSeconds } = task;
      const onFault = (message: string): unknown => remarks.faults.push(`${nameEntry('task', id)}, ${message}`);
      const files = locateFiles(task, home, owner, onFault);
      return { kind: 'work' as const, id, prompt, judge, holdout, timeoutSeconds, home, owner, ...files };
    }),
  );
  const alone = holdOut(
    entries.flatMap(({ task, trigger }) => {
      if (task !== undefined || trigger === undefined) return [];
      const { id, query: prompt, should_trigger: shouldTrigger, holdout } = trigger;
      return { kind: 'trigger' as const, id: id ?? idOf(prompt), prompt, shouldTrigger, holdout };
    }),
  );
  // A trigger that has a task's prompt is held out with that task, or it would show the prompt to the proposer.
  const paired = entries.flatMap(({ task, trigger }): TriggerTask[] => {
    const twin = work.find(({ id }) => id === task?.id);
    if (twin === undefined || trigger === undefined) return [];
    const { id, prompt, holdout } = twin;
    return [{ kind: 'trigger', id: `${id}-trigger`, prompt, shouldTrigger: trigger.should_trigger, holdout }];
  });
  const tasks = [...work, ...alone];
  remarks.faults.push(...repeatedIds(tasks));
  return joinTasks(tasks, paired);
}

/** Two lists may both number their entries from 1, so an id of `more` that is taken gets a prefix. */
export function joinTasks(tasks: readonly Task[], more: readonly Task[]): Task[] {
  const ids = new Set(tasks.map(({ id }) => id));
  const added = more.map((task) => {
    let { id } = task;
    while (ids.size === ids.add(id).size) id = `${task.kind}-${id}`;
    return { ...task, id };
  });
  return [...tasks, ...added];
}

/** Holds out the marked tasks; with none marked and six or more, a third, by a hash of the id. */
function holdOut<T extends { id: string; holdout: boolean | undefined }>(tasks: T[]): (T & { holdout: boolean })[] {
  const wanted = tasks.length < 6 || tasks.some((task) => task.holdout) ? 0 : Math.floor(tasks.length / 3);
  const hashes = tasks.filter((task) => task.holdout === undefined).map((task) => sha256(task.id));
  const chosen = new Set(hashes.sort().slice(0, wanted));
  return tasks.map((task) => ({ ...task, holdout: task.holdout ?? chosen.has(sha256(task.id)) }));
}

function repeatedIds(tasks: readonly Task[]): string[] {
  const ids = new Set<string>();
  return tasks.flatMap(({ id, kind, prompt }) => {
    if (ids.size < ids.add(id).size) return [];
    return kind === 'work'
      ? `task "${id}", id: used twice`
      : `trigger "${oneLine(prompt, 60)}", query or id: used twice`;
  });
}
