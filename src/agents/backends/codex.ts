import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { hasShell } from '../agent.js';
import { extractJson, optionalAmount } from '../reply.js';
import { type Backend, installedProgram } from './backend.js';
import { providerFailure } from './failures.js';
import { crash, linesOf, modelFlag, type Program } from './program.js';
import { fromStrict, toStrict } from './strict-schema.js';

const LOGIN = 'Run `codex login`, or set CODEX_API_KEY.';

// Lines of the type `error` are ignored: they report errors that Codex recovered from.
const eventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('item.completed'),
    item: z.object({ type: z.literal('agent_message'), text: z.string() }),
  }),
  z.object({
    type: z.literal('turn.completed'),
    usage: z.object({ input_tokens: optionalAmount, output_tokens: optionalAmount }).optional(),
  }),
  z.object({ type: z.literal('turn.failed'), error: z.object({ message: z.string() }) }),
]);

const program: Program = {
  hasOwnSandbox: true,

  invoke(request, model, scratch, writable) {
    const { prompt, schema } = request;
    const schemaFile = join(scratch, 'schema.json');
    writeFileSync(schemaFile, JSON.stringify(toStrict(schema)));
    return {
      argv: [
        ...['codex', 'exec', '--json', '--ephemeral', '--skip-git-repo-check', '--output-schema', schemaFile],
        // A rule that allows a command lets it out of the sandbox.
        ...[
          '--sandbox',
          hasShell(request) ? 'workspace-write' : 'read-only',
          '--ignore-rules',
          '-c',
          'approval_policy="never"',
        ],
        ...(hasShell(request) ? writable.flatMap((folder) => ['--add-dir', folder]) : []),
        ...modelFlag(model),
        '-',
      ],
      stdin: prompt,
    };
  },

  read(output, schema) {
    const events = linesOf(output.stdout, eventSchema);
    const end = events.findLast((event) => event.type !== 'item.completed');
    if (!end) return { error: crash(output) };
    if (end.type === 'turn.failed') {
      const { message } = end.error;
      const status = /\bstatus:? (\d{3})\b/.exec(message)?.[1];
      const keyless = message.startsWith('Missing environment variable');
      return { error: providerFailure(message, keyless ? 401 : Number(status), LOGIN) };
    }
    const text = events.findLast((event) => event.type === 'item.completed')?.item.text ?? '';
    return { output: fromStrict(extractJson(text), schema), usage: end.usage };
  },
};

export const codex: Backend = {
  ...installedProgram('codex', '@openai/codex'),
  caveat:
    "Codex's commands run in Codex's own sandbox, which lets them read your files. It reports no cost, so the spending cap needs `prices`.",
  program,
};
