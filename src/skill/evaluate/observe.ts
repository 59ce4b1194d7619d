import { countOf } from '../../stats/pass-rates.js';
import { clip, oneLine, pluralize } from '../../system/text.js';
import type { Task } from '../suite/suite.js';
import { DEFAULT_REPEATS, type Evaluator, NoVerdict } from './evaluator.js';
import { tagged } from './prompts.js';
import { readSkillVersion, type SkillListing } from './skill-version.js';
import { outcomesOf, passesWithoutSkill, runControl, Trials } from './trials.js';

/** How the current text did on one task that is not held out. */
interface ObservedTask {
  task_id: string;
  /** A `trigger` task tests the description alone. */
  kind: Task['kind'];
  prompt: string;
  passed: number;
  trials: number;
  passes_without_skill: boolean;
  /** One failing and one passing run, if they exist. */
  runs: { passed: boolean; answer: string; reason: string }[];
}

export interface TaskObservation {
  status: 'success' | 'error' | 'budget_exhausted';
  /** For a person: why there are no tasks. Empty on success. */
  reason: string;
  /** The worst first. */
  tasks: ObservedTask[];
  /** The skills that it competed with on the trigger tasks. */
  neighbours?: SkillListing[] | undefined;
}

/** About 6,000 tokens, however large the suite. */
const MAX_CHARACTERS = 24_000;

/** Runs the skill as it is on the tasks that a proposer may see. No verdict ever uses these trials as its baseline. */
export async function observe(evaluator: Evaluator): Promise<TaskObservation> {
  const { skill, suite, stateRoot, repeats = DEFAULT_REPEATS } = evaluator;
  const version = readSkillVersion(skill, suite, stateRoot);
  const tasks = suite.tasks.filter((task) => !task.holdout);
  const trials = new Trials(evaluator, version.listing.name);
  try {
    await trials.fill([{ side: 'execution', version }], tasks, repeats);
    await runControl(trials, tasks, repeats);
  } catch (error) {
    if (error instanceof NoVerdict) return { status: error.status, reason: error.message, tasks: [] };
    throw error;
  }
  const seen = tasks.map((task) => summarise(trials, task)).filter((task) => task.trials > 0);
  seen.sort((a, b) => a.passed / a.trials - b.passed / b.trials);
  return { status: 'success', reason: '', tasks: seen, neighbours: trials.neighbours };
}

function summarise(trials: Trials, task: Task): ObservedTask {
  const made = trials.of('execution', task);
  const scored = made.flatMap((trial) => ('error' in trial ? [] : trial));
  const runs = [false, true].flatMap((outcome) => scored.find((trial) => trial.passed === outcome) ?? []);
  return {
    task_id: task.id,
    kind: task.kind,
    prompt: task.prompt,
    ...countOf(outcomesOf(made)),
    passes_without_skill: passesWithoutSkill(trials, task),
    runs: runs.map(({ passed, answer, reason }) => ({ passed, answer, reason })),
  };
}

/** The runs as a bounded part of the proposer's prompt. If not all fit, one passing task is shown per three failing. */
export function describeObservation({ tasks, neighbours = [] }: TaskObservation): string {
  const failing = tasks.filter((task) => task.passed < task.trials);
  const passing = tasks.filter((task) => task.passed === task.trials);
  const byTurn = [
    ...failing.map((task, index) => ({ task, turn: index })),
    ...passing.map((task, index) => ({ task, turn: 3 * index + 2.5 })),
  ];
  let room = MAX_CHARACTERS;
  const shown = new Map<ObservedTask, string>();
  for (const { task } of byTurn.sort((a, b) => a.turn - b.turn)) {
    const text = describeTask(task);
    room -= text.length;
    if (room >= 0) shown.set(task, text);
  }
  const more = tasks.length > shown.size ? [`Not shown: ${pluralize(tasks.length - shown.size, 'more task')}.`] : [];
  return [...tasks.flatMap((task) => shown.get(task) ?? []), ...more, ...describeNeighbours(neighbours)].join('\n\n');
}

function describeNeighbours(neighbours: readonly SkillListing[]): string[] {
  if (neighbours.length === 0) return [];
  const lines = neighbours.map(({ name, description }) => oneLine(`${name}: ${description}`));
  return [
    `### Neighbouring skills\nA wider description must not take their requests.\n${tagged('skills', lines.join('\n'))}`,
  ];
}

function describeTask({ task_id, kind, prompt, passed, trials, passes_without_skill, runs }: ObservedTask): string {
  const title = `### Task ${clip(task_id, 100)}: passed ${passed} of ${trials}${passes_without_skill ? '; it passes with no skill too' : ''}`;
  const request = tagged('request', clip(prompt, 1000));
  if (kind === 'trigger') {
    const scope = 'The agent chose among skills by name and description, so only the `description` can change this.';
    const results = runs.map((run) => `${run.passed ? 'Passed' : 'Failed'}: ${clip(run.reason, 500)}`);
    return [title, request, scope, ...results].join('\n');
  }
  const answers = runs.flatMap((run) => [
    tagged(run.passed ? 'passing_answer' : 'failing_answer', clip(run.answer, run.passed ? 600 : 1200)),
    ...(run.passed ? [] : [`The judge said: ${clip(run.reason, 600)}`]),
  ]);
  return [title, request, ...answers].join('\n');
}
