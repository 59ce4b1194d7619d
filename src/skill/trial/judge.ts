import type { ToolStep } from '../../agents/agent.js';
import type { Judgement } from '../judges/outcome.js';

export type { Judgement };

export interface JudgeRequest {
  task: { id: string; prompt: string };
  /** The agent's answer. */
  output: string;
  /** The trial's scratch folder, as the agent left it. */
  folder: string;
  /** A bounded text on the trial's tool calls and files. */
  account?: string | undefined;
  /** The trial's tool calls, in order. Undefined if the back end does not report them. */
  steps?: readonly ToolStep[] | undefined;
  signal?: AbortSignal | undefined;
}

/** Something that scores an agent's answer to a task. */
export interface Judge {
  /** Part of the key of cached trials: change it when the judge changes. */
  readonly name: string;
  /** The least score that passes. Default: 1. */
  readonly passThreshold?: number | undefined;
  judge(request: JudgeRequest): Promise<Judgement>;
}
