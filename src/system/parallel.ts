/**
 * Maps with at most `width` calls running at once, and keeps the order. After a failure it starts no more calls, and
 * throws only once the running ones have ended, so that nothing is still running afterwards.
 */
export async function mapParallel<T, R>(
  items: readonly T[],
  width: number,
  work: (item: T, index: number) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  const errors: unknown[] = [];
  const waiting = items.entries();
  const takeItems = async (): Promise<void> => {
    for (const [index, item] of waiting) {
      if (errors.length > 0) return;
      try {
        results[index] = await work(item, index);
      } catch (error) {
        errors.push(error);
      }
    }
  };
  await Promise.all(Array.from({ length: Math.min(Math.max(1, width), items.length) }, takeItems));
  if (errors.length > 0) throw errors[0];
  return results;
}
