// How a topic's settings become a runner and a measure context.
import { randomInt } from 'node:crypto';
import { pathMatcher } from '../git/patterns.js';
import { createLocalRunner } from '../measure/local/local-runner.js';
import type { MeasureEvent, Runner } from '../measure/runner.js';
import type { MeasureContext } from '../measure/verdict/types.js';
import { sha256 } from '../system/text.js';
import { benchOf, type SealSettings, type Settings, sealsOf } from './config/settings.js';
import { pidDirOf, type Topic } from './state/topic.js';
import { topicPoolFolder } from './worktrees.js';

export type OpenRunner = (topic: Topic, settings: Settings, onEvent: (event: MeasureEvent) => void) => Promise<Runner>;

export const openLocalRunner: OpenRunner = async (topic, settings, onEvent) =>
  createLocalRunner({
    repo: topic.repo,
    folder: topicPoolFolder(topic, settings),
    // The incumbent, each entrant and the tuner keep a worktree, so that alternating between them repeats no set-up.
    // So does the original, if outputs are compared with it.
    slots: (settings.agent === 'tuner' ? 3 : settings.number_of_agents + 2) + (settings.same_output_command ? 1 : 0),
    maxCopyBytes: settings.max_copy_mb * 2 ** 20,
    pidDir: pidDirOf(topic),
    onEvent,
  });

export function measureContextFor(settings: Settings, parts: Omit<MeasureContext, 'bench' | 'rules'>): MeasureContext {
  return { ...parts, bench: benchOf(settings), rules: settings };
}

export function freshSeed(): number {
  return randomInt(2 ** 31);
}

/** A hash of the settings that define what the score means. */
export function benchmarkHash(settings: Settings): string {
  const defining = [
    'subfolder',
    'benchmark_command',
    'benchmark_format',
    'primary_metric',
    'benchmark_pattern',
    'benchmark_direction',
    'setup_command',
  ] as const;
  // An empty list adds nothing, so that a hash that was stored without the setting stays valid.
  const cases = settings.cases.length > 0 ? [settings.cases] : [];
  return sha256(JSON.stringify([...defining.map((key) => settings[key]), ...cases]));
}

/** Whether a candidate may change a path. */
export function editableBy(settings: SealSettings): (path: string) => boolean {
  const sealed = pathMatcher(sealsOf(settings), settings.subfolder);
  const inScope = pathMatcher(settings.editable_files, settings.subfolder);
  return (path) => !sealed(path) && (settings.editable_files.length === 0 || inScope(path));
}
