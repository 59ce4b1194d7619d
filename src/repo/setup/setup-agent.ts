// An agent that helps with the set-up, before the topic has settings of its own.
import { join } from 'node:path';
import type * as z from 'zod';
import { detectAgents } from '../../agents/backends/registry.js';
import { openAgentClient } from '../../agents/calls/client.js';
import { resolveCommit } from '../../git/commits.js';
import { openPool } from '../../git/pool/pool.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { findSharedPaths } from '../../measure/sandbox/shared-paths.js';
import { PawlError } from '../../system/errors.js';
import { makeIgnoredFolder } from '../../system/files.js';
import { setupAgentTerms } from '../config/consent.js';
import { readInstructions } from '../config/instructions.js';
import { limitsOf, parseSettings, type Settings } from '../config/settings.js';
import { compose, instructionsSection, timeLimit } from '../prompts/briefing.js';
import { OutsideChanges } from '../run/outside-changes.js';
import { roleAgents } from '../run/role-agents.js';
import type { Topic } from '../state/topic.js';
import { agentView, READER_SLOT, topicPoolFolder } from '../worktrees.js';
import { chosenSettings } from './draft.js';
import type { InitOptions } from './options.js';

type SetUpRole = 'interviewer' | 'benchmark_builder' | 'output_builder';

/** The agent gave no usable answer, or the caps forbade the call. */
export class SetupAgentFailed extends PawlError {}

export interface SetupAgent {
  settings: Settings;
  worktree: Worktree;
  /** The role works on `commit`, or else on HEAD. */
  ask<T>(
    call: { role: SetUpRole; commit?: string },
    prompt: string,
    reply: z.ZodType<T>,
    context: Record<string, unknown>,
  ): Promise<T>;
}

const TASK_DESCRIPTIONS: Record<SetUpRole, string> = {
  interviewer: 'read this repository and interview you, at one paid call a question',
  benchmark_builder: "write a benchmark in a worktree and try it, which executes this repository's code",
  output_builder: "write an output command in a worktree and try it, which executes this repository's code",
};

/** The model that `init` would use, if there is one. */
export function modelFor(topic: Topic, options: InitOptions): string | undefined {
  const { agent = detectAgents()[0] } = chosenSettings(topic, options);
  return typeof agent === 'string' && agent !== 'tuner' ? agent : undefined;
}

/**
 * Returns undefined if the user does not consent. The calls go in the topic's ledger, so they count against its caps.
 * `lock` is called before the first write.
 */
export async function openSetupAgent(
  topic: Topic,
  options: InitOptions,
  roles: readonly SetUpRole[],
  lock: () => Promise<void>,
): Promise<SetupAgent | undefined> {
  const spec = modelFor(topic, options);
  if (!spec)
    throw new PawlError(
      'A model is needed to write the benchmark or the output command, and none was found. Name one with --agent.',
    );
  // No benchmark runs with these settings. The placeholders fill two required keys, so that the rest can be checked.
  const placeholders = { benchmark_command: 'false', benchmark_direction: 'lower_is_better' };
  const chosen = { subfolder: topic.startedIn, ...chosenSettings(topic, options) };
  const { settings } = parseSettings({ ...chosen, ...placeholders, agent: spec }, 'the flags');
  const supplied = typeof options.agent === 'object' ? options.agent : undefined;
  const agentFor = await roleAgents(topic, settings, supplied);
  if (!agentFor) return undefined;
  const tasks = roles.map((role) => `${agentFor(role, 1).name} will ${TASK_DESCRIPTIONS[role]}.`);
  const terms = await setupAgentTerms(topic, settings, tasks.join(' '));
  if (!(await options.consent?.(terms))) return undefined;

  makeIgnoredFolder(topic.paths.root);
  await lock();
  if (!('shared_paths' in chosen))
    settings.shared_paths = await findSharedPaths(topic.repo, settings.subfolder, settings.setup_command);
  const head = (await resolveCommit(topic.repo, 'HEAD')) ?? 'HEAD';
  const worktree = openPool(topic.repo, topicPoolFolder(topic, settings)).slot(READER_SLOT);
  const client = openAgentClient({
    folder: topic.paths.calls_dir,
    limits: () => limitsOf(settings),
    onEvent: options.onEvent ?? (() => {}),
    signal: options.signal,
  });
  const warn = (message: string): void => options.onEvent?.({ type: 'warning', message });

  const outside = await OutsideChanges.open(topic.repo, settings, supplied, warn);
  return {
    settings,
    worktree,
    async ask({ role, commit = head }, task, reply, context) {
      const prompt = compose(task, instructionsSection(readInstructions(topic, settings, warn)), timeLimit(settings));
      const agent = agentFor(role, 1);
      const prepare = async (): Promise<void> => worktree.reset(commit, await agentView(topic, settings));
      const id = `setup/${role}_${client.spending().calls + 1}`;
      const cwd = join(worktree.path, settings.subfolder);
      const canEdit = role !== 'interviewer';
      await outside.beforeAgents();
      const answer = await client.ask({ id, agent, role, prompt, reply, cwd, canEdit, context, prepare, again: true });
      await outside.afterAgents();
      if (answer.ok) return answer.value;
      throw new SetupAgentFailed(
        `The ${role.replace('_', ' ')} failed: ${answer.message}\nTry again, or give ${role === 'output_builder' ? '--same-output' : '--goal and --benchmark'} yourself.`,
      );
    },
  };
}
