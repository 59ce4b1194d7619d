import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { maskKeys } from '../../system/environment.js';
import { oneLine } from '../../system/text.js';
import { type AgentFailure, type AgentRequest, hasShell, type ToolStep } from '../agent.js';
import { extractJson, optionalAmount } from '../reply.js';
import { describeInput } from '../steps.js';
import { sumKnown } from '../usage.js';
import { type Backend, installedProgram } from './backend.js';
import { claudeSettings, claudeSkillPaths } from './config/claude-settings.js';
import { providerFailure } from './failures.js';
import { crash, linesOf, modelFlag, type Program, type ProgramOutput } from './program.js';

const LOGIN = 'Run `claude` and log in, or set ANTHROPIC_API_KEY.';
const READ_TOOLS = 'Read,Grep,Glob';
const WEB_TOOLS = 'WebSearch,WebFetch';

const resultSchema = z.object({
  type: z.literal('result'),
  subtype: z.string().optional(),
  is_error: z.boolean().optional(),
  api_error: z.unknown().optional(),
  api_error_status: optionalAmount,
  errors: z.array(z.string()).catch([]),
  result: z.string().catch(''),
  structured_output: z.unknown().optional(),
  total_cost_usd: optionalAmount,
  modelUsage: z.record(z.string(), z.unknown()).catch({}),
  permission_denials: z.array(z.object({ tool_name: z.string(), tool_input: z.unknown() })).catch([]),
  usage: z
    .object({
      input_tokens: optionalAmount,
      cache_creation_input_tokens: optionalAmount,
      cache_read_input_tokens: optionalAmount,
      output_tokens: optionalAmount,
    })
    .optional(),
});

const limitSchema = z.object({
  type: z.literal('rate_limit_event'),
  rate_limit_info: z.object({ status: z.string(), resetsAt: optionalAmount }),
});

const blockSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('tool_use'), id: z.string(), name: z.string(), input: z.unknown() }),
  z.object({
    type: z.literal('tool_result'),
    tool_use_id: z.string(),
    content: z.union([z.string(), z.array(z.object({ text: z.string().default('') }))]).catch(''),
    is_error: z.boolean().optional(),
  }),
]);
const messageSchema = z.object({ message: z.object({ content: z.array(blockSchema.optional().catch(undefined)) }) });

function stepsOf(stdout: string): ToolStep[] {
  const lines = linesOf(maskKeys(stdout, claudeSettings([]).env), messageSchema);
  const steps = new Map<string, ToolStep>();
  for (const block of lines.flatMap(({ message }) => message.content)) {
    if (block?.type === 'tool_use' && block.name !== 'StructuredOutput') {
      steps.set(block.id, { tool: block.name, input: describeInput(block.input) });
    } else if (block?.type === 'tool_result') {
      const { content, is_error: failed, tool_use_id: id } = block;
      const output = typeof content === 'string' ? content : content.map(({ text }) => text).join('\n');
      Object.assign(steps.get(id) ?? {}, { output, failed });
    }
  }
  return [...steps.values()];
}

function toolFlags(request: AgentRequest): string[] {
  const shell = hasShell(request);
  const allowed = [...(shell ? ['Bash'] : []), ...(request.role === 'researcher' ? [WEB_TOOLS] : [])];
  return [
    ...['--tools', [READ_TOOLS, ...(shell ? ['Edit,Write'] : []), ...allowed].join(',')],
    ...(allowed.length > 0 ? ['--allowedTools', allowed.join(',')] : []),
    ...['--permission-mode', shell ? 'acceptEdits' : 'dontAsk'],
  ];
}

const program: Program = {
  invoke(request, { detail: model, scratch, writable, readable, project }) {
    const { prompt, schema, maxCostUsd } = request;
    const settings = claudeSettings(project);
    settings.permissions?.deny?.push(
      ...readable.filter((path) => !writable.includes(path)).map((path) => `Edit(/${path}/**)`),
    );
    // It may hold a key, which other users could read on a command line.
    const settingsFile = join(scratch, 'settings.json');
    writeFileSync(settingsFile, JSON.stringify(settings));
    const folders = [...readable, ...(request.canRun ? writable : [])];
    return {
      argv: [
        ...['claude', '-p', '--output-format', 'stream-json', '--verbose', '--json-schema', JSON.stringify(schema)],
        // Without these, it would run the repository's hooks, load the user's skills and keep a transcript.
        ...['--safe-mode', '--restricted', '--no-session-persistence', '--settings', settingsFile],
        ...(maxCostUsd && Number.isFinite(maxCostUsd) ? ['--max-budget-usd', String(maxCostUsd)] : []),
        ...modelFlag(model),
        ...toolFlags(request),
        ...folders.flatMap((folder) => ['--add-dir', folder]),
      ],
      stdin: prompt.startsWith('/') ? `The task:\n${prompt}` : prompt,
      env: {
        // Keeps `@path` in a prompt from inlining a file.
        CLAUDE_CODE_DISABLE_ATTACHMENTS: '1',
        // A few retries get a long call past a brief error. The default retries a wrong key for three minutes.
        CLAUDE_CODE_MAX_RETRIES: process.env.CLAUDE_CODE_MAX_RETRIES ?? '4',
      },
    };
  },

  read(printed) {
    const { env } = claudeSettings([]);
    const output = { ...printed, stdout: maskKeys(printed.stdout, env), stderr: maskKeys(printed.stderr, env) };
    const result = linesOf(output.stdout, resultSchema).at(-1);
    if (!result) return { error: explainCrash(output) };
    const used = result.usage;
    const usage = {
      input_tokens: sumKnown([used?.input_tokens, used?.cache_creation_input_tokens, used?.cache_read_input_tokens]),
      cached_input_tokens: used?.cache_read_input_tokens,
      cache_write_tokens: used?.cache_creation_input_tokens,
      output_tokens: used?.output_tokens,
      cost_usd: result.total_cost_usd,
      model: Object.keys(result.modelUsage).join(', ') || undefined,
    };
    if (result.is_error) return { error: failureOf(result, output), usage };
    const refused = result.permission_denials.map((call) =>
      oneLine(`${call.tool_name} ${JSON.stringify(call.tool_input)}`),
    );
    return { output: result.structured_output ?? extractJson(result.result), usage, refused };
  },

  steps: stepsOf,
};

function failureOf(result: z.infer<typeof resultSchema>, { stdout }: ProgramOutput): AgentFailure {
  const message = result.result || result.errors.join('; ') || `It ended with ${result.subtype}.`;
  const status = result.api_error === 'no_credential' ? 401 : result.api_error_status;
  const failure = providerFailure(message, { status }, LOGIN);
  const limit = linesOf(stdout, limitSchema).at(-1)?.rate_limit_info;
  const wait = (limit?.resetsAt ?? 0) - Date.now() / 1000;
  return limit?.status === 'rejected' && wait > 0 ? { ...failure, kind: 'rate_limit', retry_after_s: wait } : failure;
}

function explainCrash(output: ProgramOutput): AgentFailure {
  const { message, kind } = crash(output);
  if (!/unknown option '--(restricted|safe-mode)'/.test(output.stderr)) return { kind, message };
  return { kind: 'missing', message: `${message}\nPawl needs Claude Code 2.1.248 or later. Run \`claude update\`.` };
}

const description = installedProgram('claude', '@anthropic-ai/claude-code');

export const claude: Backend = {
  ...description,
  reportsCost: 'always',
  skillPaths: claudeSkillPaths,
  caveats: () => [
    ...description.caveats(),
    'Claude Code reports list prices on a subscription too, so the cap can end a run over money that was never charged. On a subscription, set the cap to the share of your allowance that pawl may use, in those dollars.',
    process.env.ANTHROPIC_API_KEY || claudeSettings([]).env.ANTHROPIC_API_KEY
      ? 'ANTHROPIC_API_KEY is set, and outranks a subscription: every call is charged to that key. Unset it to use a subscription.'
      : 'If you export ANTHROPIC_API_KEY, it outranks the subscription, and calls are charged to that key.',
  ],
  program,
};
