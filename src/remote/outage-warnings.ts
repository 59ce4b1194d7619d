/** A trouble this brief, such as a worker that starts a moment after its loop, is not worth a warning. */
const QUIET_MS = 1500;
const REPEAT_MS = 10 * 60_000;

/** Returns a function to call on each beat, with what is wrong if anything is. It says when that begins and ends. */
export function outageWarnings(say: (message: string) => void, mended: string): (problem: string | undefined) => void {
  let since: number | undefined;
  const said = new Map<string, number>();
  return (problem) => {
    const now = performance.now();
    if (problem === undefined) {
      if (said.size > 0) say(mended);
      said.clear();
      since = undefined;
      return;
    }
    since ??= now;
    if (now - since < QUIET_MS || now - (said.get(problem) ?? -REPEAT_MS) < REPEAT_MS) return;
    said.set(problem, now);
    say(problem);
  };
}
