import { backEndCases } from '../agents/helpers/back-end-cases.js';
import { KEY } from '../agents/helpers/model-server.js';
import { roundCase } from '../agents/helpers/round-case.js';

const claude = {
  spec: 'claude:sonnet',
  environment: (url) => ({
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  }),
  shell: (command) => ({ tool: 'Bash', input: { command } }),
  read: (file_path) => ({ tool: 'Read', input: { file_path } }),
  writes: (file_path) => [{ tool: 'Write', input: { file_path, content: 'x' } }],
};

backEndCases(claude);
roundCase(claude);
