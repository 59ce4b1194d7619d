/** A shorter problem, such as a worker that starts just after its coordinator, gets no warning. */
const QUIET_MS = 1500;
const REPEAT_MS = 10 * 60_000;

/** Call the result at each heartbeat, with the current problem, if any. It warns, and says `fixed` at the end. */
export function outageWarnings(say: (message: string) => void, fixed: string): (problem: string | undefined) => void {
  let since: number | undefined;
  const lastSaidAt = new Map<string, number>();
  return (problem) => {
    const now = performance.now();
    if (problem === undefined) {
      if (lastSaidAt.size > 0) say(fixed);
      lastSaidAt.clear();
      since = undefined;
      return;
    }
    since ??= now;
    if (now - since < QUIET_MS || now - (lastSaidAt.get(problem) ?? -REPEAT_MS) < REPEAT_MS) return;
    lastSaidAt.set(problem, now);
    say(problem);
  };
}
