import * as z from 'zod';
import { bullets, compose, fenced, replySection } from './briefing.js';

export const builderReply = z.object({
  benchmark_command: z.string().min(1),
  direction: z.enum(['higher', 'lower']),
  summary: z.string(),
});

interface BenchmarkRequest {
  goal: string;
  metric: string;
  /** A benchmark that the user has, to be wrapped. */
  existing: string | undefined;
  setup: string | null;
}

export function builderPrompt({ goal, metric, existing, setup }: BenchmarkRequest): string {
  return compose(
    'You are the benchmark builder for an unattended loop. Other agents will change this repository for hours, and a change is kept only if it improves the score of the benchmark that you write now. They will find any way in which the score can rise without the goal being served. Nobody is there to answer questions.',
    `## The user's goal\n\n${fenced(goal)}`,
    existing
      ? `## Your task\n\nThe user has a benchmark: \`${existing}\`. Write a thin wrapper around it, in a new file.`
      : '## Your task\n\nLook for a benchmark that already measures this, and wrap it. If there is none, write one, in the language and with the tools that the repository uses.',
    bullets([
      `Its last line on stdout is one JSON object, such as {${JSON.stringify(metric)}: 12.5}. Further numbers in it are recorded as sub-scores.`,
      'It exercises the real code through relative paths, on realistic input, and exits non-zero if the results are wrong.',
      'It draws random input from the integer in the environment variable PAWL_SEED, so that no answer can be built in, and so that the amount of work hardly depends on the seed.',
      'It is steady: for a timing, warm up, repeat, and report the median. Aim for a few seconds a run, and for runs that differ by under 5%.',
      'It runs from the working folder of a fresh checkout, offline, and writes only there or in TMPDIR.',
      setup && `Each checkout is first prepared with \`${setup}\`.`,
      'Add new files, and leave the code that is to be improved as it is. Every file that you add is sealed against later changes.',
      'Install nothing, stay offline, and do not commit. Run the benchmark three times, and remove what it leaves behind.',
    ]),
    replySection([
      '`benchmark_command`: the shell command that runs it',
      '`direction`: "higher" or "lower", whichever is better',
      '`summary`: what it measures, and the three scores that you saw',
    ]),
  );
}
