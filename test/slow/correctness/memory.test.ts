import { expect, test } from 'vitest';
import { sandboxFault } from '../../../src/measure/sandbox/sandbox.js';
import { needs } from '../../helpers/needs.js';
import { SUMS, scenario } from '../../helpers/scenario.js';

/** The benchmark holds as many MB as `held.txt` says, in a child process. */
const files = {
  'held.txt': '20\n',
  'bench.sh': `read mb <held.txt; perl -e '$x = "x"; $x x= $ARGV[0] * 2**20' $mb; ${SUMS['bench.sh']}`,
};
const LEAN = { workflow: 'lean', number_of_agents: 1 };
const holding = (mb) => ({
  entrant: ({ add, write }) => {
    add('a.txt', -10);
    write('held.txt', mb);
  },
});

test.for(['off', 'required'])(
  'growth counts from the baseline, and under 32 MB is ignored (sandbox %s)',
  async (sandbox, context) => {
    needs(context, 'perl');
    needs(context, 'a sandbox', sandbox === 'off' || (await sandboxFault()) === undefined);
    const s = await scenario({ files, settings: { ...LEAN, sandbox } });
    await s.run(holding(45));
    await s.run(holding(70));
    expect([1, 2].flatMap(s.verdicts)).toEqual(['merged', 'guard_failed']);
    expect(s.history(2).losers[0].failure_analysis.why).toMatch(
      /peak memory.*2\d(\.\d)? MB → 7\d(\.\d)? MB.*memory_limit/,
    );
    const { baseline_mb, peak_mb } = s.calls('auditor')[0].context.memory;
    expect(peak_mb - baseline_mb).toBeCloseTo(25, -1);
    expect(s.json('tracking/baseline.json').samples[0].cpu_seconds).toBeGreaterThan(0);
  },
);

test('memory_limit: null allows any growth, and the figures are still reported', async (context) => {
  needs(context, 'perl');
  const s = await scenario({ files, settings: { ...LEAN, memory_limit: null } });
  const { correctness } = await s.run(holding(100));
  expect(s.verdicts(1)).toEqual(['merged']);
  expect(correctness.memory.peak_mb).toBeGreaterThan(100);
});
