// What `assets/profile/collect.cjs` prints.
import { gunzipSync } from 'node:zlib';
import { z } from 'zod';

const collectedSchema = z.object({
  /** Functions in tracked files. `file` starts at the repository's top. */
  frames: z.array(z.object({ name: z.string(), file: z.string(), line: z.number() })),
  recordings: z.array(
    z.object({
      pid: z.string(),
      profiler: z.enum(['hook', 'perf']),
      /** `frames` has indexes into the list above, the innermost first, and each at most once. */
      stacks: z.array(z.object({ ms: z.number().nonnegative(), frames: z.array(z.number()) })),
    }),
  ),
  /** Why perf could not record, if it was wanted. */
  perf_fault: z.string().optional(),
});

export type Collected = z.infer<typeof collectedSchema>;

/** Undefined if the output is anything else. */
export function readCollected(stdout: string): Collected | undefined {
  try {
    const json = gunzipSync(Buffer.from(stdout, 'base64'), { maxOutputLength: 2 ** 28 });
    return collectedSchema.parse(JSON.parse(json.toString()));
  } catch {
    return undefined;
  }
}
