import type { Question } from '../../agents/calls.js';
import type { Model } from '../model.js';
import { NoVerdict } from './evaluator.js';

/** Always launches: the trial cache decides what is known already, and it never keeps an error. */
export async function askAfresh<T>(
  { agent, caller }: Model,
  question: Omit<Question<T>, 'agent' | 'again'>,
): Promise<{ value: T } | { error: string }> {
  const answer = await caller.ask({ ...question, agent, again: true });
  if (answer.ok) return { value: answer.value };
  if (answer.kind === 'budget') throw new NoVerdict('budget_exhausted', answer.message);
  return { error: `${question.role}: ${answer.message}` };
}
