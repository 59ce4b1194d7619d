import * as z from 'zod';
import { appendJournal, readJournal } from '../system/journal.js';

const common = {
  round: z.number(),
  /** A hash of what was measured. Under another benchmark, a trial means nothing. */
  benchmark: z.string(),
  /** A hash of the tree without its knobs' values, and of the guards. Under other code, a trial is only a hint. */
  code: z.string(),
  /** By knob id. */
  values: z.record(z.string(), z.union([z.number(), z.string()])),
};

const failure = z.object({ category: z.string(), message: z.string() });

const reading = z.object({ score: z.number(), sub_scores: z.record(z.string(), z.number()) });

const trial = z.object({
  kind: z.literal('trial'),
  ...common,
  /** Its place in the round. Workers finish in any order. */
  index: z.number(),
  result: z.union([reading, failure]),
  /** The model that chose it, so that a resumed search goes on exactly as it would have. */
  fit: z.object({ loss: z.array(z.number()).readonly(), failure: z.array(z.number()).readonly() }).optional(),
});

const schema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('incumbent'), ...common, result: reading }),
  trial,
  z.object({ kind: z.literal('guard'), ...common, failure: failure.nullable() }),
  z.object({ kind: z.literal('entry'), ...common }),
]);

/** One line of the tuner's journal. */
export type Note = z.infer<typeof schema>;
export type TrialNote = z.infer<typeof trial>;
export type Failure = z.infer<typeof failure>;

export function readMemory(file: string, onTorn: (warning: string) => void): Note[] {
  return readJournal(file, { schema, version: 1, onTorn });
}

export function remember(file: string, note: Note): void {
  appendJournal(file, { format_version: 1, ...note });
}
