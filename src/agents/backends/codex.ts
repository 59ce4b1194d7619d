import { existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { downloadCaches } from '../../measure/sandbox/tool-caches.js';
import { cacheFolder } from '../../system/folders.js';
import { type AgentFailure, hasShell, isSkillRole, type ToolStep } from '../agent.js';
import { extractJson, optionalAmount } from '../reply.js';
import { describeInput } from '../steps.js';
import { type Backend, installedProgram } from './backend.js';
import { codexSkillPaths, codexTarget, forbidsCommands, opensNetwork, skillRoleFlags } from './config/codex-config.js';
import { providerFailure } from './failures.js';
import { crash, linesOf, modelFlag, ownSandboxFailure, type Program, refusalsIn } from './program.js';
import { fromStrict, toStrict } from './strict-schema.js';

const LOGIN = 'Run `codex login`, or set CODEX_API_KEY.';

const itemSchema = z.object({
  type: z.string(),
  text: z.string().optional(),
  aggregated_output: z.string().default(''),
  exit_code: z.number().nullish(),
});
const usageSchema = z.object({
  input_tokens: optionalAmount,
  cached_input_tokens: optionalAmount,
  cache_write_input_tokens: optionalAmount,
  output_tokens: optionalAmount,
});
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.enum(['item.started', 'item.completed']), item: itemSchema }),
  z.object({ type: z.literal('turn.completed'), usage: usageSchema.optional() }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
  // Codex may recover from one of these.
  z.object({ type: z.literal('error'), message: z.string() }),
]);

/** What the model has done. An item of the type `error` is only a warning of Codex's own. */
function workIn(events: readonly z.infer<typeof eventSchema>[]): z.infer<typeof itemSchema>[] {
  return events.flatMap((event) => (event.type === 'item.completed' && event.item.type !== 'error' ? event.item : []));
}

const toolEventSchema = z.object({
  item: z.looseObject({
    id: z.string(),
    type: z.string().refine((type) => !['agent_message', 'reasoning', 'error'].includes(type)),
    aggregated_output: z.string().optional(),
    changes: z.array(z.object({ path: z.string() })).optional(),
    result: z.unknown().optional(),
    error: z.unknown().optional(),
  }),
});

/** An item is printed when it starts, and again when it changes. */
function stepsOf(stdout: string): ToolStep[] {
  const items = new Map(linesOf(stdout, toolEventSchema).map(({ item }) => [item.id, item]));
  return [...items.values()].map(({ id: _, type, status, aggregated_output, changes, result, error, ...input }) => ({
    tool: type,
    input: changes?.map(({ path }) => path).join(', ') ?? describeInput(input),
    output: aggregated_output ?? (error || result ? JSON.stringify(error || result) : undefined),
    failed: status === 'failed' || status === 'declined',
  }));
}

/** The status is only in the words. */
function failureOf(message: string): AgentFailure {
  const status = /\bstatus:? (\d{3})\b/.exec(message)?.[1];
  const keyless = message.startsWith('Missing environment variable');
  return providerFailure(message, { status: keyless ? 401 : Number(status) }, LOGIN);
}

function shellFlags(writable: readonly string[]): string[] {
  const caches = [dirname(cacheFolder()), ...downloadCaches()].filter((folder) => existsSync(folder));
  return [
    ...['--sandbox', 'workspace-write'],
    ...(opensNetwork() ? ['-c', 'sandbox_workspace_write.network_access=true'] : []),
    ...[...caches, ...writable].flatMap((folder) => ['--add-dir', folder]),
  ];
}

const program: Program = {
  sandboxProbe: ['codex', 'sandbox', '--', 'true'],

  invoke(request, { detail: model, scratch, writable, env }) {
    const schemaFile = join(scratch, 'schema.json');
    writeFileSync(schemaFile, JSON.stringify(toStrict(request.schema)));
    return {
      argv: [
        ...['codex', 'exec', '--json', '--ephemeral', '--skip-git-repo-check', '--output-schema', schemaFile],
        ...(hasShell(request) ? shellFlags(writable) : ['--sandbox', 'read-only']),
        // A rule that allows a command lets it out of the sandbox, and Codex loads all rules or none.
        ...(forbidsCommands() ? [] : ['--ignore-rules']),
        ...(isSkillRole(request) ? skillRoleFlags(request.prompt, env) : []),
        ...['-c', 'approval_policy="never"', ...modelFlag(model), '-'],
      ],
      stdin: request.prompt,
    };
  },

  read(output, schema) {
    const events = linesOf(output.stdout, eventSchema);
    const work = workIn(events);
    const end = events.findLast((event) => event.type === 'turn.completed' || event.type === 'turn.failed');
    // Only a turn that completes reports its tokens.
    if (end?.type !== 'turn.completed')
      return { error: end ? failureOf(end.error.message) : crash(output), usage: { incomplete: work.length > 0 } };
    const { cache_write_input_tokens: cache_write_tokens, ...tokens } = end.usage ?? {};
    const commands = work.filter(({ type }) => type === 'command_execution');
    const usage = { ...tokens, cache_write_tokens, requests: commands.length + 1 };
    const printed = commands.map((command) => command.aggregated_output);
    const broken = commands.some(({ exit_code }) => exit_code === 0)
      ? undefined
      : ownSandboxFailure(printed.join('\n'));
    if (broken) return { error: broken, usage };
    const text = work.findLast(({ type }) => type === 'agent_message')?.text ?? '';
    return { output: fromStrict(extractJson(text), schema), usage, refused: printed.flatMap(refusalsIn) };
  },

  steps: stepsOf,

  /** It waits without end for a server that it cannot reach, and for as long as a 429 asks. */
  progress({ stdout }) {
    const events = linesOf(stdout, eventSchema);
    const last = events.at(-1);
    const waits = last?.type === 'error' && /^Reconnecting.*(waiting for network|status:? 429)/.test(last.message);
    return {
      usage: { incomplete: workIn(events).length > 0 },
      waitingOut: waits ? failureOf(last.message) : undefined,
    };
  },
};

export const codex: Backend = {
  ...installedProgram('codex', '@openai/codex'),
  caveats: () => [
    `Codex's commands run in Codex's own sandbox, which lets them read your files, write to your tools' caches${opensNetwork() ? ' and use the network' : ''}.`,
  ],
  target: codexTarget,
  skillPaths: codexSkillPaths,
  program,
};
