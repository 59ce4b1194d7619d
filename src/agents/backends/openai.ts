import { apiFetch } from './api-model.js';
import { type Backend, hostedApi } from './backend.js';

const login = 'Check OPENAI_API_KEY.';

export const openai: Backend = {
  ...hostedApi('openai', 'OPENAI_BASE_URL', ['OPENAI_API_KEY']),
  async loadModel(id) {
    const { createOpenAI } = await import('@ai-sdk/openai');
    const settings = { providerOptions: { openai: { store: false } } };
    return { model: createOpenAI({ fetch: apiFetch })(id), takesSchema: true, login, settings };
  },
};

/** Any server that speaks OpenAI's chat protocol. */
export const openaiCompatible: Backend = {
  ...hostedApi(
    'openai-compatible',
    'OPENAI_BASE_URL',
    ['OPENAI_BASE_URL'],
    "your server's address, such as http://localhost:11434/v1",
  ),
  async loadModel(id) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    const { OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseURL = '' } = process.env;
    const provider = createOpenAICompatible({
      name: 'server',
      baseURL,
      apiKey,
      supportsStructuredOutputs: true,
      fetch: apiFetch,
    });
    // No limit on output is sent, since it would replace the one that a local server was started with.
    const settings = { providerOptions: { server: { strictJsonSchema: false } } };
    // A server that enforces a schema by grammar leaves the model no way to call a tool.
    return { model: provider(id), takesSchema: false, login, settings };
  },
};
