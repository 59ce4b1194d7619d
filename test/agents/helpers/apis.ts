import { KEY } from './model-server.js';

const tools = {
  shell: (command) => ({ tool: 'shell', input: { command } }),
  read: (path) => ({ tool: 'read', input: { path } }),
  writes: (path) => [{ tool: 'write', input: { path, content: 'x' } }],
};
const openAi = (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY });

export const APIS = [
  {
    spec: 'anthropic:claude-sonnet-4-5',
    strict: true,
    environment: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
    ...tools,
  },
  { spec: 'openai:gpt-5', strict: true, environment: openAi, ...tools },
  { spec: 'openai-compatible:qwen3:8b', environment: openAi, ...tools },
];
