import type { Question } from '../../agents/calls.js';
import type { Model } from '../model.js';
import { NoVerdict } from './evaluator.js';

/** Asks for a trial that the cache does not have. An answer that a killed process got is used; a failure from before is not. */
export async function askAfresh<T>(
  { agent, caller }: Model,
  question: Omit<Question<T>, 'agent'>,
): Promise<{ value: T } | { error: string }> {
  let launched = false;
  const prepare = async (): Promise<void> => {
    launched = true;
    await question.prepare?.();
  };
  let answer = await caller.ask({ ...question, agent, prepare });
  if (!answer.ok && !launched) answer = await caller.ask({ ...question, agent, again: true });
  if (answer.ok) return { value: answer.value };
  if (answer.kind === 'budget') throw new NoVerdict('budget_exhausted', answer.message);
  return { error: `${question.role}: ${answer.message}` };
}
