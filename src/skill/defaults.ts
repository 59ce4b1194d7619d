/** Shared by the command line and the library. */
export const DEFAULTS = {
  maxCostUsd: 25,
  maxCalls: 1000,
  maxCandidates: 5,
  maxIterations: 5,
  maxRetries: 3,
  plateauWindow: 2,
} as const;

/** The gate's layers, cheapest first. */
export const LAYERS = ['schema', 'compile', 'lint', 'regression', 'review', 'human_review'] as const;
export type Layer = (typeof LAYERS)[number];
