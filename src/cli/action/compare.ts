import { comparisonHeadline, comparisonJson, comparisonMarkdown, describeComparison } from '../../report/compare.js';
import { failsStrict, runComparison } from '../compare.js';
import { note } from '../terminal/output.js';
import { baseRevision } from './base.js';
import type { CompareInputs } from './inputs.js';
import type { Outcome } from './step.js';

/** It measures HEAD and not the working copy, since what earlier steps left there would reach only one side. */
export async function compareStep(inputs: CompareInputs): Promise<Outcome> {
  const { benchmark, format, metric, direction, setup, guard, 'same-output': sameOutput, settings: set } = inputs;
  const flags = { benchmark, format, metric, direction, setup, guard, sameOutput, set };
  const report = await runComparison(await baseRevision(inputs.base), 'HEAD', flags);
  const { result } = report;
  note(describeComparison(report));
  return {
    verdict: result.verdict,
    exitCode: inputs.strict && failsStrict(report) ? 1 : 0,
    summary: comparisonMarkdown(report),
    problem: ['better', 'same'].includes(result.verdict) ? undefined : comparisonHeadline(result),
    ratio: 'ratio' in result ? result.ratio : undefined,
    json: comparisonJson(report),
  };
}
