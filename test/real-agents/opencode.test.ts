import { backEndCases } from '../agents/helpers/back-end-cases.js';
import { KEY } from '../agents/helpers/model-server.js';
import { roundCase } from '../agents/helpers/round-case.js';

const config = (url) => ({
  // A read-only role must stay read-only under a user's own generous settings.
  permission: { edit: 'allow', bash: 'allow' },
  provider: {
    mock: {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: `${url}/v1`, apiKey: '{env:OPENAI_API_KEY}' },
      models: { model: {} },
    },
  },
});

const opencode = {
  spec: 'opencode:mock/model',
  environment: (url) => ({
    OPENAI_API_KEY: KEY,
    OPENCODE_CONFIG_CONTENT: JSON.stringify(config(url)),
    OPENCODE_DISABLE_AUTOUPDATE: '1',
    OPENCODE_DISABLE_MODELS_FETCH: '1',
    OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
    OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
  }),
  shell: (command) => ({ tool: 'bash', input: { command, description: 'Run it' } }),
  read: (filePath) => ({ tool: 'read', input: { filePath } }),
  writes: (filePath) => [{ tool: 'write', input: { filePath, content: 'x' } }],
};

backEndCases(opencode);
roundCase(opencode);
