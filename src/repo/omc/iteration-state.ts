// `iteration_state.json`, which shows people and other tools how far the round is. Resuming does not depend on it.
import { readText, writeJson } from '../../system/files.js';
import { isRecord } from '../../system/json.js';
import type { Step } from '../events.js';
import type { Checkpoint } from '../state/checkpoint.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';

const STEPS: Step[] = ['research', 'planning', 'critic_review', 'execution', 'tuning', 'tournament', 'recording'];

export function writeIterationState(
  topic: Topic,
  { iteration, started_at, ideas }: Checkpoint,
  step: Step | 'stop_check',
): void {
  const at = step === 'stop_check' ? STEPS.length : STEPS.indexOf(step);
  const steps = STEPS.map((name, index) => [
    name,
    { status: index < at ? 'completed' : index === at ? 'in_progress' : 'pending' },
  ]);
  const state = {
    format_version: FORMAT_VERSION,
    iteration,
    status: step === 'stop_check' ? 'completed' : 'in_progress',
    current_step: step,
    started_at,
    updated_at: new Date().toISOString(),
    user_ideas_consumed: ideas,
    ...Object.fromEntries(steps),
  };
  writeJson(topic.paths.iteration_state_path, state, { durable: false });
}

/** Sets the final status of a round that was in progress. */
export function closeIterationState(topic: Topic, status: 'interrupted' | 'failed' | 'completed'): void {
  const path = topic.paths.iteration_state_path;
  let state: unknown;
  try {
    state = JSON.parse(readText(path) ?? 'null');
  } catch {
    // The next round overwrites the damaged file.
    return;
  }
  if (isRecord(state) && state.status === 'in_progress')
    writeJson(path, { ...state, status, updated_at: new Date().toISOString() }, { durable: false });
}
