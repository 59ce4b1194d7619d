import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../system/files.js';
import type { AgentReply } from '../agent.js';
import { parseJson } from '../reply.js';
import { PROGRAMS } from './programs.js';
import { readSpool } from './spool.js';

const noteSchema = z.object({ kind: z.string(), schema: z.record(z.string(), z.unknown()) });

/** The reply of a program that ran to its end in `spool`, whichever process started it. */
export function recoverReply(spool: string): { reply: AgentReply; endedAt: number } | undefined {
  const note = noteSchema.safeParse(parseJson(ifPresent(() => readFileSync(join(spool, 'call.json'), 'utf8')) ?? ''));
  const output = readSpool(spool);
  if (!note.success || !output) return undefined;
  const reply = PROGRAMS.get(note.data.kind)?.read(output, note.data.schema);
  return reply && { reply, endedAt: output.endedAt };
}
