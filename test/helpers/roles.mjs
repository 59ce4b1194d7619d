// A scripted model. A script overrides roles; each gets the call and returns the fields that differ from the default.
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const plan = ({ round, entrant }) => ({
  hypothesis: `Idea ${round}.${entrant}`,
  approach_family: `optimization/idea_${round}_${entrant}`,
  target_files: ['a.txt'],
  steps: [{ step: 1, file: 'a.txt', change: 'Lower it.' }],
  expected_outcome: { metric: 'primary', estimated_impact: '10%', rationale: 'Less is less.' },
  history_reference: { builds_on: 'none', avoids: 'none' },
});

const DEFAULTS = {
  researcher: () => ({ repo_analysis_summary: 'Three numbers are added up.', ideas: [] }),
  planner: plan,
  entrant: plan,
  architect: () => ({ verdict: 'approve', feedback: 'Fine.', structural_concerns: [] }),
  critic: () => ({ verdict: 'approved', rejection_reason: null, h001_hypothesis_count: 'pass', history_aware: 'pass' }),
  executor: () => ({ summary: 'Done.' }),
  auditor: () => ({ verdict: 'sound', reason: 'It is real.' }),
};

/** Logs one request to the file `log`, then answers it. A script may return `{ error }` or `{ usage }`. */
export async function answer(script, request, log) {
  const { role, cwd, context, prompt } = request;
  appendFileSync(log, `${JSON.stringify({ role, cwd, context, prompt, pid: process.pid })}\n`);
  const write = (path, content) => {
    mkdirSync(dirname(join(cwd, path)), { recursive: true });
    writeFileSync(join(cwd, path), `${content}\n`);
  };
  const add = (path, change) => write(path, Number(readFileSync(join(cwd, path), 'utf8')) + change);
  const {
    error,
    usage = script.usage,
    ...fields
  } = (await script[role]?.({ ...context, cwd, prompt, write, add })) ?? {};
  return error ? { error, usage } : { output: { ...DEFAULTS[role]?.(context), ...fields }, usage };
}
