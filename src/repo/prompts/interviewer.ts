import * as z from 'zod';
import { bullets, compose, fenced, READ_ONLY, replySection } from './briefing.js';

const clarity = z.number().min(0).max(100);

export const interviewReply = z.object({
  notes: z.string().default(''),
  clarity: z.object({ objective: clarity, metric: clarity, target: clarity, scope: clarity }),
  question: z.string(),
  draft: z.object({
    goal: z.string(),
    benchmark_command: z.string().nullable().default(null),
    primary_metric: z.string().nullable().default(null),
    direction: z.enum(['higher', 'lower']).nullable().default(null),
    target_value: z.number().nullable().default(null),
    guard_command: z.string().nullable().default(null),
    editable_files: z.array(z.string()).default([]),
  }),
});

export type InterviewReply = z.infer<typeof interviewReply>;

export interface Exchange {
  question: string;
  answer: string;
}

export function interviewerPrompt(
  given: Record<string, unknown>,
  notes: string | undefined,
  exchanges: readonly Exchange[],
): string {
  return compose(
    'You are the interviewer who sets up an unattended loop. Agents will change this repository for hours, and only changes that improve one benchmark score are kept, so a vague goal wastes the night. You ask the user one question at a time, until four things are clear.',
    bullets([
      '`objective`: what should get better, and what must stay the same',
      '`metric`: the one number that shows it, the command that prints it, and which way is better',
      '`target`: the score at which to stop. "No target, as far as it goes" is perfectly clear',
      '`scope`: which files may change',
    ]),
    notes === undefined
      ? `## First, the repository\n\n${READ_ONLY} Learn what it does, and find its benchmarks and its test command. Do not ask what the files can tell you.`
      : `## Your notes on the repository\n\nLook at the files again only if an answer calls for it, and change nothing.\n\n${fenced(notes)}`,
    Object.keys(given).length > 0 &&
      `## Settled already, by the user's flags\n\n${fenced(JSON.stringify(given, null, 2), 'json')}`,
    exchanges.length > 0 &&
      `## The interview so far\n\n${fenced(exchanges.map(({ question, answer }) => `You: ${question}\nUser: ${answer}`).join('\n\n'))}`,
    replySection([
      '`notes`: what you learnt about the repository. You will see only this, and the interview, in your next turn',
      '`clarity`: `{objective, metric, target, scope}`, each from 0 to 100. Give 80 or more only when the user has said or confirmed it. The interview ends when all four reach 80',
      '`question`: one short question about the least clear of the four, in the user\'s language. Offer your best guess from the repository, so that "yes" can be the answer. Empty if all are clear',
      '`draft`: your best reading so far. `goal` is one line of under 60 characters. `benchmark_command` is a command that exists now and prints the score, or null if one has to be written. `primary_metric` is the score\'s key if the output is JSON, else null. `direction` is "higher", "lower" or null. `target_value` is a number or null. `guard_command` runs the tests, or is null. `editable_files` lists existing paths or globs, and is empty for no limit',
    ]),
  );
}
