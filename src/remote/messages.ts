import { createHmac, timingSafeEqual } from 'node:crypto';
import * as z from 'zod';
import type { Bench, Sample } from '../measure/runner.js';
import { isRecord } from '../system/json.js';

export const COMMIT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/;

const id = z.uuid();
const commits = z.array(z.string().regex(COMMIT_ID));
const digest = z.string().regex(/^[0-9a-f]{64}$/);

const run = z.object({
  commit: z.string().regex(COMMIT_ID),
  command: z.enum(['benchmark', 'guard', 'holdout', 'same_output']),
  seed: z.number(),
  prunable: z.boolean().optional(),
});

const bundle = z.object({ commits, chunks: z.array(digest) });

/** A bundle in Redis: the commits that it brings, and the hashes of its chunks. */
export type CommitBundle = z.infer<typeof bundle>;

const sample = z.custom<Sample>((value) => isRecord(value) && (value.ok === false || Number.isFinite(value.score)));

/** `claim` is a new random id each time that a worker takes a job, so a recorded message cannot be replayed. */
const reportFields = { job: id, claim: id, worker: id, name: z.string() };

/** Everything that passes through Redis, apart from bundles, whose hashes are in a grant. */
const SCHEMAS = {
  /** A coordinator that wants workers. Its id names its queue. */
  loop: z.object({ id, tags: z.array(z.string()) }),
  worker: z.object({ id, name: z.string(), tags: z.array(z.string()), busy: z.boolean() }),
  job: z.object({
    id,
    loop: id,
    project: digest,
    object_format: z.enum(['sha1', 'sha256']),
    bench: z.custom<Bench>(isRecord),
    runs: z.array(run),
    together: z.boolean().optional(),
    watch: z.boolean().optional(),
  }),
  /** From a worker to a coordinator, repeated until it is answered. */
  report: z.discriminatedUnion('type', [
    z.object({ ...reportFields, type: z.literal('claim'), wants: commits, haves: commits }),
    z.object({ ...reportFields, type: z.literal('result'), samples: z.array(sample), warnings: z.array(z.string()) }),
    z.object({ ...reportFields, type: z.literal('return'), fault: z.string().optional() }),
  ]),
  /** The answer: `wait` while bundles are made, `go` with what to fetch, `over` once the claim has ended. */
  grant: z.object({
    claim: id,
    state: z.enum(['wait', 'go', 'over']),
    bundles: z.array(bundle),
    /** Why the bundles cannot be sent, if that ended the claim. */
    fault: z.string().optional(),
  }),
};

type Kind = keyof typeof SCHEMAS;
export type Message<K extends Kind> = z.infer<(typeof SCHEMAS)[K]>;

/** Part of every signature, so that releases with different protocols refuse each other's messages. */
const PROTOCOL = 'pawl queue 2';
const SIGNATURE_LENGTH = 64;

function signature(secret: string, kind: Kind, body: string): string {
  return createHmac('sha256', secret).update(`${PROTOCOL}\n${kind}\n${body}`).digest('hex');
}

/** The signature in hex, then the message in JSON. */
export function sign<K extends Kind>(secret: string, kind: K, message: Message<K>): string {
  const body = JSON.stringify(message);
  return signature(secret, kind, body) + body;
}

/** The message, if it was signed with this secret as one of this kind. */
export function verify<K extends Kind>(secret: string, kind: K, text: unknown): Message<K> | undefined {
  if (typeof text !== 'string') return undefined;
  const given = Buffer.from(text.slice(0, SIGNATURE_LENGTH));
  const expected = Buffer.from(signature(secret, kind, text.slice(SIGNATURE_LENGTH)));
  return given.length === expected.length && timingSafeEqual(given, expected) ? parseUnverified(kind, text) : undefined;
}

/** The message, without checking its signature. Only for display. */
export function parseUnverified<K extends Kind>(kind: K, text: string): Message<K> | undefined {
  try {
    return SCHEMAS[kind].parse(JSON.parse(text.slice(SIGNATURE_LENGTH))) as Message<K>;
  } catch {
    return undefined;
  }
}
