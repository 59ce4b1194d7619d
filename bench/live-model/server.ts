// Starts llama.cpp's server, and records what passes between pawl and a server.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { apiFetch } from '../../src/agents/backends/api-model.js';
import { messageOf } from '../../src/system/errors.js';
import { tryParseJson } from '../../src/system/json.js';
import { tail } from '../../src/system/text.js';

/** One request, and what became of it. A request that pawl gave up has no status. */
export interface Exchange {
  request: {
    messages: { role: string; content: string | null; tool_call_id?: string }[];
    response_format?: unknown;
  };
  status?: number;
  response?: {
    error?: { message?: string; type?: string };
    choices?: { finish_reason: string }[];
  };
}

/** A small context and short replies keep the trial quick. The 32-bit cache is faster in a build without AVX. */
const FLAGS =
  '--threads 1 --parallel 1 --ctx-size 4096 --predict 256 --seed 1 --temp 0.2 --flash-attn off -ctk f32 -ctv f32';

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Returns the server's address once it has loaded the model. It ends with this process. */
export async function startLlama(program: string, model: string, moreFlags: string[]): Promise<string> {
  const placeholder = createServer();
  const port = await listen(placeholder);
  await once(placeholder.close(), 'close');
  const flags = ['--model', model, '--host', '127.0.0.1', '--port', String(port), ...FLAGS.split(' '), ...moreFlags];
  const env = { ...process.env, OMP_NUM_THREADS: '1', MKL_NUM_THREADS: '1' };
  const child = spawn(program, flags, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  process.on('exit', () => child.kill('SIGKILL'));
  let log = '';
  child.stderr.on('data', (chunk) => {
    log = tail(log + chunk);
  });
  await once(child, 'spawn');
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
    if (child.exitCode !== null || child.signalCode) throw new Error(`${program} did not start:\n${log}`);
    await sleep(200);
  }
  return `${url}/v1`;
}

/** Passes each request on to the server at `target`, unchanged. */
export async function startRecorder(target: string): Promise<{ url: string; exchanges: Exchange[] }> {
  const exchanges: Exchange[] = [];
  const server = createServer(async (incoming, outgoing) => {
    const body = await text(incoming);
    const exchange: Exchange = { request: JSON.parse(body) };
    exchanges.push(exchange);
    const givenUp = new AbortController();
    outgoing.on('close', () => givenUp.abort());
    const headers = { 'content-type': 'application/json' };
    try {
      const answer = await apiFetch(target + incoming.url, { method: 'POST', headers, body, signal: givenUp.signal });
      const answered = await answer.text();
      Object.assign(exchange, { status: answer.status, response: tryParseJson(answered) });
      outgoing.writeHead(answer.status, headers).end(answered);
    } catch (error) {
      // Pawl would wait for a server that is gone.
      if (!givenUp.signal.aborted) throw new Error(`The server at ${target} did not answer: ${messageOf(error)}`);
    }
  });
  return { url: `http://127.0.0.1:${await listen(server)}`, exchanges };
}
