/** One call of one role. */
export interface AgentRequest {
  role: string;
  /** All that a model needs. */
  prompt: string;
  /** The JSON Schema (draft 7) of the reply. */
  schema: Record<string, unknown>;
  cwd: string;
  /** Whether what the role leaves in `cwd` is kept. */
  canEdit: boolean;
  /** For a role whose edits are not kept: whether it may run commands and write files all the same. */
  canRun?: boolean | undefined;
  /** The same facts as the prompt, for an agent that is a program. */
  context: Record<string, unknown>;
  timeoutMs: number;
  /** What is left of the spending cap, for a program that takes one. */
  maxCostUsd?: number | undefined;
  /** The price that the user gave for this agent, if any. */
  price?: Price | undefined;
  /** Takes what the call has used so far. Returns the dollars left under the cap, with all running calls counted. */
  reportUsage?: ((usage: Usage) => number) | undefined;
  /** The spool: a folder, not yet created, for a program's output. Whoever passes it must remove it. */
  spool?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
  /** For input that is read from the cache, or written to it. Default: `input`. */
  cached_input?: number | undefined;
  cache_write?: number | undefined;
}

/** What a call used. A missing figure is unknown, not zero. */
export interface Usage {
  /** All input, with what was read from the cache or written to it. */
  input_tokens?: number | undefined;
  cached_input_tokens?: number | undefined;
  cache_write_tokens?: number | undefined;
  output_tokens?: number | undefined;
  cost_usd?: number | undefined;
  model?: string | undefined;
  /** How many requests to the model the tokens are the sum of. */
  requests?: number | undefined;
  /** The same tokens, if several models shared the work. */
  by_model?: Usage[] | undefined;
  /** Set if the call did paid work that these figures leave out. */
  incomplete?: boolean | undefined;
}

export const FAILURE_KINDS = [
  'rate_limit',
  'outage',
  'auth',
  'no_credit',
  'missing',
  'timeout',
  'invalid',
  'other',
] as const;

export interface AgentFailure {
  /**
   * `rate_limit` and `outage` pause all calls. `auth`, `no_credit` and `missing` (no such program) end the run. The rest are
   * retried once. `invalid` is for a model that did answer, with something that cannot be used.
   */
  kind: (typeof FAILURE_KINDS)[number];
  message: string;
  retry_after_s?: number | undefined;
}

/** One tool call of an agent's. */
export interface ToolStep {
  /** As the back end names it. */
  tool: string;
  /** The command line, or the path, or else compact JSON. */
  input: string;
  /** Absent if the tool printed nothing or did not finish, or the back end does not pass it on. */
  output?: string | undefined;
  failed?: boolean | undefined;
}

export type AgentReply = ({ output: unknown } | { error: AgentFailure }) & {
  usage?: Usage | undefined;
  /** What the agent's own sandbox or rules kept it from doing. */
  refused?: string[] | undefined;
  /** Its tool calls, in order. Undefined if the back end gave no account, and empty if no tool was called. */
  steps?: ToolStep[] | undefined;
};

/** Something that answers a role's prompt. A failed call is a value: `call` rejects only when it is aborted. */
export interface Agent {
  /** How logs and reports name it, such as `claude:sonnet`. */
  readonly name: string;
  call(request: AgentRequest): Promise<AgentReply>;
}

export function timedOut(timeoutMs: number): AgentFailure {
  return { kind: 'timeout', message: `It gave no answer within its time limit of ${timeoutMs / 1000} s.` };
}

export const STOPPED_AT_CAP: AgentFailure = { kind: 'other', message: 'It was stopped on reaching the spending cap.' };

/** In these roles an agent must not see the user's installed skills, since one of them may be the skill under test. */
export function isSkillRole({ role }: Pick<AgentRequest, 'role'>): boolean {
  return role.startsWith('skill_');
}

export function hasShell({ canEdit, canRun }: Pick<AgentRequest, 'canEdit' | 'canRun'>): boolean {
  return canEdit || canRun === true;
}
