import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { ifPresent } from '../../system/files.js';
import type { AgentReply } from '../agent.js';
import { parseJson } from '../reply.js';
import { PROGRAMS } from './programs.js';
import { readSpool } from './spool.js';

/** What any process needs to finish a call that another one started. */
const noteSchema = z.object({
  kind: z.string(),
  schema: z.record(z.string(), z.unknown()),
  litter: z.array(z.string()),
});

type Note = z.infer<typeof noteSchema>;

export function writeNote(spool: string, note: Note): void {
  writeFileSync(join(spool, 'call.json'), JSON.stringify(note));
}

function readNote(spool: string): Note | undefined {
  return noteSchema.safeParse(parseJson(ifPresent(() => readFileSync(join(spool, 'call.json'), 'utf8')) ?? '')).data;
}

/** The reply of a program that ran to its end in `spool`, whichever process started it. */
export function recoverReply(spool: string): { reply: AgentReply; endedAt: number } | undefined {
  const note = readNote(spool);
  const output = readSpool(spool);
  if (!note || !output) return undefined;
  const reply = PROGRAMS.get(note.kind)?.read(output, note.schema);
  return reply && { reply, endedAt: output.endedAt };
}

/** Removes what the program in `spool` left outside its folder. */
export function sweepLitter(spool: string): void {
  for (const path of readNote(spool)?.litter ?? []) rmSync(path, { force: true });
}
