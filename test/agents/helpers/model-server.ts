import { LLMock } from '@copilotkit/aimock';
import { onTestFinished } from 'vitest';

export const KEY = 'sk-dummy-0123456789abcdef';

const textOf = ({ content }) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');

const usage = {
  input_tokens: 1000,
  output_tokens: 100,
  prompt_tokens: 1000,
  completion_tokens: 100,
  promptTokenCount: 1000,
  candidatesTokenCount: 100,
};

function respond(move, tools) {
  if (move.status) {
    const types = { 401: 'authentication_error', 429: 'rate_limit_error' };
    return { status: move.status, retryAfter: 1, error: { message: move.message, type: types[move.status] } };
  }
  const call = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }], usage });
  if (move.tool) return call(move.tool, move.input);
  // Two back ends take the reply as a tool call.
  const replyTool = ['StructuredOutput', 'json'].find((name) => tools.includes(name));
  if (move.reply && replyTool) return call(replyTool, move.reply);
  return { content: move.prose ?? JSON.stringify(move.reply), usage };
}

/**
 * A model on loopback for the length of one test. `script` sees the `prompt`, the `tools` on offer and the `results` of
 * its tool calls so far. It returns `{ reply }`, `{ prose }`, `{ tool, input }` or `{ status, message }`.
 */
export async function startModel(script) {
  const server = new LLMock({ host: '127.0.0.1', port: 0, chunkSize: 10_000 });
  const turns = [];
  server.addFixture({
    match: {},
    response: async (request) => {
      const said = (role) => request.messages.filter((message) => message.role === role).map(textOf);
      const tools = (request.tools ?? []).map((tool) => tool.function.name);
      const turn = { prompt: said('user').join('\n'), results: said('tool'), tools };
      turns.push(turn);
      return respond(await script(turn), tools);
    },
  });
  const url = await server.start();
  onTestFinished(() => server.stop());
  return { url, turns };
}
