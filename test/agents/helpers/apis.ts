import { KEY } from './model-server.js';

const tools = {
  shell: (command) => ({ tool: 'shell', input: { command } }),
  read: (path) => ({ tool: 'read', input: { path } }),
  writes: (path) => [{ tool: 'write', input: { path, content: 'x' } }],
  longLimit: (seconds) => ({ status: 429, message: 'Slow down', headers: { 'retry-after': String(seconds) } }),
};
const openAi = (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY });

export const APIS = [
  {
    spec: 'anthropic:claude-sonnet-4-5',
    strict: true,
    listCost: 0.0585,
    noCredit: { status: 400, message: 'Your credit balance is too low to access the Anthropic API.' },
    environment: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
    ...tools,
  },
  { spec: 'openai:gpt-5', strict: true, listCost: 0.02475, environment: openAi, ...tools },
  {
    spec: 'openai-compatible:qwen3:8b',
    priced: 'openai-compatible:openai/gpt-5',
    listCost: 0.02475,
    environment: openAi,
    ...tools,
  },
];
