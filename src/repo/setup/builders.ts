// Has the agent write the benchmark, the output command or both, and sends it back with what the checks found.

import { changedEntries, commitTree, listTree, treeOf } from '../../git/commits.js';
import { updateRefs } from '../../git/refs.js';
import type { Baseline } from '../../measure/baseline/baseline.js';
import type { Check } from '../../measure/doctor/check.js';
import { fromSubfolder } from '../../measure/sandbox/shared-paths.js';
import { pairSd } from '../../measure/verdict/noise.js';
import { PawlError } from '../../system/errors.js';
import { clip, formatNumber, oneLine, shellQuote } from '../../system/text.js';
import {
  benchmarkBuilderPrompt,
  benchmarkReply,
  outputBuilderPrompt,
  outputCommandReply,
} from '../prompts/builders.js';
import type { TopicStore } from '../state/store.js';
import type { Topic } from '../state/topic.js';
import { attemptLimits } from '../worktrees.js';
import { findStart } from './branch-start.js';
import { chosenSettings, storedGoal } from './draft.js';
import type { InitOptions } from './options.js';
import { openSetupAgent, type SetupAgent, SetupAgentFailed } from './setup-agent.js';

/** Above the first spread the user is warned. Above the second, which a busy machine seldom causes, the builder goes back. */
const SPREAD = { warn: 0.05, sendBack: 0.3 };
const MOST_RETURNS = 2;

type Builder = 'benchmark_builder' | 'output_builder';

/** What each builder makes, and the checks that it answers for. */
const BUILDERS: Record<Builder, { makes: string; checks: string[] }> = {
  benchmark_builder: { makes: 'benchmark', checks: ['benchmark', 'checkout', 'spread'] },
  output_builder: { makes: 'output command', checks: ['outputs'] },
};

/** What the builders wrote, as one commit on top of where the improvement branch starts. */
export class BuiltFiles {
  /** The user's options, with the builders' commands. */
  options: InitOptions;
  commit: string;
  /** A ref that keeps the commit, which was paid for, if `init` stops early. */
  ref = '';
  /** The files to seal, relative to the settings' subfolder. */
  added: string[] = [];
  /** For the user, who confirms the commands. */
  description = '';
  private readonly replies = new Map<Builder, { command: string; summary: string }>();
  private returns = 0;

  private constructor(
    private readonly topic: Topic,
    private readonly agent: SetupAgent,
    private readonly given: InitOptions & { goal: string },
    private readonly base: string,
  ) {
    this.options = given;
    this.commit = base;
  }

  /** Undefined if the options ask for nothing to be built. */
  static async build(
    topic: Topic,
    store: TopicStore,
    options: InitOptions,
    lock: () => Promise<void>,
  ): Promise<BuiltFiles | undefined> {
    const builders: Builder[] = [
      ...(options.buildBenchmark ? ['benchmark_builder' as const] : []),
      ...(options.buildSameOutput ? ['output_builder' as const] : []),
    ];
    if (builders.length === 0) return undefined;
    const goal = options.goal ?? storedGoal(topic) ?? '';
    const base = (await findStart(topic, store, goal, chosenSettings(topic, options).target_branch)).commit;
    const agent = await openSetupAgent(topic, options, builders, lock);
    if (!agent)
      throw new PawlError(
        'Nothing was run or written, for lack of consent. To agree, run the command again with --yes.',
      );
    const built = new BuiltFiles(topic, agent, { ...options, goal }, base);
    for (const builder of builders) await built.ask(builder, []).catch((error: unknown) => built.rethrow(error));
    return built;
  }

  /** Sends each builder back with its faults. Returns whether there is something new to try. */
  async sendBack(checks: readonly Check[], baseline: Baseline | undefined): Promise<boolean> {
    const spread = baseline && spreadFault(baseline, SPREAD.sendBack);
    const found = [...checks, ...(spread ? [{ name: 'spread', status: 'warning', message: spread }] : [])];
    const faultsOf = (builder: Builder): string[] =>
      found
        .filter(({ name, status }) => BUILDERS[builder].checks.includes(name) && ['failed', 'warning'].includes(status))
        .map(({ message }) => message);
    const builders = [...this.replies.keys()];
    const answeredFor = builders.flatMap((builder) => BUILDERS[builder].checks);
    // If the user's own command failed, `init` fails whatever the builders do.
    const isHopeless = checks.some(({ name, status }) => status === 'failed' && !answeredFor.includes(name));
    if (isHopeless || this.returns++ >= MOST_RETURNS) return false;
    const before = await this.contents();
    try {
      for (const builder of builders) if (faultsOf(builder).length > 0) await this.ask(builder, faultsOf(builder));
    } catch (error) {
      if (!(error instanceof SetupAgentFailed)) throw error;
      this.given.onEvent?.({ type: 'warning', message: error.message });
    }
    return before !== (await this.contents());
  }

  /** Throws the error, with a line on where the paid work is. */
  rethrow(error: unknown): never {
    if (this.ref && error instanceof PawlError)
      error.message += `\nThe ${this.made} that the agent wrote ${this.replies.size > 1 ? 'are' : 'is'} kept as ${this.ref}.`;
    throw error;
  }

  spreadWarning(baseline: Baseline): string[] {
    const fault = this.replies.has('benchmark_builder') && spreadFault(baseline, SPREAD.warn);
    return fault ? [fault] : [];
  }

  private get made(): string {
    return [...this.replies.keys()].map((builder) => BUILDERS[builder].makes).join(' and ');
  }

  private async contents(): Promise<string> {
    const { benchmark, sameOutput } = this.options;
    return JSON.stringify([await treeOf(this.topic.repo, this.commit), benchmark, sameOutput]);
  }

  private async ask(builder: Builder, faults: string[]): Promise<void> {
    const { agent, given, options } = this;
    const { makes } = BUILDERS[builder];
    const last = this.replies.get(builder);
    const message = last
      ? `The agent is sent back to mend the ${makes}: ${oneLine(faults.join(' '), 300)}`
      : `The agent is writing the ${makes}…`;
    given.onEvent?.({ type: 'notice', message });
    const { primary_metric: metric, setup_command: setup } = agent.settings;
    const chosen = chosenSettings(this.topic, options).benchmark_command;
    const request = {
      goal: [given.goal, given.goalNotes].filter(Boolean).join('\n\n'),
      metric,
      setup,
      benchmark: typeof chosen === 'string' ? chosen : undefined,
      sentBack: last && { command: last.command, faults },
    };
    const call = { role: builder, commit: this.commit };
    const context = { goal: given.goal, metric, faults };
    if (builder === 'benchmark_builder') {
      const prompt = benchmarkBuilderPrompt({ ...request, existing: given.benchmark });
      const reply = await agent.ask(call, prompt, benchmarkReply, {
        ...context,
        benchmark_command: given.benchmark ?? null,
      });
      this.options = { ...options, benchmark: reply.benchmark_command, direction: given.direction ?? reply.direction };
      this.replies.set(builder, { command: reply.benchmark_command, summary: reply.summary });
    } else {
      const prompt = outputBuilderPrompt({ ...request, existing: given.sameOutput });
      const reply = await agent.ask(call, prompt, outputCommandReply, {
        ...context,
        benchmark_command: request.benchmark ?? null,
      });
      this.options = { ...options, sameOutput: reply.same_output_command };
      this.replies.set(builder, { command: reply.same_output_command, summary: reply.summary });
    }
    await this.commitFiles();
  }

  private async commitFiles(): Promise<void> {
    const { topic, agent, base } = this;
    const { repo } = topic;
    const summaries = [...this.replies.values()].map(({ summary }) => summary);
    const tree = await agent.worktree.snapshot(attemptLimits(agent.settings));
    const subject = `Add ${this.made.startsWith('benchmark') ? 'a' : 'an'} ${this.made}: ${oneLine(this.given.goal, 60)}`;
    const message = [subject, ...summaries.map((summary) => oneLine(summary, 2000))].join('\n\n');
    this.commit = await commitTree(repo, { tree, parents: [base], message });
    this.ref ||= `refs/pawl/saved/${topic.slug}-benchmark-${this.commit.slice(0, 8)}`;
    await updateRefs(repo, [{ ref: this.ref, to: this.commit }], 'save what an agent built');
    const before = new Set((await listTree(repo, base)).map(({ path }) => path));
    const changed = (await changedEntries(repo, base, this.commit)).map(({ path }) => ({
      isNew: !before.has(path),
      path: fromSubfolder(agent.settings.subfolder, path),
    }));
    this.added = changed.filter(({ isNew }) => isNew).map(({ path }) => path);
    this.description = [
      ...[...this.replies].map(
        ([builder, { summary }]) => `The agent wrote this ${BUILDERS[builder].makes}: ${oneLine(summary, 600)}`,
      ),
      `  Files: ${clip(changed.map(({ path, isNew }) => `${path}${isNew ? '' : ' (changed)'}`).join(', '), 1000) || 'none'}`,
      `  To read it: git -C ${shellQuote(repo.top)} show ${this.commit.slice(0, 12)}`,
    ].join('\n');
  }
}

/** Says that the baseline's runs differ by more than the share `limit`, unless sharing a core cancels that noise. */
export function spreadFault({ samples, scored, method, noise }: Baseline, limit: number): string | undefined {
  if (method.pairing === 'together' && pairSd(noise, scored.score) <= limit * Math.abs(scored.score)) return undefined;
  const scores = samples.flatMap((sample) => (sample.ok ? sample.score : []));
  const spread = (Math.max(...scores) - Math.min(...scores)) / Math.abs(scored.score);
  if (!(spread > limit)) return undefined;
  return `The new benchmark's runs differ by ${formatNumber(100 * spread, 2)}% (${scores.map((score) => formatNumber(score, 4)).join(', ')}). Unless that comes from PAWL_SEED, small gains will go unseen.`;
}
