// A change can apply cleanly and still be wrong on a newer base. This finds such changes, and leaves them out.
import { OutputChecks } from '../../measure/outputs/output-checks.js';
import { NoScoreError } from '../../measure/verdict/compare.js';
import { runJob, shuffledRuns } from '../../measure/verdict/pairs.js';
import { runGuard } from '../../measure/verdict/regression-checks.js';
import { describeFailure } from '../../measure/verdict/rejections.js';
import { maskSecrets } from '../../system/environment.js';
import { PawlError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';
import type { OpenBranch } from '../run/between-runs.js';
import type { Draft, Replayer, Series } from './linear-series.js';

/** The series without each change that makes the guard, the benchmark or an output check fail. */
export async function passingSeries(open: OpenBranch, replayer: Replayer, original: string): Promise<Series> {
  const { name, commit: start } = replayer.target;
  let series = await replayer.replay();
  if (!(await runFault(open, series.tip)) && !(await outputFault(open, original, series.tip))) return series;

  const broken = await runGuard(open.context, start, []);
  if (broken)
    throw new PawlError(
      `${name} fails a check without any kept change, so no branch was made. Mend that first. ${describeFailure(broken)}`,
    );
  open.emit({ type: 'notice', message: `The branch fails a check on ${name}, so its changes are tried one by one.` });
  for (const { source } of series.drafts) {
    const draft = series.drafts.find((one) => one.source === source);
    if (!source.change || !draft) continue;
    open.emit({ type: 'notice', message: `Trying: ${oneLine(source.change.hypothesis, 80)}` });
    const fault = await faultOf(open, draft);
    if (!fault) continue;
    replayer.leaveOut(source, 'fails', maskSecrets(`It fails on ${name}. ${fault}`));
    series = await replayer.replay();
  }
  const remaining = await runFault(open, series.tip);
  if (!remaining) return series;
  throw new PawlError(
    `The branch fails on ${name}, and no single kept change is the cause, so no branch was made. Rebase ${open.branch} onto ${name}, and mend it there. ${remaining}`,
  );
}

/** What goes wrong with this commit and did not with its parent. */
async function faultOf(open: OpenBranch, { parent, commit }: Draft): Promise<string | undefined> {
  const fault = await runFault(open, commit);
  if (!fault) return outputFault(open, parent, commit);
  return (await runFault(open, parent)) ? undefined : fault;
}

async function runFault({ context }: OpenBranch, commit: string): Promise<string | undefined> {
  const failed =
    (await runGuard(context, commit, [])) ??
    (await runJob(context, shuffledRuns(context, 'benchmark', [commit], 'linear'))).find((run) => !run.ok);
  if (failed?.failure === 'infrastructure') throw new NoScoreError('B', failed);
  return failed && describeFailure(failed);
}

/** An output command that does not work on `before` blames nothing. The final check reports it. */
async function outputFault(
  { context, config }: OpenBranch,
  before: string,
  after: string,
): Promise<string | undefined> {
  if (before === after) return undefined;
  const rejection = await new OutputChecks(context, { command: before, probes: before }, config.probes).rejectionOf(
    after,
  );
  return rejection?.category === 'infrastructure' ? undefined : rejection?.why;
}
