import * as z from 'zod';
import { oneLine } from '../../system/text.js';
import { isSkillRole, type ToolStep, type Usage } from '../agent.js';
import { extractJson, optionalAmount, promptWithSchema } from '../reply.js';
import { describeInput } from '../steps.js';
import { sumKnown, totalUsage } from '../usage.js';
import { type Backend, installedProgram, modelFault } from './backend.js';
import {
  folderWithoutInstructions,
  OPENCODE_AGENT,
  opencodeConfig,
  opencodeSkillPaths,
  opencodeTarget,
} from './config/opencode-config.js';
import { providerFailure } from './failures.js';
import { crash, linesOf, modelFlag, type Program } from './program.js';

const LOGIN = 'Run `opencode auth login`.';

const tokensSchema = z.object({
  input: optionalAmount,
  output: optionalAmount,
  reasoning: optionalAmount,
  cache: z.object({ read: optionalAmount, write: optionalAmount }).optional(),
});
const errorDataSchema = z.object({
  message: z.string().optional(),
  statusCode: optionalAmount,
  responseBody: z.string().optional().catch(undefined),
  responseHeaders: z.record(z.string(), z.string()).optional().catch(undefined),
});
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), part: z.object({ text: z.string() }) }),
  z.object({ type: z.literal('step_finish'), part: z.object({ cost: optionalAmount, tokens: tokensSchema }) }),
  z.object({ type: z.literal('error'), error: z.object({ name: z.string(), data: errorDataSchema.optional() }) }),
]);

const timedSchema = z.object({ timestamp: z.number() });
const toolSchema = z.object({
  part: z.object({
    tool: z.string(),
    state: z.object({
      input: z.unknown(),
      output: z.string().optional(),
      error: z.string().optional(),
      metadata: z.object({ exit: z.number().nullish() }).optional().catch(undefined),
    }),
  }),
});
const LOGGED_ERROR = /^timestamp=(\S+) .*message="stream error".* error\.error="(?:AI_\w+: )?(.*)"$/gm;

function usageOf(events: readonly z.infer<typeof eventSchema>[]): Usage {
  const steps = events.filter((event) => event.type === 'step_finish');
  const usage = totalUsage(
    steps.map(({ part: { tokens, cost } }) => ({
      input_tokens: sumKnown([tokens.input, tokens.cache?.read, tokens.cache?.write]),
      cached_input_tokens: tokens.cache?.read,
      cache_write_tokens: tokens.cache?.write,
      output_tokens: sumKnown([tokens.output, tokens.reasoning]),
      cost_usd: cost,
      requests: 1,
    })),
  );
  // It says 0 for a model whose price it does not know.
  return { ...usage, cost_usd: usage.cost_usd || undefined };
}

/** It prints a tool call only once that has ended. */
function stepsOf(stdout: string): ToolStep[] | undefined {
  const steps = linesOf(stdout, toolSchema).map(({ part: { tool, state } }) => ({
    tool,
    input: describeInput(state.input),
    output: state.error ?? state.output,
    failed: state.error !== undefined || (state.metadata?.exit !== undefined && state.metadata.exit !== 0),
  }));
  return steps.length > 0 || linesOf(stdout, eventSchema).some(({ type }) => type !== 'text') ? steps : undefined;
}

/** Its own skills are out of sight in every role, since pawl's agent lacks the tool that loads them. */
const WITHOUT_SKILLS = { OPENCODE_DISABLE_EXTERNAL_SKILLS: '1', OPENCODE_DISABLE_CLAUDE_CODE: '1' };

const program: Program = {
  invoke(request, workplace) {
    const home = isSkillRole(request) ? folderWithoutInstructions(workplace.scratch) : undefined;
    return {
      // Without --dir, OpenCode would use $PWD. Without --title, it would pay a model to write one.
      argv: [
        ...['opencode', 'run', '--format', 'json', '--dir', request.cwd, '--title', `pawl ${request.role}`],
        ...['--print-logs', '--log-level', 'ERROR', '--agent', OPENCODE_AGENT, ...modelFlag(workplace.detail)],
      ],
      stdin: promptWithSchema(request),
      env: {
        OPENCODE_CONFIG_CONTENT: opencodeConfig(request, workplace),
        // It would otherwise rewrite the repository's opencode.json, and install into and run plug-ins from .opencode/.
        OPENCODE_DISABLE_PROJECT_CONFIG: '1',
        ...(isSkillRole(request) && WITHOUT_SKILLS),
        ...(home && { OPENCODE_CONFIG_DIR: home }),
      },
      home,
    };
  },

  read(output) {
    const events = linesOf(output.stdout, eventSchema);
    const usage = usageOf(events);
    const last = events.findLast((event) => event.type !== 'step_finish');
    if (!last) return { error: crash(output), usage };
    if (last.type === 'text') {
      const denied = linesOf(output.stdout, toolSchema).filter(({ part }) =>
        /\brule\b|permission/i.test(part.state.error ?? ''),
      );
      const refused = denied.map(({ part }) => oneLine(`${part.tool} ${JSON.stringify(part.state.input)}`));
      return { output: extractJson(last.part.text), usage, refused };
    }
    const { name, data } = last.error;
    // The event calls this an unexpected server error. Only the log says what it was.
    if (name === 'UnknownError' && output.stderr.includes('ModelNotFoundError')) {
      return {
        error: providerFailure('That model is not among those that `opencode models` lists.', { status: 404 }, LOGIN),
      };
    }
    const status = name === 'ProviderAuthError' ? 401 : data?.statusCode;
    const details = { status, headers: data?.responseHeaders, body: data?.responseBody };
    return { error: providerFailure(data?.message ?? name, details, LOGIN), usage };
  },

  steps: stepsOf,

  /** It retries without end, and sleeps through a wait of days. Only its log shows that, and without the status. */
  progress({ stdout, stderr }) {
    const usage = usageOf(linesOf(stdout, eventSchema));
    const [, loggedAt = '', message = ''] = [...stderr.matchAll(LOGGED_ERROR)].at(-1) ?? [];
    if (!(Date.parse(loggedAt) >= (linesOf(stdout, timedSchema).at(-1)?.timestamp ?? 0))) return { usage };
    const failure = providerFailure(message, {}, LOGIN);
    return { usage, waitingOut: failure.kind === 'other' ? { ...failure, kind: 'outage' } : failure };
  },
};

export const opencode: Backend = {
  ...installedProgram('opencode', 'opencode-ai'),
  form: 'opencode[:PROVIDER/MODEL]',
  reportsCost: 'sometimes',
  target: opencodeTarget,
  skillPaths: opencodeSkillPaths,
  detailFault(spec, model) {
    if (model === undefined) return undefined;
    const noProvider = `The agent ${JSON.stringify(spec)} names no provider. Write it as opencode:PROVIDER/MODEL; \`opencode models\` lists them.`;
    return modelFault('opencode', spec, model) ?? (model.includes('/') ? undefined : noProvider);
  },
  program,
};
