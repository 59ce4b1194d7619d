import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { maskKeys } from '../../system/environment.js';
import { ifPresent, readFileEnd } from '../../system/files.js';
import { tryParseJson } from '../../system/json.js';
import type { AgentReply, ToolStep } from '../agent.js';
import type { Program, ProgramOutput } from '../backends/program.js';
import { parseSpec } from '../backends/registry.js';
import { MAX_REPLY_BYTES, REPLY_LIMIT } from '../reply.js';
import { boundSteps, gapStep } from '../steps.js';

const MAX_PRINTED_BYTES = 256 * 2 ** 20;
const MAX_READ_BYTES = { stdout: MAX_REPLY_BYTES, stderr: 2 ** 20 };

/**
 * Output goes to files, not pipes, so that a program can finish its paid work after pawl has died. For the same reason
 * the shell, not pawl, kills a program that would fill the disk. The trap lets the program clean up after SIGTERM, and
 * keeps a call that pawl ended from looking finished.
 */
const WRAPPER = `
spool=$1 most=$2 grace=$3; shift 3
while sleep 1; do
  for name in stdout stderr; do
    if [ $(wc -c <"$spool/$name") -gt "$most" ]; then : >"$spool/flooded"; kill -KILL 0; fi
  done
done </dev/null >/dev/null 2>&1 &
trap 'sleep $grace; exit 143' TERM
("$@") <"$spool/stdin" >>"$spool/stdout" 2>>"$spool/stderr"
echo $? >"$spool/code"
kill $!
`;

/**
 * A command line that runs `argv` with its input, output and exit code in the folder `spool`. `lingers` is for a
 * sandbox, which ends at once on SIGTERM while the program inside it still needs a moment to clean up.
 */
export function spooled(
  argv: string[],
  spool: string,
  { maxBytes = MAX_PRINTED_BYTES, lingers = false } = {},
): string[] {
  return ['/bin/sh', '-c', WRAPPER, 'pawl', spool, String(maxBytes), lingers ? '1' : '0', ...argv];
}

/** The output of a program that ran to its end, and when that was. `truncated`: stdout lacks its start. */
export function readSpool(spool: string): (ProgramOutput & { endedAt: number; truncated: boolean }) | undefined {
  const code = ifPresent(() => readFileSync(join(spool, 'code'), 'utf8'));
  if (!code?.endsWith('\n')) return undefined;
  return { ...readStreams(spool), code: Number(code), endedAt: statSync(join(spool, 'code')).mtimeMs };
}

/** What a program has printed so far. */
export function readStreams(spool: string): { stdout: string; stderr: string; truncated: boolean } {
  const [stdout, stderr] = [readStream(spool, 'stdout'), readStream(spool, 'stderr')];
  return { stdout: stdout.text, stderr: stderr.text, truncated: stdout.truncated };
}

function readStream(spool: string, name: 'stdout' | 'stderr'): { text: string; truncated: boolean } {
  const end = ifPresent(() => readFileEnd(join(spool, name), MAX_READ_BYTES[name]));
  // Mask now: a key can no longer be found once a message has been cut in the middle of it.
  return { text: maskKeys(end?.bytes.toString() ?? ''), truncated: end?.truncated ?? false };
}

/** The tool calls that a program's output shows, whether it has ended or not. */
export function stepsIn(
  program: Program,
  { stdout, truncated }: { stdout: string; truncated: boolean },
): ToolStep[] | undefined {
  const steps = stdout ? program.steps?.(stdout) : undefined;
  return steps && boundSteps(truncated ? [gapStep('The first'), ...steps] : steps);
}

/** Names the limit if the end of a long output holds no answer, since the answer may have begun before it. */
function explainTruncation(reply: AgentReply): AgentReply {
  if ('error' in reply ? reply.error.kind !== 'other' : reply.output !== '') return reply;
  const cause = 'error' in reply ? `\n${reply.error.message}` : '';
  const message = `${REPLY_LIMIT} It printed more, and the end of its output holds no answer.${cause}`;
  return { error: { kind: 'other', message }, usage: reply.usage };
}

/** What any process needs to finish a call that another one started. */
const noteSchema = z.object({
  kind: z.string(),
  schema: z.record(z.string(), z.unknown()),
});

type CallNote = z.infer<typeof noteSchema>;

export function writeNote(spool: string, note: CallNote): void {
  writeFileSync(join(spool, 'call.json'), JSON.stringify(note));
}

function readNote(spool: string): CallNote | undefined {
  return noteSchema.safeParse(tryParseJson(ifPresent(() => readFileSync(join(spool, 'call.json'), 'utf8')) ?? '')).data;
}

/** The reply of a program that ran to its end in `spool`, whichever process started it. */
export function recoverReply(spool: string): { reply: AgentReply; endedAt: number } | undefined {
  const note = readNote(spool);
  const output = readSpool(spool);
  if (!note || !output) return undefined;
  const { backend } = parseSpec(note.kind);
  if (!backend || !('program' in backend)) return undefined;
  const reply = backend.program.read(output, note.schema);
  const steps = reply.steps ?? stepsIn(backend.program, output);
  return { reply: { ...(output.truncated ? explainTruncation(reply) : reply), steps }, endedAt: output.endedAt };
}
