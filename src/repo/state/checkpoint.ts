import * as z from 'zod';
import { writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { jobSchema, objectId, roundRecordSchema, samplesSchema } from './records.js';
import { FORMAT_VERSION, type Topic, workingPath } from './topic.js';

const decisionSchema = z.object({
  /** The improvement branch before and after. */
  from: objectId,
  to: objectId,
  record: roundRecordSchema,
  samples: z.record(z.string(), samplesSchema),
  ideas_done: z.array(z.string()),
});

const tunedSchema = z.union([
  z.object({
    commit: objectId,
    hypothesis: z.string(),
    files: z.array(z.string()),
    trials: z.number(),
    failed: z.string().optional(),
  }),
  z.object({ none: z.string() }),
]);

const seatSchema = z.object({ job: jobSchema, parent: z.string().optional() });

const schema = z.object({
  iteration: z.int(),
  started_at: z.string(),
  /** Where the entrants start. */
  base: objectId,
  workflow: z.enum(['full', 'lean']),
  ideas: z.array(z.string()),
  /** The experiment branch of each model entrant. */
  branches: z.array(z.string()),
  /** The job of each model entrant. It is `new` where none is listed. */
  seats: z.array(seatSchema).default([]),
  /** By plan id: the tree in the entrant's worktree, once that was ready for it. */
  started: z.record(z.string(), objectId).optional(),
  /** By plan id: the commits of what each try left, before the next try carried on from it. */
  earlier: z.record(z.string(), z.array(objectId)).default({}),
  /** By plan id: the commit of each entrant that has finished editing; null if it changed nothing. */
  commits: z.record(z.string(), objectId.nullable()),
  /** By plan id: the tree that `pawl clean` found in a worktree before removing it. */
  salvaged: z.record(z.string(), objectId).default({}),
  tuned: tunedSchema.optional(),
  /** Chosen only after the agents are done, so that no agent can read it. */
  seed: z.int().optional(),
  /** Stored before any ref moves. */
  decision: decisionSchema.optional(),
});

/**
 * What a round needs in order to resume. Agents' answers and measurements are not here: the agent client and the replay
 * runner return those again, so a resumed round simply plays again from its start.
 */
export type Checkpoint = z.infer<typeof schema>;
export type Seat = z.infer<typeof seatSchema>;
export type RoundDecision = z.infer<typeof decisionSchema>;

export function readCheckpoint(topic: Topic): Checkpoint | undefined {
  const remedy = 'Delete it to play the interrupted round again from its start; finished rounds are not affected.';
  return readStored(workingPath(topic, 'current_round.json'), schema, FORMAT_VERSION, remedy);
}

/** The checkpoint of this round, if it was interrupted. One from a finished round is dropped. */
export function checkpointForRound(topic: Topic, round: number): Checkpoint | undefined {
  const checkpoint = readCheckpoint(topic);
  if (checkpoint?.iteration === round) return checkpoint;
  dropCheckpoint(topic);
  return undefined;
}

export function saveCheckpoint(topic: Topic, checkpoint: Checkpoint): void {
  const path = workingPath(topic, 'current_round.json');
  writeJson(path, { format_version: FORMAT_VERSION, ...checkpoint });
  topic.backup.save(path);
}

export function dropCheckpoint(topic: Topic): void {
  for (const name of ['jobs.jsonl', 'current_round.json'] as const) topic.backup.remove(workingPath(topic, name));
}
