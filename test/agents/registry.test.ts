import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { agentMissing, agentSpecFault, detectAgents } from '../../src/agents/backends/registry.js';
import { createAgent } from '../../src/agents/drivers/create.js';
import { agentTerms } from '../../src/agents/terms.js';
import { tempFolder } from '../helpers/files.js';
import { testClient } from './helpers/client.js';

afterEach(() => vi.unstubAllEnvs());

/** A PATH that holds only an empty program called `codex`. */
function barePath() {
  const folder = tempFolder({ codex: '', 'plain.sh': '' });
  chmodSync(join(folder, 'codex'), 0o755);
  vi.stubEnv('PATH', folder);
  return folder;
}

test.each(['tuner', 'none', 'claude', 'codex:o3', 'opencode:a/b', 'openai-compatible:qwen3:8b', 'command:a b:c'])(
  '%s is well formed',
  (spec) => expect(agentSpecFault(spec)).toBeUndefined(),
);

test.each([
  ['cluade', 'There is no agent "cluade". Use tuner'],
  ['constructor', 'There is no agent'],
  ['tuner:fast', 'There is no agent'],
  ['anthropic', 'names no model'],
  ['claude:', 'names no model'],
  ['claude:--help', 'starts with a dash'],
  ['opencode:model', 'names no provider'],
  ['command: ', 'names no command'],
])('%s is refused', async (spec, fault) => {
  await expect(createAgent(spec)).rejects.toMatchObject({ exitCode: 2, message: expect.stringContaining(fault) });
});

test('what is missing is named with its remedy', () => {
  const folder = barePath();
  expect(detectAgents()).toEqual(['codex']);
  expect(agentMissing('claude:opus', folder)).toContain('npm install -g @anthropic-ai/claude-code');
  expect(agentMissing('anthropic:m', folder)).toContain('ANTHROPIC_API_KEY');
  expect(agentMissing('openai-compatible:m', folder)).toContain('OPENAI_BASE_URL');
  expect(agentMissing('command:absent --flag', folder)).toContain('`absent`, which is not on PATH');
  expect(agentMissing('command:./plain.sh', folder)).toContain('not an executable file');
  expect(agentMissing('command:/bin/sh gone.sh', folder)).toContain('`gone.sh`, which does not exist');
  expect(agentMissing('command:/bin/sh plain.sh', folder)).toBeUndefined();
  for (const spec of ['tuner', 'codex', 'command:./codex x', 'command:cd x && y', 'command:A=1 y', 'command:"$X"']) {
    expect(agentMissing(spec, folder)).toBeUndefined();
  }
});

test.each(['claude', 'gemini', 'opencode'])('a call of %s where it is not installed stops the run', async (spec) => {
  barePath();
  await expect(testClient().ask(await createAgent(spec))).rejects.toThrow(/could not be started.*npm install -g/s);
});

test('only an agent that runs something has a caveat', () => {
  expect(agentTerms(['tuner'])).toEqual([]);
  expect(agentTerms(['claude:opus']).join()).toContain('not enforced');
  expect(agentTerms(['openai:m']).join()).toContain('`prices`');
});
