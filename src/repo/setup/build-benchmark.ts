import { posix } from 'node:path';
import { changedEntries, commitTree, listTree } from '../../git/commits.js';
import { updateRefs } from '../../git/refs.js';
import type { Baseline } from '../../measure/verdict/baseline.js';
import { PawlError } from '../../system/errors.js';
import { clip, formatNumber, oneLine, shellQuote } from '../../system/text.js';
import { builderPrompt, builderReply } from '../prompts/benchmark-builder.js';
import type { TopicStore } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { attemptLimits } from '../worktrees.js';
import { findStart } from './branch-start.js';
import { storedGoal } from './draft.js';
import type { InitOptions } from './options.js';
import { openSetupAgent } from './setup-agent.js';

const MAX_SPREAD = 0.05;

/** A benchmark that an agent wrote, committed on top of where the improvement branch starts. */
export interface BuiltBenchmark {
  commit: string;
  /** A ref that keeps the commit, which was paid for, if `init` stops early. */
  ref: string;
  /** The files to seal, relative to the settings' subfolder. */
  added: string[];
  /** For the user, who confirms the command. */
  description: string;
}

export async function buildBenchmark(
  topic: Topic,
  store: TopicStore,
  options: InitOptions,
  lock: () => Promise<void>,
): Promise<{ options: InitOptions; built: BuiltBenchmark }> {
  const { repo } = topic;
  const goal = options.goal ?? storedGoal(topic) ?? '';
  const base = (await findStart(topic, store, goal, options.settings?.target_branch)).commit;
  const setupAgent = await openSetupAgent(topic, options, 'benchmark_builder', { commit: base, lock });
  if (!setupAgent)
    throw new PawlError('Nothing was run or written, for lack of consent. To agree, run the command again with --yes.');
  const { primary_metric: metric, setup_command: setup, subfolder } = setupAgent.settings;
  options.onEvent?.({ type: 'notice', message: 'The agent is writing the benchmark…' });
  const existing = options.benchmark;
  const goalWithNotes = [goal, options.goalNotes].filter(Boolean).join('\n\n');
  const prompt = builderPrompt({ goal: goalWithNotes, metric, existing, setup });
  const reply = await setupAgent.ask(prompt, builderReply, { goal, metric, benchmark_command: existing ?? null });

  const tree = await setupAgent.worktree.snapshot(attemptLimits(setupAgent.settings));
  const message = `Add a benchmark: ${oneLine(goal, 60)}\n\n${oneLine(reply.summary, 2000)}`;
  const commit = await commitTree(repo, { tree, parents: [base], message });
  const ref = `refs/pawl/saved/${topic.slug}-benchmark-${commit.slice(0, 8)}`;
  await updateRefs(repo, [{ ref, to: commit }], 'save a benchmark');
  const before = new Set((await listTree(repo, base)).map(({ path }) => path));
  const changed = (await changedEntries(repo, base, commit)).map(({ path }) => ({
    isNew: !before.has(path),
    path: posix.relative(`/${subfolder}`, `/${path}`),
  }));
  const description = [
    `The agent wrote this benchmark: ${oneLine(reply.summary, 600)}`,
    `  Files: ${clip(changed.map(({ path, isNew }) => `${path}${isNew ? '' : ' (changed)'}`).join(', '), 1000) || 'none'}`,
    `  To read it: git -C ${shellQuote(repo.top)} show ${commit.slice(0, 12)}`,
  ].join('\n');
  const built = { commit, ref, added: changed.filter(({ isNew }) => isNew).map(({ path }) => path), description };
  return {
    options: { ...options, benchmark: reply.benchmark_command, direction: options.direction ?? reply.direction },
    built,
  };
}

/** A warning if the baseline's runs differ by over 5%. */
export function spreadWarning({ samples, scored }: Baseline): string | undefined {
  const scores = samples.flatMap((sample) => (sample.ok ? sample.score : []));
  const spread = (Math.max(...scores) - Math.min(...scores)) / Math.abs(scored.score);
  if (!(spread > MAX_SPREAD)) return undefined;
  return `The new benchmark's runs differ by ${formatNumber(100 * spread, 2)}% (${scores.map((score) => formatNumber(score, 4)).join(', ')}). Unless that comes from PAWL_SEED, small gains will go unseen.`;
}
