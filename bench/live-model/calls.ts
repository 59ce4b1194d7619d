// The parts of the trial that make single calls, with short prompts.
import * as z from 'zod';
import { createAgent } from '../../src/agents/drivers/create.js';
import { benchmarkReply, outputCommandReply } from '../../src/repo/prompts/builders.js';
import { interviewReply } from '../../src/repo/prompts/interviewer.js';
import * as round from '../../src/repo/replies.js';
import { replySchema as suiteReply } from '../../src/skill/evaluate/draft-suite.js';
import { reply as reviewReply } from '../../src/skill/stages/panel.js';
import { reply as proposalReply } from '../../src/skill/stages/proposer.js';
import { gradeSchema } from '../../src/skill/trial/grader.js';
import { answerSchema, routeSchema } from '../../src/skill/trial/run-trial.js';
import { describeIssues } from '../../src/system/json.js';
import { oneLine } from '../../src/system/text.js';
import { makeFolder } from '../overhead/scratch-repo.js';
import { isOverflow, type Trial, toolResults } from './trial.js';

const REPLIES: Record<string, z.ZodType> = {
  researcher: round.researchReply,
  planner: round.planReply,
  architect: round.architectReply,
  critic: round.criticReply,
  executor: round.executorReply,
  'executor in a follow-up': round.followUpReply,
  entrant: round.entrantReply,
  auditor: round.auditReply,
  interviewer: interviewReply,
  benchmark_builder: benchmarkReply,
  output_builder: outputCommandReply,
  skill_proposer: proposalReply,
  skill_reviewer: reviewReply,
  skill_task: answerSchema,
  skill_grader: gradeSchema,
  skill_suite_writer: suiteReply,
  skill_router: routeSchema,
};
const PROMPT = 'Read notes.txt with your tool. Then answer with the JSON in it.';

const schemaOf = (reply: z.ZodType): z.core.JSONSchema.BaseSchema =>
  z.toJSONSchema(reply, { target: 'draft-7', io: 'input', unrepresentable: 'any' });

/** A small value that fits the schema. A tiny model that has none to copy seldom finishes its reply. */
function example(schema: z.core.JSONSchema.BaseSchema): unknown {
  const of = (part: unknown): unknown => example(part as z.core.JSONSchema.BaseSchema);
  if (schema.enum) return schema.enum[0];
  if (schema.anyOf) return of(schema.anyOf[0]);
  if (schema.type === 'array') return [of(schema.items)];
  if (schema.type === 'number') return 1;
  if (schema.type !== 'object') return 'plum';
  return Object.fromEntries((schema.required ?? []).map((name) => [name, of(schema.properties?.[name])]));
}

/** Makes one try, in a folder that has the `notes`. Returns `valid`, or what was wrong. */
async function ask(trial: Trial, prompt: string, reply: z.ZodType, notes: string): Promise<string> {
  const agent = await createAgent(trial.agent);
  const answer = await agent.call({
    role: 'trial',
    prompt,
    schema: schemaOf(reply),
    cwd: makeFolder({ 'notes.txt': notes }),
    canEdit: false,
    context: {},
    timeoutMs: 900_000,
  });
  const issues = 'output' in answer ? reply.safeParse(answer.output).error?.issues : undefined;
  const fault = 'error' in answer ? answer.error.message : issues && describeIssues(issues);
  trial.count(fault === undefined);
  return oneLine(fault ?? 'valid', 500);
}

/** Every reply must be valid. Whether to call a tool is the model's choice, so only most calls must. */
export async function schemas(trial: Trial): Promise<void> {
  let reads = 0;
  for (const [role, reply] of Object.entries(REPLIES)) {
    const before = trial.exchanges().length;
    const notes = JSON.stringify(example(schemaOf(reply)));
    const outcome = await ask(trial, PROMPT, reply, notes);
    const hasRead = toolResults(trial.exchanges().slice(before)).includes(notes);
    const seen = `${role}, ${hasRead ? 'after' : 'without'} reading the file: ${outcome}`;
    trial.check('schemas', outcome === 'valid', seen);
    if (hasRead) reads++;
  }
  const all = Object.keys(REPLIES).length;
  trial.check('schemas', reads > all / 2, `${reads} of ${all} calls read the file`);
}

export async function context(trial: Trial): Promise<void> {
  const lines = (count: number): string => Array.from({ length: count }, (_, at) => `${at * 7919} plums\n`).join('');
  const outcome = await ask(
    trial,
    'Read notes.txt with your tool. Which fruit does it name?',
    z.object({ fruit: z.enum(['plums', 'pears']) }),
    lines(2500),
  );
  const overflows = trial.exchanges().filter(isOverflow).length;
  const hasDropped = JSON.stringify(trial.exchanges().at(-1)?.request).includes('dropped to save room');
  trial.check(
    'context',
    overflows > 0 && hasDropped && outcome === 'valid',
    `a long file: ${overflows} overflows, ${hasDropped ? 'its end' : 'nothing'} dropped, and then: ${outcome}`,
  );
  const refusal = await ask(trial, lines(30_000), answerSchema, '');
  trial.check('context', refusal.includes('-c for llama.cpp'), `a prompt that cannot fit: ${refusal}`);
}
