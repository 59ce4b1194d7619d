import type { generateText, LanguageModel, ModelMessage } from 'ai';
import * as z from 'zod';
import { tryParseJson } from '../../system/json.js';

export interface ApiModel {
  model: LanguageModel;
  /** Whether the API takes a strict schema together with tools. If not, the prompt and the last step get the plain one. */
  takesSchema: boolean;
  login: string;
  settings: Pick<Parameters<typeof generateText>[0], 'providerOptions' | 'maxOutputTokens'>;
  /** For an API that caches a conversation only up to the messages that carry this. */
  cacheMark?: ModelMessage['providerOptions'];
}

interface UndiciDispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where undici, which is Node's `fetch`, keeps its connection pool. Only versions up to 7 are known to use it. */
const POOL = Symbol.for('undici.globalDispatcher.1');

/** `fetch` without its five-minute limit, since a local model may take longer. The call has its own time limit. */
function fetchWithoutTimeout(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  // Creating a `Headers` makes Node load undici, which creates the pool.
  const headers = new Headers(init?.headers);
  const pool: UndiciDispatcher | undefined = Reflect.get(globalThis, POOL);
  if (!pool || !(Number.parseInt(process.versions.undici ?? '', 10) <= 7)) return fetch(input, init);
  const dispatcher: UndiciDispatcher = {
    dispatch: (options, handler) => pool.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
  };
  return fetch(input, { ...init, headers, dispatcher } as RequestInit);
}

const errorSchema = z.union([z.string().min(1), z.looseObject({ message: z.string() })]);
const failedBodySchema = z.union([
  z.object({ error: errorSchema }),
  z.object({ choices: z.tuple([z.object({ error: errorSchema })]) }).transform(({ choices }) => choices[0]),
]);

/** A gateway that has already sent the status 200 puts a later error in the body. This gives that error a status. */
export async function apiFetch(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetchWithoutTimeout(input, init);
  const found = response.ok && failedBodySchema.safeParse(tryParseJson(await response.clone().text())).data?.error;
  if (!found) return response;
  const error: Record<string, unknown> = typeof found === 'string' ? { message: found } : found;
  const code = Number(error.code);
  const status = code >= 400 && code < 600 ? code : 400;
  return Response.json({ type: 'error', error: { type: 'error', ...error } }, { status, headers: response.headers });
}
