export interface JudgeRequest {
  task: { id: string; prompt: string };
  /** The agent's answer. */
  output: string;
  /** The trial's scratch folder, as the agent left it. */
  folder: string;
  signal?: AbortSignal | undefined;
}

/** A score from 0 to 1 with its reason, or why there is none. An error is never counted as a failure. */
export type Judgement = { score: number; reason: string } | { error: string };

/** Something that scores an agent's answer to a task. */
export interface Judge {
  /** Part of the key of cached trials: change it when the judge changes. */
  readonly name: string;
  /** The least score that passes. Default: 1. */
  readonly passThreshold?: number | undefined;
  judge(request: JudgeRequest): Promise<Judgement>;
}
