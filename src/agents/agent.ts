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
  /** Turns tokens into dollars, for an agent that must keep to `maxCostUsd` by itself. */
  price?: Price | undefined;
  /** The spool: a folder, not yet created, for a program's output. Whoever passes it must remove it. */
  spool?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** Dollars per million tokens. */
export interface Price {
  input: number;
  output: number;
}

/** What a call used. A missing figure is unknown, not zero. */
export interface Usage {
  input_tokens?: number | undefined;
  output_tokens?: number | undefined;
  cost_usd?: number | undefined;
}

export interface AgentFailure {
  /** `rate_limit` pauses all calls. `auth` and `missing` (no such program) end the run. The rest are retried once. */
  kind: 'rate_limit' | 'auth' | 'missing' | 'timeout' | 'other';
  message: string;
  retry_after_s?: number | undefined;
}

export type AgentReply =
  { output: unknown; usage?: Usage | undefined } | { error: AgentFailure; usage?: Usage | undefined };

/** Something that answers a role's prompt. A failed call is a value: `call` rejects only when it is aborted. */
export interface Agent {
  /** How logs and reports name it, such as `claude:sonnet`. */
  readonly name: string;
  call(request: AgentRequest): Promise<AgentReply>;
}

export function timedOut(timeoutMs: number): AgentFailure {
  return { kind: 'timeout', message: `It gave no answer within its time limit of ${timeoutMs / 1000} s.` };
}

export function hasShell({ canEdit, canRun }: Pick<AgentRequest, 'canEdit' | 'canRun'>): boolean {
  return canEdit || canRun === true;
}
