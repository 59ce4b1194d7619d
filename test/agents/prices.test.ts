import { afterEach, expect, test, vi } from 'vitest';
import { costOf } from '../../src/agents/prices.js';
import { agentTerms } from '../../src/agents/terms.js';
import { tempFolder } from '../helpers/files.js';

afterEach(() => vi.unstubAllEnvs());

const usage = { input_tokens: 100_000, cached_input_tokens: 90_000, output_tokens: 1000 };
const exact = (usd) => ({ usd: expect.closeTo(usd, 9), estimated: false });
const HIGH = { usd: expect.closeTo(0.36, 9), estimated: true };

test.each([
  ['openai:gpt-5', undefined, exact(0.03375), /list price of gpt-5 from OpenAI/],
  ['openai-compatible:gpt-5', 'http://localhost:4000/v1', exact(0.03375), /list price/],
  ['openai-compatible:anthropic/claude-sonnet-4.5', 'https://openrouter.ai/api/v1', exact(0.072), /from OpenRouter/],
  ['openai-compatible:mine', 'http://127.0.0.1:8080/v1', exact(0), /as free.*set `prices`/],
  ['openai-compatible:mine', 'http://[::1]:8080/v1', exact(0), /as free/],
  ['openai-compatible:mine', 'https://localhost.example.com/v1', HIGH, /high estimate.*\$15.*\$75.*`prices`/],
  ['codex', undefined, HIGH, /high estimate/],
  ['command:./agent', undefined, HIGH, /reports tokens and no cost.*high estimate/],
])('%s at %s', (agent, url, cost, term) => {
  vi.stubEnv('OPENAI_BASE_URL', url);
  expect(costOf(agent, usage)).toEqual(cost);
  expect(agentTerms([agent]).at(-1)).toMatch(term);
});

test("the user's price outranks the list, and charges cached input in full unless it says otherwise", () => {
  const price = { input: 10, output: 100 };
  expect(costOf('openai:gpt-5', usage, { 'gpt-5': price })).toEqual(exact(1.1));
  expect(costOf('codex', usage, { codex: { ...price, cached_input: 1 } })).toEqual(exact(0.29));
  expect(costOf('gemini', { ...usage, model: 'new' }, { new: price })).toEqual(exact(1.1));
});

test('each model of a call has its own price', () => {
  const by_model = ['gemini-2.5-pro', 'unheard-of'].map((model) => ({ ...usage, model }));
  expect(costOf('gemini', { ...usage, by_model })).toEqual({ usd: expect.closeTo(0.39375, 9), estimated: true });
});

test('many short requests are not priced as one long one', () => {
  const million = { input_tokens: 1e6, output_tokens: 0 };
  expect(costOf('gemini:gemini-2.5-pro', { ...million, requests: 10 })).toEqual(exact(1.25));
  expect(costOf('gemini:gemini-2.5-pro', million)).toEqual(exact(2.5));
});

test('counts of the cache that exceed the input do not lower the cost below zero, or throw', () => {
  const odd = { input_tokens: 1e5, cached_input_tokens: 2e5, cache_write_tokens: 1e5, requests: 3 };
  expect(costOf('openai:gpt-5', odd).usd).toBeCloseTo(0.0125, 5);
});

test("a program's damaged settings are an error that names the file", () => {
  vi.stubEnv('CODEX_HOME', tempFolder({ 'config.toml': 'model = ' }));
  expect(() => agentTerms(['codex'])).toThrow(/config\.toml cannot be read/);
  vi.stubEnv('CLAUDE_CONFIG_DIR', tempFolder({ 'settings.json': '{"permissions": {"deny": "Bash"}}' }));
  vi.stubEnv('ANTHROPIC_API_KEY', undefined);
  expect(() => agentTerms(['claude'])).toThrow(/settings\.json .*permissions\.deny/s);
});
