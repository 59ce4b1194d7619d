import { setTimeout as sleep } from 'node:timers/promises';
import type { Repo } from '../../git/git.js';
import { nothingToCompare, outputSeeds, runForOutputs, unstable } from '../outputs/compare-outputs.js';
import { differenceBetween } from '../outputs/difference.js';
import type { Printed } from '../runner.js';
import { type FailedSample, reportProgress } from '../verdict/pairs.js';
import { describeFailure } from '../verdict/rejections.js';
import type { MeasureContext } from '../verdict/types.js';
import type { Check, CheckResult } from './check.js';
import { editableFiles, emptiedCommit } from './empty-files-probe.js';

const SEEDS = 3;
/** The repeats wait this long, so that a printed time of day has moved on. */
const PAUSE_MS = 1000;

/** Tests the output command, if there is one: it must repeat, and should depend on the seed and on the code. */
export async function checkOutputCommand(
  repo: Repo,
  context: MeasureContext,
  commit: string,
  editable: string[],
): Promise<Check[]> {
  if (context.bench.same_output_command === null) return [];
  reportProgress(context, { phase: 'outputs', done: 0, of: 1 });
  return [{ name: 'outputs', ...(await tryOutputCommand(repo, context, commit, editable)) }];
}

async function tryOutputCommand(
  repo: Repo,
  context: MeasureContext,
  commit: string,
  editable: string[],
): Promise<CheckResult> {
  const refuse = (fault: string, remedy: string): CheckResult => ({
    status: 'failed',
    message: `The output command cannot tell a wrong change from a right one. ${fault}\n${remedy}`,
  });
  const differ = (one: Printed, other: Printed | FailedSample | undefined): string | undefined =>
    other && ('failure' in other ? other.message : differenceBetween(one, other, context.rules.output_tolerance));
  const broken = 'It runs in a fresh checkout, so commit its files. Or correct same_output_command (--same-output).';

  const outputs = new Map<number, Printed>();
  for (const seed of outputSeeds(context, SEEDS)) {
    for (const run of await runForOutputs(context, [commit], seed)) {
      if ('failure' in run) return refuse(describeFailure(run), broken);
      outputs.set(seed, run);
    }
  }
  const faults = [...outputs.values()].flatMap((run) => nothingToCompare(run) ?? []);
  if (faults.length === SEEDS) return refuse(faults[0] ?? '', broken);

  const { code, wider } = await editableFiles(repo, commit, context.bench, editable);
  let readsCode = false;
  for (const files of [code, wider].filter(({ length }) => length > 0)) {
    const emptied = await emptiedCommit(repo, commit, files);
    for (const [seed, run] of outputs)
      readsCode ||= differ(run, (await runForOutputs(context, [emptied], seed))[0]) !== undefined;
  }
  await sleep(PAUSE_MS, undefined, { signal: context.signal });
  for (const [seed, run] of outputs) {
    const difference = differ(run, (await runForOutputs(context, [commit], seed))[0]);
    const remedy = 'Take all random numbers from PAWL_SEED, print no times or addresses, and sort what has no order.';
    if (difference) return refuse(unstable(seed, difference), remedy);
  }

  const runs = [...outputs.values()];
  const readsSeed = runs.some((run) => differ(run, runs[0]));
  const warnings = [
    !readsCode &&
      'The output command prints the same with the editable files emptied, so it protects nothing. Make it run that code, and print the results.',
    !readsSeed &&
      'The output command ignores PAWL_SEED, so it checks the same few inputs every time. Make its inputs from that seed.',
    runs.every((run) => run.code !== 0) &&
      `The output command exits with code ${runs[0]?.code} on every seed, so it may stop before it has tried much. Catch errors, and print them.`,
  ].filter(Boolean);
  if (warnings.length > 0) return { status: 'warning', message: warnings.join(' ') };
  return { status: 'ok', message: 'The output command repeats, and depends on the seed and on the code.' };
}
