import { realpathSync } from 'node:fs';
import { jsonSchema, Output, type ToolSet } from 'ai';
import * as z from 'zod';
import { isRecord } from '../../system/json.js';
import { startTimeLimit } from '../../system/process.js';
import { type Agent, type AgentReply, type AgentRequest, hasShell, STOPPED_AT_CAP, timedOut } from '../agent.js';
import type { ApiModel } from '../backends/api-model.js';
import { agentMissing } from '../backends/registry.js';
import { fromStrict, toStrict } from '../backends/strict-schema.js';
import { contextWindowOf } from '../prices.js';
import { extractJson, promptWithSchema } from '../reply.js';
import { totalUsage } from '../usage.js';
import { type ApiCall, type Step, takeStep } from './api-step.js';
import { Conversation, contextLimit } from './conversation.js';
import { editTools } from './edit-tools.js';
import type { DriverOptions } from './isolation.js';
import { readTools } from './read-tools.js';
import { ToolAccount } from './tool-account.js';

const MAX_STEPS = 100;
/** A model is stuck once this many steps in a row have had no tool call that worked. */
const MAX_FAILED_STEPS = 10;
/** The model is asked for its answer once this much of its time has passed. */
const WORKING_SHARE = 0.85;
const GO_ON = 'Your last message was cut off. Go on with the task, in shorter messages.';
const ANSWER_NOW =
  'This is your last step, and you can call no more tools. Give your final answer now, as one JSON value that fits the schema, and keep it short. If the work is not finished, say so in it.';

/** An agent that talks to a provider's API, and runs the model's tool calls in `request.cwd`. */
export function apiAgent(name: string, loadModel: () => Promise<ApiModel>, shell: DriverOptions): Agent {
  const limit = contextLimit(contextWindowOf(name));
  return {
    name,
    async call(request) {
      const missing = agentMissing(name, request.cwd);
      if (missing) return { error: { kind: 'auth', message: missing } };
      const model = await loadModel();
      const root = realpathSync(request.cwd);
      const tools = { ...readTools(root, shell.isolate?.(root)), ...(hasShell(request) ? editTools(root, shell) : {}) };
      const conversation = new Conversation(model.takesSchema ? request.prompt : promptWithSchema(request), limit);
      const timer = new AbortController();
      const signal = AbortSignal.any(request.signal ? [request.signal, timer.signal] : [timer.signal]);
      const call: ApiCall = { model, conversation, signal, used: [], account: new ToolAccount() };
      const record = (): Pick<AgentReply, 'usage' | 'steps'> => ({
        usage: totalUsage(call.used),
        steps: call.account.steps,
      });
      let isLate = false;
      const cancels = [
        startTimeLimit(request.timeoutMs, () => timer.abort()),
        startTimeLimit(request.timeoutMs * WORKING_SHARE, () => {
          isLate = true;
        }),
      ];
      try {
        return { ...(await converse(call, request, tools, () => isLate)), ...record() };
      } catch (error) {
        request.signal?.throwIfAborted();
        if (!timer.signal.aborted) throw error;
        return { error: call.waitingOut ?? timedOut(request.timeoutMs), ...record() };
      } finally {
        for (const cancel of cancels) cancel();
      }
    },
  };
}

/** Lets the model use its tools until it answers. If it is stuck, or steps, time or money run short, it is asked to. */
async function converse(
  call: ApiCall,
  request: AgentRequest,
  tools: ToolSet,
  isLate: () => boolean,
): Promise<AgentReply> {
  const { schema, reportUsage = () => Number.POSITIVE_INFINITY } = request;
  const { takesSchema } = call.model;
  // A server that enforces a grammar does not show it to the model, so it must be the schema that the prompt has.
  const strict = takesSchema ? schema : undefined;
  const output = Output.object({ schema: jsonSchema(strict ? toStrict(strict) : schema) });
  for (let left = reportUsage({}), mayGoOn = false, failed = 0; ; ) {
    const step = await takeStep(call, { tools, output: takesSchema ? output : undefined });
    if ('error' in step) return step;
    const hasStopped = step.toolCalls.length === 0;
    const isCut = step.finishReason === 'length';
    // A server that cannot hold the model to a schema while it has tools can do so in the last step.
    const isAnswer = hasStopped && !isCut && (takesSchema || fits(step.text, schema));
    if (isAnswer || (hasStopped && step.finishReason === 'content-filter')) return replyOf(step, strict);
    call.conversation.add(step.response.messages);
    const before = left;
    left = reportUsage(totalUsage(call.used));
    if (left <= 0) return hasStopped ? replyOf(step) : { error: STOPPED_AT_CAP };
    if (call.used.length >= MAX_STEPS - 1 || isLate() || left < 2 * (before - left)) break;
    failed = step.toolResults.length > 0 ? 0 : failed + 1;
    if (failed >= MAX_FAILED_STEPS || (hasStopped && !(isCut && mayGoOn))) break;
    // A local server cuts a message off where the context ends. It refuses the next request, and that makes room.
    if (hasStopped) call.conversation.say(GO_ON);
    mayGoOn = !hasStopped;
  }
  call.conversation.say(ANSWER_NOW);
  const last = await takeStep(call, { output });
  return 'error' in last ? last : replyOf(last, strict);
}

function fits(text: string, schema: AgentRequest['schema']): boolean {
  return z.fromJSONSchema(schema).safeParse(extractJson(text)).success;
}

/** `strict` is the schema, if the server was asked to keep to its strict form. */
function replyOf({ text, finishReason, toolCalls }: Step, strict?: AgentRequest['schema']): AgentReply {
  const value = extractJson(text);
  const faults: Record<string, string> = {
    length: "The reply was cut off at the model's limit on output or context. Give a shorter one.",
    'content-filter': "The provider's content filter stopped the reply.",
  };
  const message = toolCalls.length > 0 ? 'It called a tool when it was asked for its answer.' : faults[finishReason];
  if (message && !isRecord(value)) return { error: { kind: 'invalid', message } };
  return { output: strict ? fromStrict(value, strict) : value };
}
