import * as z from 'zod';
import { maskKeys, maskSecrets } from '../../system/environment.js';
import { asPawlError, messageOf } from '../../system/errors.js';
import { describeIssues } from '../../system/json.js';
import { clip, oneLine } from '../../system/text.js';
import type { AgentFailure, AgentReply, AgentRequest } from '../agent.js';
import { costOf, userPrice } from '../prices.js';
import { MAX_REPLY_BYTES, maskStrings, REPLY_LIMIT, replySchema } from '../reply.js';
import { addCharge, CallLog } from './call-log.js';
import type { TryRecord, TryStart } from './ledger.js';
import { CallLimiter, type LimitKind, type Reservation } from './limiter.js';
import { Retries } from './retries.js';
import type { AgentClient, CallLimits, CallRequest, CallResult, ClientOptions } from './types.js';
import { ProviderUnavailable } from './unavailable.js';

interface ClientState extends ClientOptions {
  log: CallLog;
  limiter: CallLimiter;
  /** By agent. */
  lastFailures: Map<string, string>;
}

type ParsedReply<T> = ({ value: T } | { failure: AgentFailure }) & Pick<AgentReply, 'steps'>;

/** Opens the ledger in `options.folder`. Call `killOrphans` first. */
export function openAgentClient(options: ClientOptions): AgentClient {
  const log = new CallLog(options);
  const limiter = new CallLimiter(log.totals, options.limits, options.signal);
  const state = { ...options, log, limiter, lastFailures: new Map<string, string>() };
  return {
    ask: (call) => ask(state, call),
    forget: (id) => log.forget(id),
    spending: () => log.totals.spending(),
    neverAnswered: () =>
      [...state.lastFailures].flatMap(([agent, message]) => (log.totals.knows(agent) ? [] : { agent, message })),
    exhausted: () => limiter.exhausted(),
  };
}

async function ask<T>(state: ClientState, call: CallRequest<T>): Promise<CallResult<T>> {
  const agent = maskSecrets(call.agent.name);
  const earlier = state.log.earlier(call.id);
  let cost_usd = earlier.cost;
  let parsed = earlier.reply && !call.again ? parseReply(call, earlier.reply) : undefined;
  const retries = new Retries(agent, state.log.totals, call, parsed ? earlier.attempt : 1);
  for (;;) {
    if (parsed && 'value' in parsed) return { ok: true, value: parsed.value, cost_usd, steps: parsed.steps };
    if (parsed) {
      const { failure } = parsed;
      const { kind, message } = failure;
      const next = retries.after(failure);
      if (next === 'failed') {
        state.lastFailures.set(agent, message);
        const details = { message, cost_usd, steps: parsed.steps, outage: kind === 'outage' || undefined };
        return { ok: false, kind: kind === 'timeout' ? kind : 'agent_error', ...details };
      }
      if (next !== 'again') {
        state.limiter.pause(next, retries.waitingSince, () => new ProviderUnavailable(agent, failure));
        const outage = kind === 'outage' && { outage: true };
        state.onEvent({ type: 'rate_limited', id: call.id, wait_s: next, message: oneLine(message), ...outage });
      }
    }
    const reservation = await state.limiter.waitForReservation(agent, call.onWait);
    if (typeof reservation === 'string')
      return { ok: false, kind: 'budget', message: limitMessage(reservation, state.limits()), cost_usd };
    try {
      const tried = await tryOnce(state, call, retries, reservation);
      parsed = tried.parsed;
      cost_usd = addCharge(cost_usd, tried.record);
    } finally {
      reservation.release();
    }
  }
}

async function tryOnce<T>(
  state: ClientState,
  call: CallRequest<T>,
  { attempt, fault }: Retries,
  reservation: Reservation,
): Promise<{ parsed: ParsedReply<T>; record: TryRecord }> {
  const { id, role } = call;
  const agent = maskSecrets(call.agent.name);
  const schema = z.toJSONSchema(call.reply, { target: 'draft-7', io: 'input', unrepresentable: 'any' });
  const prompt = promptOfTry(call, fault, (await call.prepare?.()) ?? undefined);
  state.signal?.throwIfAborted();
  const start = state.log.begin({ id, role, agent, attempt, reserved_usd: reservation.reserved }, prompt);
  state.onEvent({ type: 'call_started', id, role, agent, attempt });
  const began = performance.now();
  const { prices } = state.limits();
  const reply = await callAgent(state, call, start, {
    prompt,
    schema,
    maxCostUsd: reservation.allowance,
    price: userPrice(call.agent.name, prices),
    reportUsage: (usage) => reservation.spent(costOf(agent, usage, prices)?.usd ?? 0),
  });
  const seconds = (performance.now() - began) / 1000;
  const parsed = parseReply(call, reply);
  const error = 'failure' in parsed ? parsed.failure.message : null;
  const record = state.log.finish(start, reply, seconds, 'output' in reply ? (error ?? undefined) : undefined);
  state.onEvent({ type: 'call_finished', id, role, seconds, error, spent: state.log.totals.tally() });
  return { parsed, record };
}

/** The agent's reply, masked. An agent from outside pawl may throw or return anything, which counts as a crash. */
async function callAgent(
  { log, limits, signal }: ClientState,
  { agent, role, cwd, canEdit, canRun, context, timeoutMs = limits().timeoutMs }: CallRequest<unknown>,
  start: TryStart,
  parts: Pick<AgentRequest, 'prompt' | 'schema' | 'maxCostUsd' | 'price' | 'reportUsage'>,
): Promise<AgentReply> {
  try {
    const request = { role, cwd, canEdit, canRun, context, timeoutMs, spool: log.spool(start), signal, ...parts };
    const reply = replySchema.safeParse(await agent.call(request));
    if (!reply.success)
      return { error: { kind: 'other', message: 'The agent returned neither an `output` nor an `error`.' } };
    if (Buffer.byteLength(JSON.stringify(reply.data)) > MAX_REPLY_BYTES)
      return {
        error: { kind: 'other', message: `${REPLY_LIMIT} This one had more.` },
        usage: reply.data.usage,
        steps: reply.data.steps,
      };
    return maskStrings(reply.data, 'error' in reply.data ? maskSecrets : maskKeys);
  } catch (error) {
    if (!signal?.aborted && !asPawlError(error))
      return maskStrings({ error: { kind: 'other', message: messageOf(error) } });
    log.recover(start);
    throw signal?.aborted ? signal.reason : error;
  }
}

function parseReply<T>(call: CallRequest<T>, reply: AgentReply): ParsedReply<T> {
  const { steps } = reply;
  if ('error' in reply) return { failure: { ...reply.error, message: clip(reply.error.message, 4000) }, steps };
  const result = call.reply.safeParse(reply.output);
  if (result.success) return { value: result.data, steps };
  const message =
    typeof reply.output === 'string'
      ? `The reply was prose where JSON was asked for: ${oneLine(maskSecrets(reply.output), 300) || '(empty)'}`
      : `The reply does not fit its schema:\n${clip(describeIssues(result.error.issues), 2000)}`;
  return { failure: { kind: 'other', message }, steps };
}

/** `folder` is what `prepare` said of the working folder. */
function promptOfTry(call: CallRequest<unknown>, fault: string | undefined, folder: string | undefined): string {
  const prompt = folder ? `${call.prompt}\n\n${folder}` : call.prompt;
  if (fault === undefined) return prompt;
  const undone = call.canEdit && call.prepare && folder === undefined ? ' Its edits have been undone.' : '';
  return `${prompt}\n\n## Second try\n\nYour first try failed.${undone} The fault was:\n\n${fault}\n\nFinish the task, and end with a reply that fits the schema.\n`;
}

function limitMessage(limit: LimitKind, { maxCostUsd, maxCalls }: CallLimits): string {
  if (limit === 'cost') return `Another call could pass the spending cap of $${maxCostUsd}.`;
  if (limit === 'calls') return `The cap of ${maxCalls} agent calls is reached.`;
  return 'No call can start within the time limit.';
}
