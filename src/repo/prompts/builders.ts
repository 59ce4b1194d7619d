import * as z from 'zod';
import { clip } from '../../system/text.js';
import { bullets, compose, fenced, replySection } from './briefing.js';

export const benchmarkReply = z.object({
  benchmark_command: z.string().min(1),
  direction: z.enum(['higher', 'lower']),
  summary: z.string(),
});

export const outputCommandReply = z.object({ same_output_command: z.string().min(1), summary: z.string() });

export interface BuildRequest {
  goal: string;
  metric: string;
  /** A command that the user has, to be wrapped. */
  existing: string | undefined;
  setup: string | null;
  benchmark: string | undefined;
  /** For a builder that is sent back: its last command, and what pawl found wrong with it. */
  sentBack: { command: string; faults: string[] } | undefined;
}

export function benchmarkBuilderPrompt({ goal, metric, existing, setup, sentBack }: BuildRequest): string {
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
      ...rulesForBoth(setup),
      'Run the benchmark three times, and remove what it leaves behind.',
    ]),
    sentBackSection(sentBack),
    replySection([
      '`benchmark_command`: the shell command that runs it',
      '`direction`: "higher" or "lower", whichever is better',
      '`summary`: what it measures, and the three scores that you saw',
    ]),
  );
}

export function outputBuilderPrompt({ goal, existing, setup, benchmark, sentBack }: BuildRequest): string {
  return compose(
    'You write the output command for an unattended loop. Other agents will change this repository for hours to improve a benchmark. The harness runs your command on the original and on each change, and rejects the change if stdout or the exit code differs. It is what stops a change that is faster and wrong, where the tests do not. Nobody is there to answer questions.',
    `## The user's goal\n\n${fenced(goal)}`,
    `## Your task\n\n${benchmark ? `The benchmark is \`${benchmark}\`. ` : ''}${existing ? `The user has a start, \`${existing}\`; build on it, in a new file. ` : ''}Read the code that the benchmark runs, and think how a hasty speed-up would break it. Then write a program, in the language of the repository, that makes inputs, runs the code through its public interface, and prints what it got.`,
    bullets([
      'It makes several hundred inputs from the integer in the environment variable PAWL_SEED, with a small generator of its own. One seed always gives the same output: print no times, addresses, paths or stack traces, and sort only what has no defined order.',
      'It reaches every public function and option near that code, and the rare branches too: each special word or token that the code knows, in every letter case, and near misses of them; Unicode, escapes, empty and long values, signs, -0, NaN, huge numbers, names such as `__proto__`, and invalid input. Include each rare case on every seed, and do not leave it to chance.',
      'It looks for state that outlives a call. Call twice with the same input, edit the first result deeply, and print the second. Edit an input between two calls. Repeat an input with other options, and with an equal value of another type. Print the arguments after a call.',
      'It prints one line for each case: a short form of the input, and then the whole result with its types. Catch errors, and print their type and message.',
      'It prints only what must not change. If the goal lets a result vary, as with compressed bytes or a trained model, print what must still hold, such as the result of a round trip. Use no private names, since a correct change may remove them.',
      'It takes under five seconds, and prints under 2 MB.',
      ...rulesForBoth(setup),
      'Run it twice with one seed and once with another, and remove what it leaves behind.',
    ]),
    sentBackSection(sentBack),
    replySection([
      '`same_output_command`: the shell command that runs it',
      '`summary`: what it covers, and what it does not',
    ]),
  );
}

function rulesForBoth(setup: string | null): (string | null)[] {
  return [
    'It runs from the working folder of a fresh checkout, offline, and writes only there or in TMPDIR.',
    setup && `Each checkout is first prepared with \`${setup}\`.`,
    'Add new files, and leave the code that is to be improved as it is. Every file that you add is sealed against later changes.',
    'Install nothing, stay offline, and do not commit.',
  ];
}

function sentBackSection(sentBack: BuildRequest['sentBack']): string | undefined {
  return (
    sentBack &&
    `## Your last try\n\nIts files are in the working folder. The harness ran \`${sentBack.command}\`, and found the following. Mend that.\n\n${fenced(clip(sentBack.faults.join('\n\n'), 6000))}`
  );
}
