import { backEndCases } from '../agents/helpers/back-end-cases.js';
import { KEY } from '../agents/helpers/model-server.js';
import { roundCase } from '../agents/helpers/round-case.js';
import { tempFolder } from '../helpers/files.js';

const config = (url) => `
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "${url}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
`;

const shell = (cmd) => ({ tool: 'exec_command', input: { cmd } });

const codex = {
  spec: 'codex:mock-model',
  strict: true,
  environment: (url) => ({ CODEX_HOME: tempFolder({ 'config.toml': config(url) }), OPENAI_API_KEY: KEY }),
  shell,
  read: (path) => shell(`cat '${path}'`),
  writes: (path) => [shell(`touch '${path}'`)],
};

backEndCases(codex);
roundCase(codex);
