import { shell } from '../../system/process.js';
import { oneLine } from '../../system/text.js';
import { parseJson, replySchema } from '../reply.js';
import { crash, type Program } from './program.js';

/** Any program: one JSON object on stdin, and the answer on the last line of stdout. */
export const command: Program = {
  invoke({ role, prompt, schema, cwd, canEdit, context }, line = '') {
    const request = { protocol: 1, role, prompt, schema, cwd, can_edit: canEdit, context };
    return { argv: shell(line), stdin: `${JSON.stringify(request)}\n` };
  },

  read(output) {
    const text = output.stdout.trimEnd();
    const last = text.slice(text.lastIndexOf('\n') + 1).trim();
    const reply = replySchema.safeParse(parseJson(last)).data;
    if (reply && ('error' in reply || output.code === 0)) return reply;
    if (output.code !== 0 || last === '') return { error: crash(output), usage: reply?.usage };
    const message = `The last line on stdout must be {"output": …} or {"error": …}, and was: ${oneLine(last, 300)}`;
    return { error: { kind: 'other', message } };
  },
};
