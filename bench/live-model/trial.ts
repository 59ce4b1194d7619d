import type { Exchange } from './server.js';

export const POINTS = {
  accepted: 'Requests are accepted',
  schemas: 'Tool calls and reply schemas work together',
  context: 'A full context is survived',
  nonsense: 'Nonsense loses cleanly',
};

/** What each part of the trial is given. */
export interface Trial {
  agent: string;
  /** The requests of this part so far. */
  exchanges(): Exchange[];
  /** Prints what was seen, and fails the point unless it holds. */
  check(point: keyof typeof POINTS, holds: boolean, seen: string): void;
  /** Counts one try of a call. */
  count(isValid: boolean): void;
}

/** This does not use pawl's own test for that error, which is on trial. */
export function isOverflow({ status, response }: Exchange): boolean {
  return status !== 200 && /context/i.test(JSON.stringify(response?.error ?? ''));
}

/** The output of each tool call that was sent back to the model, as it was first sent. */
export function toolResults(exchanges: readonly Exchange[]): string[] {
  const results = exchanges.flatMap(({ request }) => request.messages).filter(({ role }) => role === 'tool');
  return [...new Map(results.reverse().map(({ tool_call_id, content }) => [tool_call_id, content ?? ''])).values()];
}
