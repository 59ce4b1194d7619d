import type { generateText, LanguageModel } from 'ai';
import { patientFetch as fetch } from './patient-fetch.js';

export interface Model {
  model: LanguageModel;
  /** Whether the API can hold the last message to a schema. If not, the prompt carries the schema. */
  takesSchema: boolean;
  login: string;
  settings: Pick<Parameters<typeof generateText>[0], 'providerOptions' | 'maxOutputTokens'>;
}

/** Loads one provider. Keys and addresses come from the environment. */
export async function loadModel(kind: string, id: string): Promise<Model> {
  const { ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_BASE_URL, OPENAI_API_KEY, OPENAI_BASE_URL } = process.env;
  if (kind === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    // Anthropic's own tools take this variable without the `/v1` that the SDK needs.
    const baseURL = `${(ANTHROPIC_BASE_URL || 'https://api.anthropic.com').replace(/(\/v1)?\/*$/, '')}/v1`;
    const authToken = ANTHROPIC_API_KEY ? undefined : ANTHROPIC_AUTH_TOKEN;
    return {
      model: createAnthropic({ baseURL, authToken, fetch })(id),
      takesSchema: true,
      login: 'Check ANTHROPIC_API_KEY.',
      // The SDK gives a model that it does not know 4,096 tokens, too few to write a file.
      settings: { maxOutputTokens: 32_000 },
    };
  }
  const login = 'Check OPENAI_API_KEY.';
  if (kind === 'openai') {
    const { createOpenAI } = await import('@ai-sdk/openai');
    const settings = { providerOptions: { openai: { store: false } } };
    return { model: createOpenAI({ fetch })(id), takesSchema: true, login, settings };
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const provider = createOpenAICompatible({
    name: 'server',
    baseURL: OPENAI_BASE_URL ?? '',
    apiKey: OPENAI_API_KEY,
    fetch,
  });
  // A server that enforces a schema by grammar leaves the model no way to call a tool.
  return { model: provider(id), takesSchema: false, login, settings: {} };
}
