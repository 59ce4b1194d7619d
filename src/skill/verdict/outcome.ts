import type { PointsTable } from '../../stats/stratified.js';

/** What a verdict uses of one trial. */
export interface Outcome {
  passed: boolean;
  score: number;
  assertions?: { text: string; passed: boolean }[] | undefined;
  crashed?: boolean | undefined;
}

/** A crash or a time-out counts against the text that it ran under. */
export const CRASHED: Outcome = { passed: false, score: 0, crashed: true };
export const FAILED: Outcome = { passed: false, score: 0 };

/** Every task also asserts that its agent finishes, so an edit cannot trade a wrong answer for a hang unnoticed. */
function assertionsOf({ assertions = [], crashed }: Outcome): NonNullable<Outcome['assertions']> {
  return [...assertions, { text: 'The agent ends without a crash or a time-out', passed: !crashed }];
}

/** A task's trials in order, for the current text and the edited one. One that got no score is undefined. */
export interface Outcomes {
  before: (Outcome | undefined)[];
  after: (Outcome | undefined)[];
}

export interface TestedTask {
  id: string;
  holdout: boolean;
}

/** The first outcomes on each side of each task, as many as `trials` gives for it. Asking again gives the same ones. */
export type Draw<T> = (tasks: readonly T[], trials: (task: T) => number) => Promise<Outcomes[]>;

export const MOST_POINTS = 40;

/** Half of the points are for the score and half for passing, so neither a lost field nor a lost pass goes unseen. */
export function pointsOf({ passed, score }: Outcome): number {
  return Math.floor((score * MOST_POINTS) / 2 + 1e-9) + (passed ? MOST_POINTS / 2 : 0);
}

/** Turns a trial into points, or into undefined if it says nothing of what is measured. */
export type Measure = (outcome: Outcome) => number | undefined;

/** One point if the assertion with this text held. */
export function heldOf(text: string): Measure {
  return (outcome) => {
    const found = assertionsOf(outcome).find((assertion) => assertion.text === text);
    return found && Number(found.passed);
  };
}

export function tableOf({ before, after }: Outcomes, measure: Measure = pointsOf): PointsTable {
  const points = (side: Outcomes['before']): number[] => side.flatMap((outcome) => (outcome && measure(outcome)) ?? []);
  return { before: points(before), after: points(after) };
}

/** An edit may be what makes a judge fail, so for showing a gain its trials with no score count as failures. */
export function withErrorsAsFailures({ before, after }: Outcomes): Outcomes {
  return { before, after: after.map((outcome) => outcome ?? FAILED) };
}

/** The texts of the assertions that held whenever they were graded under the current text. */
export function alwaysHeld({ before }: Outcomes): string[] {
  const graded = before.flatMap((outcome) => (outcome ? assertionsOf(outcome) : []));
  const failed = new Set(graded.flatMap(({ text, passed }) => (passed ? [] : text)));
  return [...new Set(graded.map(({ text }) => text))].filter((text) => !failed.has(text));
}
