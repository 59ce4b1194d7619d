import { apiFetch } from './api-model.js';
import { type Backend, hostedApi } from './backend.js';

export const anthropic: Backend = {
  ...hostedApi('anthropic', 'ANTHROPIC_BASE_URL', ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN']),
  async loadModel(id) {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    const { ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, ANTHROPIC_BASE_URL } = process.env;
    // Anthropic's own tools take this variable without the `/v1` that the SDK needs.
    const baseURL = `${(ANTHROPIC_BASE_URL || 'https://api.anthropic.com').replace(/(\/v1)?\/*$/, '')}/v1`;
    const authToken = ANTHROPIC_API_KEY ? undefined : ANTHROPIC_AUTH_TOKEN;
    return {
      model: createAnthropic({ baseURL, authToken, fetch: apiFetch })(id),
      takesSchema: true,
      login: 'Check ANTHROPIC_API_KEY.',
      // The SDK gives a model that it does not know 4,096 tokens, too few to write a file.
      settings: { maxOutputTokens: 32_000 },
      cacheMark: { anthropic: { cacheControl: { type: 'ephemeral' } } },
    };
  },
};
