// One request to a model's API, with what it takes to get it through.
import { setTimeout as sleep } from 'node:timers/promises';
import {
  APICallError,
  generateText,
  type ModelMessage,
  NoObjectGeneratedError,
  type Output,
  type StepResult,
  type ToolSet,
} from 'ai';
import { maskSecrets } from '../../system/environment.js';
import { messageOf } from '../../system/errors.js';
import type { AgentFailure, Usage } from '../agent.js';
import type { ApiModel } from '../backends/api-model.js';
import { type ErrorDetails, isFullContext, passesWithTime, providerFailure } from '../backends/failures.js';
import { optionalAmount } from '../reply.js';
import type { Conversation } from './conversation.js';
import type { ToolAccount } from './tool-account.js';

/** Once steps have been paid for, a fault of the provider's is waited out for this long, so that they are not lost. */
const PATIENCE_S = 130;
const FULL_CONTEXT_REMEDY =
  "The prompt leaves no room in the model's context. Give the server a larger one (OLLAMA_CONTEXT_LENGTH for Ollama, -c for llama.cpp), or choose another model.";

export type Step = StepResult<ToolSet>;

/** What the steps of one call share. */
export interface ApiCall {
  model: ApiModel;
  conversation: Conversation;
  signal: AbortSignal;
  /** What each step used, so that a failed call still has its cost. */
  used: Usage[];
  account: ToolAccount;
  /** The provider's fault that is being waited out. */
  waitingOut?: AgentFailure | undefined;
}

export interface StepOptions {
  tools?: ToolSet | undefined;
  output?: ReturnType<typeof Output.object> | undefined;
}

/** Returns the model's next message, after its tool calls have run. Throws only when the signal aborts. */
export async function takeStep(call: ApiCall, given: StepOptions): Promise<Step | { error: AgentFailure }> {
  let options = given;
  for (let waited = 0; ; ) {
    try {
      return await send(call, options);
    } catch (thrown) {
      call.signal.throwIfAborted();
      const { message, details } = describeError(thrown);
      const error = providerFailure(message, details, call.model.login);
      if (!passesWithTime(error) && isFullContext(message, details)) {
        if (call.conversation.shrink()) continue;
        return { error: { kind: 'other', message: `${FULL_CONTEXT_REMEDY}\n${error.message}` } };
      }
      // Not every server takes a schema, and the prompt has it too.
      if (options.output && !call.model.takesSchema && error.kind === 'other') {
        options = { ...options, output: undefined };
        continue;
      }
      const wait = Math.max(1, error.retry_after_s ?? waited + 2);
      waited += wait;
      if (!passesWithTime(error) || call.used.length === 0 || waited > PATIENCE_S) return { error };
      call.waitingOut = error;
      await sleep(wait * 1000, undefined, { signal: call.signal });
    }
  }
}

async function send(call: ApiCall, { tools, output }: StepOptions): Promise<Step> {
  const { model, settings, cacheMark } = call.model;
  // Only the last step has no tools, and nothing would read what it caches.
  const messages = call.conversation.messages(tools && cacheMark);
  const steps: Step[] = [];
  const onStepFinish = (step: Step): void => {
    steps.push(step);
    call.used.push(usageOf(step, messages));
    call.account.finish(step);
    call.waitingOut = undefined;
  };
  try {
    await generateText({
      model,
      ...settings,
      messages,
      tools,
      output,
      abortSignal: call.signal,
      maxRetries: 0,
      experimental_onToolCallStart: ({ toolCall }) => call.account.start(toolCall),
      onStepFinish,
    });
  } catch (error) {
    // The reply is checked later, where its fault can be quoted to the model.
    if (!NoObjectGeneratedError.isInstance(error)) throw error;
  }
  const [step] = steps;
  if (!step) throw new Error('The server sent no message.');
  return step;
}

/** If a server reports no tokens, a token is taken to be three characters, so that the cap still holds. */
function usageOf({ usage, content }: Step, sent: readonly ModelMessage[]): Usage {
  const tokensIn = (value: unknown): number => Math.ceil(JSON.stringify(value).length / 3);
  return {
    input_tokens: usage.inputTokens || tokensIn(sent),
    cached_input_tokens: usage.inputTokenDetails.cacheReadTokens,
    cache_write_tokens: usage.inputTokenDetails.cacheWriteTokens,
    output_tokens: usage.inputTokens
      ? usage.outputTokens
      : tokensIn(content.filter(({ type }) => type !== 'tool-result')),
    // OpenRouter says what it charged.
    cost_usd: optionalAmount.parse(usage.raw?.cost),
    requests: 1,
  };
}

function describeError(error: unknown): { message: string; details: ErrorDetails } {
  const said = messageOf(error);
  if (APICallError.isInstance(error)) {
    const details = { status: error.statusCode, headers: error.responseHeaders, body: error.responseBody };
    // A body that came with a success is the model's text, and not the provider's.
    if (error.statusCode === 200) details.body = undefined;
    return { message: maskSecrets(`${said} (${error.url})`), details };
  }
  const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '';
  return { message: maskSecrets(said + cause), details: {} };
}
