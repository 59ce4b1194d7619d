import { realpathSync } from 'node:fs';
import {
  APICallError,
  generateText,
  jsonSchema,
  type LanguageModelUsage,
  type ModelMessage,
  NoObjectGeneratedError,
  Output,
  RetryError,
} from 'ai';
import { maskSecrets } from '../../system/environment.js';
import { messageOf } from '../../system/errors.js';
import { startTimeLimit } from '../../system/process.js';
import {
  type Agent,
  type AgentFailure,
  type AgentReply,
  type AgentRequest,
  hasShell,
  timedOut,
  type Usage,
} from '../agent.js';
import type { ApiModel } from '../backends/api-model.js';
import { providerFailure, retryAfter } from '../backends/failures.js';
import { agentMissing } from '../backends/registry.js';
import { fromStrict, toStrict } from '../backends/strict-schema.js';
import { costOf, sumKnown } from '../prices.js';
import { extractJson, promptWithSchema } from '../reply.js';
import { editTools } from './edit-tools.js';
import type { DriverOptions } from './isolation.js';
import { readTools } from './read-tools.js';

const MAX_STEPS = 100;
/** Once steps have been paid for, a temporary error is retried inside the call, so that they are not lost. */
const RETRIES_AFTER_FIRST_STEP = 5;

interface ApiCall {
  request: AgentRequest;
  model: ApiModel;
  shell: DriverOptions;
  signal: AbortSignal;
  /** Grows with every step, so that a failed call still has its cost. */
  usage: Usage;
}

/** An agent that talks to a provider's API, and runs the model's tool calls in `request.cwd`. */
export function apiAgent(name: string, loadModel: () => Promise<ApiModel>, shell: DriverOptions): Agent {
  return {
    name,
    async call(request) {
      const missing = agentMissing(name, request.cwd);
      if (missing) return { error: { kind: 'auth', message: missing } };
      const model = await loadModel();
      const timer = new AbortController();
      const cancelLimit = startTimeLimit(request.timeoutMs, () => timer.abort());
      const signal = AbortSignal.any(request.signal ? [request.signal, timer.signal] : [timer.signal]);
      const usage: Usage = {};
      try {
        return { ...(await runToolLoop({ request, model, shell, signal, usage })), usage };
      } catch (error) {
        request.signal?.throwIfAborted();
        return { error: timer.signal.aborted ? timedOut(request.timeoutMs) : failureOf(error, model), usage };
      } finally {
        cancelLimit();
      }
    },
  };
}

async function runToolLoop({ request, model, shell, signal, usage }: ApiCall): Promise<AgentReply> {
  const { schema, maxCostUsd = Infinity } = request;
  const root = realpathSync(request.cwd);
  const tools = { ...readTools(root), ...(hasShell(request) ? editTools(root, shell) : {}) };
  const output = model.takesSchema ? Output.object({ schema: jsonSchema(toStrict(schema)) }) : undefined;
  const messages: ModelMessage[] = [{ role: 'user', content: output ? request.prompt : promptWithSchema(request) }];
  const answer = (text: string): AgentReply => ({
    output: output ? fromStrict(extractJson(text), schema) : extractJson(text),
  });
  for (let step = 0; step < MAX_STEPS; step++) {
    if ((costOf(usage, request.price) ?? 0) >= maxCostUsd) {
      return { error: { kind: 'other', message: `It was stopped on reaching the $${maxCostUsd} left under the cap.` } };
    }
    try {
      const result = await generateText({
        model: model.model,
        ...model.settings,
        messages,
        tools,
        output,
        abortSignal: signal,
        maxRetries: step === 0 ? 0 : RETRIES_AFTER_FIRST_STEP,
        onStepFinish: (finished) => addUsage(usage, finished.usage),
      });
      if (result.toolCalls.length === 0) return answer(result.text);
      messages.push(...result.response.messages);
    } catch (error) {
      if (NoObjectGeneratedError.isInstance(error)) return answer(error.text ?? '');
      throw error;
    }
  }
  return { error: { kind: 'other', message: `It had not answered after ${MAX_STEPS} rounds of tool calls.` } };
}

function addUsage(usage: Usage, step: LanguageModelUsage): void {
  usage.input_tokens = sumKnown([usage.input_tokens, step.inputTokens]);
  usage.output_tokens = sumKnown([usage.output_tokens, step.outputTokens]);
}

function failureOf(thrown: unknown, { login }: ApiModel): AgentFailure {
  const error = RetryError.isInstance(thrown) ? thrown.lastError : thrown;
  const message = maskSecrets(messageOf(error));
  if (!APICallError.isInstance(error)) return { kind: 'other', message };
  const failure = providerFailure(`${message} (${error.url})`, error.statusCode, login);
  return { ...failure, retry_after_s: retryAfter(error.responseHeaders) ?? failure.retry_after_s };
}
