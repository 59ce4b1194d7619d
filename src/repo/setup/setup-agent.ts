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
import { describeAgents } from '../config/consent.js';
import { limitsOf, parseSettings, readRawSettings, type Settings } from '../config/settings.js';
import { agentView, topicPool } from '../measure-context.js';
import { roleAgents } from '../run/role-agents.js';
import type { Topic } from '../state/topic.js';
import { givenSettings, type InitOptions } from './options.js';

type SetUpRole = 'interviewer' | 'benchmark_builder';

/** The agent gave no usable answer, or the caps forbade the call. */
export class SetupAgentFailed extends PawlError {}

export interface SetupAgent {
  settings: Settings;
  worktree: Worktree;
  ask<T>(prompt: string, reply: z.ZodType<T>, context: Record<string, unknown>): Promise<T>;
}

const JOBS: Record<SetUpRole, string> = {
  interviewer: 'read this repository and interview you, at one paid call a question',
  benchmark_builder: "write a benchmark in a worktree and try it, which executes this repository's code",
};

/** The model that `init` would use, if there is one. */
export function modelFor(topic: Topic, options: InitOptions): string | undefined {
  const { agent = detectAgents()[0] } = { ...readRawSettings(topic.paths.settings_path), ...givenSettings(options) };
  return typeof agent === 'string' && agent !== 'tuner' ? agent : undefined;
}

/**
 * Undefined if the user does not agree. The calls go in the topic's ledger, so they count against its caps. `lock` is
 * called before the first write.
 */
export async function openSetupAgent(
  topic: Topic,
  options: InitOptions,
  role: SetUpRole,
  place: { commit?: string; lock: () => Promise<void> },
): Promise<SetupAgent | undefined> {
  const agent = modelFor(topic, options);
  if (!agent)
    throw new PawlError('A model is needed to write the benchmark, and none was found. Name one with --agent.');
  // No benchmark runs with these settings. The two placeholders only let the others be checked.
  const placeholders = { benchmark_command: 'false', benchmark_direction: 'lower_is_better' };
  const chosen = {
    subfolder: topic.startedIn,
    ...readRawSettings(topic.paths.settings_path),
    ...givenSettings(options),
  };
  const { settings } = parseSettings({ ...chosen, ...placeholders, agent }, 'the flags');
  const player = (await roleAgents(topic, settings, typeof options.agent === 'object' ? options.agent : undefined))?.(
    role,
    1,
  );
  if (!player || !(await options.consent?.(describeAgents(topic, settings, `${player.name} will ${JOBS[role]}.`))))
    return undefined;

  makeIgnoredFolder(topic.paths.root);
  await place.lock();
  if (!('shared_paths' in chosen))
    settings.shared_paths = await findSharedPaths(topic.repo, settings.subfolder, settings.setup_command);
  const commit = place.commit ?? (await resolveCommit(topic.repo, 'HEAD')) ?? 'HEAD';
  const worktree = openPool(topic.repo, topicPool(topic, settings)).slot('reader');
  const client = openAgentClient({
    folder: topic.paths.calls_dir,
    limits: () => limitsOf(settings),
    onEvent: options.onEvent ?? (() => {}),
    signal: options.signal,
  });
  const prepare = (): Promise<void> => worktree.reset(commit, agentView(settings));
  return {
    settings,
    worktree,
    async ask(prompt, reply, context) {
      const id = `setup/${role}_${client.spending().calls + 1}`;
      const cwd = join(worktree.path, settings.subfolder);
      const answer = await client.ask({
        id,
        agent: player,
        role,
        prompt,
        reply,
        cwd,
        canEdit: role === 'benchmark_builder',
        context,
        prepare,
        again: true,
      });
      if (answer.ok) return answer.value;
      throw new SetupAgentFailed(
        `The ${role.replace('_', ' ')} failed: ${answer.message}\nTry again, or give --goal and --benchmark yourself.`,
      );
    },
  };
}
