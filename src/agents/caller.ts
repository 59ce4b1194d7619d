import * as z from 'zod';
import { maskKeys, maskSecrets } from '../system/environment.js';
import { asPawlError, messageOf, PawlError } from '../system/errors.js';
import { describeIssues } from '../system/json.js';
import { clip, oneLine } from '../system/text.js';
import type { AgentFailure, AgentReply } from './agent.js';
import { addCharge, CallLog } from './call-log.js';
import type { Answer, Caller, CallerOptions, Limits, Question } from './calls.js';
import { Gate, type Limit, type Pass } from './gate.js';
import { priceOf } from './prices.js';
import type { CallRecord, Launch } from './records.js';
import { masked, replySchema } from './reply.js';

const LAST_ATTEMPT = 2;

interface Desk extends CallerOptions {
  log: CallLog;
  gate: Gate;
}

type Reading<T> = { value: T } | { failure: AgentFailure };

/** The number of a try, and what was wrong with the one before. */
interface Turn {
  attempt: number;
  fault?: string | undefined;
}

/** Opens the ledger in `options.folder`. End the agents that a killed process left running first. */
export function openCaller(options: CallerOptions): Caller {
  const log = new CallLog(options);
  const gate = new Gate(log.books, options.limits, options.signal);
  const desk = { ...options, log, gate };
  return {
    ask: (question) => ask(desk, question),
    forget: (id) => log.forget(id),
    spending: () => log.books.spending(),
    exhausted: () => gate.exhausted(),
  };
}

async function ask<T>(desk: Desk, question: Question<T>): Promise<Answer<T>> {
  const earlier = desk.log.earlier(question.id);
  let cost_usd = earlier.cost;
  let reading = earlier.reply && !question.again ? read(question, earlier.reply) : undefined;
  let turn: Turn = { attempt: reading ? earlier.attempt : 1 };
  for (let rateLimits = 0; ; ) {
    if (reading && 'value' in reading) return { ok: true, value: reading.value, cost_usd };
    if (reading) {
      const { kind, message, retry_after_s } = reading.failure;
      if (kind === 'auth' || kind === 'missing') throw cannotGoOn(question, reading.failure);
      if (kind === 'rate_limit') {
        const wait_s = desk.gate.pause(retry_after_s, ++rateLimits);
        desk.onEvent({ type: 'rate_limited', id: question.id, wait_s, message: oneLine(message) });
      } else if (turn.attempt < LAST_ATTEMPT) turn = { attempt: turn.attempt + 1, fault: message };
      else return { ok: false, kind: kind === 'timeout' ? kind : 'agent_error', message, cost_usd };
    }
    const pass = await desk.gate.admit(maskSecrets(question.agent.name));
    if (typeof pass === 'string') return { ok: false, kind: 'budget', message: refusal(pass, desk.limits()), cost_usd };
    try {
      const made = await tryOnce(desk, question, turn, pass);
      reading = made.reading;
      cost_usd = addCharge(cost_usd, made.call);
    } finally {
      pass.release();
    }
  }
}

async function tryOnce<T>(
  desk: Desk,
  question: Question<T>,
  { attempt, fault }: Turn,
  pass: Pass,
): Promise<{ reading: Reading<T>; call: CallRecord }> {
  const { id, role } = question;
  const agent = maskSecrets(question.agent.name);
  const prompt = fault === undefined ? question.prompt : retryPrompt(question, fault);
  const schema = z.toJSONSchema(question.reply, { target: 'draft-7', io: 'input', unrepresentable: 'any' });
  await question.prepare?.();
  desk.signal?.throwIfAborted();
  const launch = desk.log.begin({ id, role, agent, attempt, reserved_usd: pass.reserved }, prompt);
  desk.onEvent({ type: 'call_started', id, role, agent, attempt });
  const began = performance.now();
  const reply = await callAgent(desk, question, launch, { prompt, schema, maxCostUsd: pass.allowance });
  const seconds = (performance.now() - began) / 1000;
  const reading = read(question, reply);
  const error = 'failure' in reading ? reading.failure.message : null;
  const call = desk.log.finish(launch, reply, seconds, 'output' in reply ? (error ?? undefined) : undefined);
  desk.onEvent({ type: 'call_finished', id, role, seconds, error, spent: desk.log.books.tally() });
  return { reading, call };
}

/** The agent's reply, masked. An agent from outside pawl may throw or return anything, which counts as a crash. */
async function callAgent(
  { log, limits, signal }: Desk,
  { agent, role, cwd, canEdit, context, timeoutMs = limits().timeoutMs }: Question<unknown>,
  launch: Launch,
  parts: { prompt: string; schema: Record<string, unknown>; maxCostUsd: number },
): Promise<AgentReply> {
  const price = priceOf(agent.name, limits().prices);
  try {
    const request = { role, cwd, canEdit, context, timeoutMs, price, spool: log.spool(launch), signal, ...parts };
    const reply = replySchema.safeParse(await agent.call(request));
    if (reply.success) return masked(reply.data, 'error' in reply.data ? maskSecrets : maskKeys);
    return { error: { kind: 'other', message: 'The agent returned neither an `output` nor an `error`.' } };
  } catch (error) {
    if (!signal?.aborted && !asPawlError(error)) return masked({ error: { kind: 'other', message: messageOf(error) } });
    log.salvage(launch);
    throw signal?.aborted ? signal.reason : error;
  }
}

function read<T>(question: Question<T>, reply: AgentReply): Reading<T> {
  if ('error' in reply) return { failure: { ...reply.error, message: clip(reply.error.message, 4000) } };
  const result = question.reply.safeParse(reply.output);
  if (result.success) return { value: result.data };
  const message =
    typeof reply.output === 'string'
      ? `The reply was prose where JSON was asked for: ${oneLine(maskSecrets(reply.output), 300) || '(empty)'}`
      : `The reply does not fit its schema:\n${clip(describeIssues(result.error.issues), 2000)}`;
  return { failure: { kind: 'other', message } };
}

function retryPrompt({ prompt, canEdit, prepare }: Question<unknown>, fault: string): string {
  const undone = canEdit && prepare ? ' Its edits have been undone.' : '';
  return `${prompt}\n\n## Second try\n\nYour first try failed.${undone} The fault was:\n\n${fault}\n\nDo the task again, and end with a reply that fits the schema.\n`;
}

function cannotGoOn({ agent }: Question<unknown>, { kind, message }: AgentFailure): PawlError {
  const name = oneLine(maskSecrets(agent.name));
  return new PawlError(
    kind === 'auth'
      ? `The agent ${name} could not log in: ${message}\nMend its login or key, then run the command again.`
      : `The agent ${name} could not be started: ${message}\nMend that or choose another agent, then run the command again.`,
  );
}

function refusal(limit: Limit, { maxCostUsd, maxCalls }: Limits): string {
  if (limit === 'cost') return `Another call could pass the spending cap of $${maxCostUsd}.`;
  return limit === 'calls'
    ? `The cap of ${maxCalls} agent calls is reached.`
    : 'No call can start within the time limit.';
}
