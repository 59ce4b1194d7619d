import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { LLMock } from '@copilotkit/aimock';
import { onTestFinished } from 'vitest';

export const KEY = 'sk-dummy-0123456789abcdef';

const textOf = ({ content }) =>
  typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');

const usageOf = ({ tokens = 1000 }) => ({
  input_tokens: tokens,
  output_tokens: 100,
  prompt_tokens: tokens,
  completion_tokens: 100,
  promptTokenCount: tokens,
  candidatesTokenCount: 100,
});

function respond(move, tools) {
  const usage = usageOf(move);
  const call = (name, input) => ({ toolCalls: [{ name, arguments: JSON.stringify(input) }], usage });
  if (move.tool) return call(move.tool, move.input);
  // Two back ends take the reply as a tool call.
  const replyTool = ['StructuredOutput', 'json'].find((name) => tools.includes(name));
  if (move.reply && replyTool) return call(replyTool, move.reply);
  return { content: move.prose ?? JSON.stringify(move.reply ?? ''), usage, finishReason: move.finishReason };
}

/** An error in a form that fits each provider's. */
function errorBody({ status, message, code = status }) {
  const type = { 401: 'authentication_error', 429: 'rate_limit_error' }[status] ?? 'api_error';
  return { type: 'error', error: { message, type: typeof code === 'string' ? code : type, code } };
}

/** Reports `cached` of the input tokens as read from the cache, in whichever protocol the response has. */
function withCachedTokens(body, path, { cached, tokens = 1000 }) {
  if (!cached) return body;
  const input = new RegExp(`"(input_tokens|prompt_tokens|promptTokenCount)":${tokens}\\b`, 'g');
  return body.replace(input, (found, name) => {
    if (path.includes('/messages')) return `"${name}":${tokens - cached},"cache_read_input_tokens":${cached}`;
    if (name === 'promptTokenCount') return `${found},"cachedContentTokenCount":${cached}`;
    return `${found},"${name}_details":{"cached_tokens":${cached}}`;
  });
}

/**
 * A model on loopback for the length of one test. `script` sees the `prompt`, the `tools` on offer, the `results` of its
 * tool calls so far, and the request's own `body` and `headers`. It returns `{ reply }`, `{ prose }` or `{ tool, input }`,
 * each with the input `tokens` to report and how many were `cached`. Or it returns `{ status, message }`, with an error
 * `code`, `headers` or a whole `body`. `stop` and `start` take the server away and bring it back.
 */
export async function startModel(script) {
  const mock = new LLMock({ host: '127.0.0.1', port: 0, chunkSize: 10_000 });
  const turns = [];
  /** The mock translates the protocols, for one request at a time. */
  let queue = Promise.resolve();
  let current;
  mock.addFixture({
    match: {},
    response: async (request) => {
      const said = (role) => request.messages.filter((message) => message.role === role).map(textOf);
      const tools = (request.tools ?? []).map((tool) => tool.function.name);
      const turn = { ...current.sent, prompt: said('user').join('\n'), results: said('tool'), tools };
      turns.push(turn);
      current.move = await script(turn);
      return respond(current.move, tools);
    },
  });
  const inner = await mock.start();

  async function serve(request, body, response) {
    const { method, url, headers } = request;
    current = { sent: { body: body && JSON.parse(body), headers }, move: {} };
    // A test may change how `fetch` behaves.
    const [answer] = await once(httpRequest(inner + url, { method }).end(body), 'response');
    const answered = await text(answer);
    const { move } = current;
    const type = move.status ? 'application/json' : answer.headers['content-type'];
    const wait = move.status === 429 && !move.headers ? { 'retry-after': '1' } : {};
    response.writeHead(move.status ?? answer.statusCode, {
      'content-type': type ?? 'text/plain',
      ...wait,
      ...move.headers,
    });
    response.end(move.status ? JSON.stringify(move.body ?? errorBody(move)) : withCachedTokens(answered, url, move));
  }

  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => '');
    queue = queue.then(() => serve(request, body, response)).catch(() => response.destroy());
  });
  let port = 0;
  const start = async () => {
    await once(server.listen(port, '127.0.0.1'), 'listening');
    port = server.address().port;
  };
  const stop = () => server.close().closeAllConnections();
  await start();
  onTestFinished(() => {
    stop();
    return mock.stop();
  });
  return { url: `http://127.0.0.1:${port}`, turns, start, stop };
}
