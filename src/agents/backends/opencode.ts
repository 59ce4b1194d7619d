import { tmpdir } from 'node:os';
import * as z from 'zod';
import { isRecord, parseUserJson } from '../../system/json.js';
import { type AgentRequest, hasShell } from '../agent.js';
import { sumKnown } from '../prices.js';
import { extractJson, optionalAmount, promptWithSchema } from '../reply.js';
import { type Backend, installedProgram, modelFault } from './backend.js';
import { providerFailure, retryAfter } from './failures.js';
import { crash, linesOf, modelFlag, type Program } from './program.js';

const LOGIN = 'Run `opencode auth login`.';
const AGENT = 'pawl';

const tokensSchema = z.object({
  input: optionalAmount,
  output: optionalAmount,
  reasoning: optionalAmount,
  cache: z.object({ read: optionalAmount, write: optionalAmount }).optional(),
});
const errorDataSchema = z.object({
  message: z.string().optional(),
  statusCode: optionalAmount,
  responseHeaders: z.record(z.string(), z.string()).optional().catch(undefined),
});
const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('text'), part: z.object({ text: z.string() }) }),
  z.object({ type: z.literal('step_finish'), part: z.object({ cost: optionalAmount, tokens: tokensSchema }) }),
  z.object({ type: z.literal('error'), error: z.object({ name: z.string(), data: errorDataSchema.optional() }) }),
]);

/** The user's inline configuration, plus an agent of pawl's own, whose permissions override the user's. */
function configuration(request: AgentRequest, writable: readonly string[]): string {
  const given = parseUserJson(process.env.OPENCODE_CONFIG_CONTENT || '{}', 'OPENCODE_CONFIG_CONTENT');
  const allowed = ['read', 'grep', 'glob', 'list'];
  if (hasShell(request)) allowed.push('edit', 'bash', 'todowrite');
  if (request.role === 'researcher') allowed.push('webfetch', 'websearch');
  const allow = (names: readonly string[]): object => Object.fromEntries(names.map((name) => [name, 'allow']));
  const folders = request.canRun ? [...writable, tmpdir()].map((folder) => `${folder}/*`) : [];
  const permission = {
    '*': 'deny',
    ...allow(allowed),
    ...(folders.length > 0 && { external_directory: allow(folders) }),
  };
  return JSON.stringify({
    ...(isRecord(given) ? given : {}),
    agent: { [AGENT]: { mode: 'primary', permission } },
    // A formatter would put changes into the diff that the model never made.
    formatter: false,
    snapshot: false,
    share: 'disabled',
    // By default a denied tool call ends the session, with no answer.
    experimental: { continue_loop_on_deny: true },
  });
}

const program: Program = {
  invoke(request, model, _scratch, writable) {
    return {
      // Without --dir, OpenCode would use $PWD. Without --title, it would pay a model to write one.
      argv: [
        ...['opencode', 'run', '--format', 'json', '--dir', request.cwd, '--title', `pawl ${request.role}`],
        ...['--print-logs', '--log-level', 'ERROR', '--agent', AGENT, ...modelFlag(model)],
      ],
      stdin: promptWithSchema(request),
      // It would otherwise rewrite the repository's opencode.json, and install into and run plug-ins from .opencode/.
      env: { OPENCODE_CONFIG_CONTENT: configuration(request, writable), OPENCODE_DISABLE_PROJECT_CONFIG: '1' },
    };
  },

  read(output) {
    const events = linesOf(output.stdout, eventSchema);
    const steps = events.filter((event) => event.type === 'step_finish').map(({ part }) => part);
    const usage = {
      input_tokens: sumKnown(steps.flatMap(({ tokens }) => [tokens.input, tokens.cache?.read, tokens.cache?.write])),
      output_tokens: sumKnown(steps.flatMap(({ tokens }) => [tokens.output, tokens.reasoning])),
      // It says 0 for a model whose price it does not know.
      cost_usd: sumKnown(steps.map(({ cost }) => cost)) || undefined,
    };
    const last = events.findLast((event) => event.type !== 'step_finish');
    if (!last) return { error: crash(output), usage };
    if (last.type === 'text') return { output: extractJson(last.part.text), usage };
    const { name, data } = last.error;
    // The event calls this an unexpected server error. Only the log says what it was.
    if (name === 'UnknownError' && output.stderr.includes('ModelNotFoundError')) {
      return { error: providerFailure('That model is not among those that `opencode models` lists.', 404, LOGIN) };
    }
    const error = providerFailure(data?.message ?? name, name === 'ProviderAuthError' ? 401 : data?.statusCode, LOGIN);
    return { error: { ...error, retry_after_s: retryAfter(data?.responseHeaders) ?? error.retry_after_s }, usage };
  },
};

export const opencode: Backend = {
  ...installedProgram('opencode', 'opencode-ai'),
  form: 'opencode[:PROVIDER/MODEL]',
  detailFault(spec, model) {
    if (model === undefined) return undefined;
    const noProvider = `The agent ${JSON.stringify(spec)} names no provider. Write it as opencode:PROVIDER/MODEL; \`opencode models\` lists them.`;
    return modelFault('opencode', spec, model) ?? (model.includes('/') ? undefined : noProvider);
  },
  program,
};
