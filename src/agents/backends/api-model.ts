import type { generateText, LanguageModel } from 'ai';

export interface ApiModel {
  model: LanguageModel;
  /** Whether the API can make the last message fit a schema. If not, the schema goes into the prompt. */
  takesSchema: boolean;
  login: string;
  settings: Pick<Parameters<typeof generateText>[0], 'providerOptions' | 'maxOutputTokens'>;
}

interface UndiciDispatcher {
  dispatch(options: object, handler: unknown): boolean;
}

/** Where undici, which is Node's `fetch`, keeps its connection pool. Only versions up to 7 are known to use it. */
const POOL = Symbol.for('undici.globalDispatcher.1');

/** `fetch` without its five-minute limit, since a local model may take longer. The call has its own time limit. */
export function fetchWithoutTimeout(input: string | URL | Request, init?: RequestInit): Promise<Response> {
  // Creating a `Headers` makes Node load undici, which creates the pool.
  const headers = new Headers(init?.headers);
  const pool: UndiciDispatcher | undefined = Reflect.get(globalThis, POOL);
  if (!pool || !(Number.parseInt(process.versions.undici ?? '', 10) <= 7)) return fetch(input, init);
  const dispatcher: UndiciDispatcher = {
    dispatch: (options, handler) => pool.dispatch({ ...options, headersTimeout: 0, bodyTimeout: 0 }, handler),
  };
  return fetch(input, { ...init, headers, dispatcher } as RequestInit);
}
