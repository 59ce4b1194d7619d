import * as z from 'zod';
import { type AgentRequest, hasShell } from '../agent.js';
import { sumKnown } from '../prices.js';
import { extractJson, optionalAmount } from '../reply.js';
import { type Backend, installedProgram } from './backend.js';
import { providerFailure } from './failures.js';
import { crash, linesOf, modelFlag, type Program } from './program.js';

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
  usage: z
    .object({
      input_tokens: optionalAmount,
      cache_creation_input_tokens: optionalAmount,
      cache_read_input_tokens: optionalAmount,
      output_tokens: optionalAmount,
    })
    .optional(),
});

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
  invoke(request, model, _scratch, writable) {
    const { prompt, schema, maxCostUsd } = request;
    return {
      argv: [
        ...['claude', '-p', '--output-format', 'json', '--json-schema', JSON.stringify(schema)],
        // Without these, it would run the repository's hooks and keep a transcript.
        ...['--safe-mode', '--restricted', '--no-session-persistence'],
        ...(maxCostUsd && Number.isFinite(maxCostUsd) ? ['--max-budget-usd', String(maxCostUsd)] : []),
        ...modelFlag(model),
        ...toolFlags(request),
        ...(request.canRun ? writable.flatMap((folder) => ['--add-dir', folder]) : []),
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

  read(output) {
    const result = linesOf(output.stdout, resultSchema).at(-1);
    if (!result) return { error: crash(output) };
    const used = result.usage;
    const usage = {
      input_tokens: sumKnown([used?.input_tokens, used?.cache_creation_input_tokens, used?.cache_read_input_tokens]),
      output_tokens: used?.output_tokens,
      cost_usd: result.total_cost_usd,
    };
    if (!result.is_error) return { output: result.structured_output ?? extractJson(result.result), usage };
    const message = result.result || result.errors.join('; ') || `It ended with ${result.subtype}.`;
    const status = result.api_error === 'no_credential' ? 401 : result.api_error_status;
    return { error: providerFailure(message, status, LOGIN), usage };
  },
};

export const claude: Backend = { ...installedProgram('claude', '@anthropic-ai/claude-code'), program };
