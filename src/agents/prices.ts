// Turns tokens into dollars: by the user's price, else the list price, else a high one.
import { calcPrice, type PriceCalculation } from '@pydantic/genai-prices';
import * as z from 'zod';
import type { Price, Usage } from './agent.js';
import type { Target } from './backends/backend.js';
import { agentTarget, parseSpec } from './backends/registry.js';

const rate = z.number().min(0);

/** Dollars per million tokens, by agent name or model. */
export const pricesSchema = z.record(
  z.string(),
  z.object({ input: rate, output: rate, cached_input: rate.optional(), cache_write: rate.optional() }),
);
export type Prices = Record<string, Price>;

/** For a model that is not on the list. Few models cost more. */
const HIGH_PRICE = { input: 15, cached_input: 1.5, cache_write: 18.75, output: 75 };

export interface Cost {
  usd: number;
  /** Whether any of it rests on the high price. */
  estimated: boolean;
}

/** The price that the user gave under an agent's whole name, or else under its model. */
export function userPrice(agent: string, prices: Prices = {}, model?: string): Price | undefined {
  const names = [agent, agent.slice(agent.indexOf(':') + 1), ...(model === undefined ? [] : [model])];
  const key = names.find((name) => Object.hasOwn(prices, name));
  return key === undefined ? undefined : prices[key];
}

/** The cost that the agent reported, or else what its tokens come to. Null if it reported neither. */
export function costOf(agent: string, usage: Usage | undefined, prices?: Prices): Cost | null {
  if (usage?.cost_usd !== undefined) return { usd: usage.cost_usd, estimated: false };
  if (!usage || (usage.input_tokens === undefined && usage.output_tokens === undefined)) return null;
  const target = agentTarget(agent);
  const costs = (usage.by_model ?? [usage]).map((part): Cost => {
    const model = part.model ?? target.model;
    const price = userPrice(agent, prices, model);
    if (price) return { usd: atPrice(part, price), estimated: false };
    const listed = atListPrice(part, { ...target, model });
    if (listed !== undefined || isLocal(target)) return { usd: listed ?? 0, estimated: false };
    return { usd: atPrice(part, HIGH_PRICE), estimated: true };
  });
  return { usd: costs.reduce((sum, { usd }) => sum + usd, 0), estimated: costs.some(({ estimated }) => estimated) };
}

/** The input tokens by kind. A server's counts of the cache are not trusted to fit in its total. */
function inputOf(usage: Usage): { input: number; cached: number; written: number } {
  const { input_tokens: input = 0, cached_input_tokens = 0, cache_write_tokens = 0 } = usage;
  const cached = Math.min(cached_input_tokens, input);
  return { input, cached, written: Math.min(cache_write_tokens, input - cached) };
}

function atPrice(usage: Usage, price: Price): number {
  const { input, cached, written } = inputOf(usage);
  const { cached_input = price.input, cache_write = price.input } = price;
  const forInput = (input - cached - written) * price.input + cached * cached_input + written * cache_write;
  return (forInput + (usage.output_tokens ?? 0) * price.output) / 1e6;
}

/** Some models charge more for a long request, so the average request is priced, not the sum as if it were one. */
function atListPrice(usage: Usage, target: Target): number | undefined {
  const { input, cached, written } = inputOf(usage);
  const requests = usage.requests || 1;
  const average = (tokens = 0): number => Math.round(tokens / requests);
  const found = lookUp(target, {
    input_tokens: average(input - cached - written) + average(cached) + average(written),
    cache_read_tokens: average(cached),
    cache_write_tokens: average(written),
    output_tokens: average(usage.output_tokens),
  });
  return found && found.total_price * requests;
}

/** A gateway may put the maker's name before the model's. */
function lookUp({ model, provider, url }: Target, tokens: Record<string, number> = {}): PriceCalculation | undefined {
  if (model === undefined) return undefined;
  const found =
    (url && calcPrice(tokens, model, { providerApiUrl: url })) ||
    (provider && calcPrice(tokens, model, { providerId: provider })) ||
    calcPrice(tokens, model.slice(model.lastIndexOf('/') + 1));
  return found ?? undefined;
}

function isLocal({ url = '' }: Target): boolean {
  return /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(URL.parse(url)?.hostname ?? '');
}

/** How many tokens the agent's model can take, if the price list says. */
export function contextWindowOf(agent: string): number | undefined {
  return lookUp(agentTarget(agent))?.model.context_window;
}

/** How the cap will count an agent's calls, for the user to read before consenting. `setting` is where prices are given. */
export function describePricing(agent: string, prices: Prices | undefined, setting: string): string | undefined {
  const { backend } = parseSpec(agent);
  const reports = backend?.reportsCost;
  if (!backend || reports === 'always') return undefined;
  const target = agentTarget(agent);
  const opening = reports ? 'Where the agent reports tokens and no cost, the cap counts' : 'The cap counts';
  const model = target.model ?? 'its model';
  if (userPrice(agent, prices, target.model)) return `${opening} ${model} at your price in ${setting}.`;
  const listed = lookUp(target);
  if (listed)
    return `${opening} ${model} at the list price of ${listed.model.id} from ${listed.provider.name}. If you pay another, set ${setting}.`;
  if (isLocal(target))
    return `${opening} ${model} as free, since it has no list price and its server is on this machine. If that server is a gateway to a paid model, set ${setting}.`;
  const { input, cached_input, output } = HIGH_PRICE;
  return `${opening} ${model} at a high estimate unless pawl has its list price${target.model ? ', which it has not' : ''}: $${input} for a million input tokens, $${cached_input.toFixed(2)} if cached, and $${output} for output. For the true cost, set ${setting}.`;
}
