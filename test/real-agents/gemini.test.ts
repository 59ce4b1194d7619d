import { backEndCases } from '../agents/helpers/back-end-cases.js';
import { KEY } from '../agents/helpers/model-server.js';
import { roundCase } from '../agents/helpers/round-case.js';
import { writeFiles } from '../helpers/files.js';

const settings = {
  security: { auth: { selectedType: 'gemini-api-key' } },
  privacy: { usageStatisticsEnabled: false },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 2 },
};
writeFiles(process.env.HOME, { '.gemini/settings.json': JSON.stringify(settings) });

const gemini = {
  spec: 'gemini:gemini-2.5-flash',
  environment: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
  shell: (command) => ({ tool: 'run_shell_command', input: { command } }),
  read: (file_path) => ({ tool: 'read_file', input: { file_path } }),
  writes: (file_path) => [{ tool: 'write_file', input: { file_path, content: 'x' } }],
};

backEndCases(gemini);
roundCase(gemini);
