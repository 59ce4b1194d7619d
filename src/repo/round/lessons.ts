import type { Category } from '../state/records.js';

/** For each category of rejection: what happened, and a general lesson for the record. */
export const LESSONS: Record<Category, { what: string; lesson: string }> = {
  regression: {
    what: 'The score got worse.',
    lesson: 'Find out why from its diff and output, before trying a variant.',
  },
  no_gain: {
    what: 'The score did not improve.',
    lesson: 'Something else limits the score. Find that first, as with a profile.',
  },
  inconclusive: {
    what: 'The measurement could not tell.',
    lesson: 'This is no failure. Try it again if the noise was large, or in a form that gains more.',
  },
  outranked: {
    what: 'Another change did the same or better.',
    lesson: 'Check whether the kept change left anything of this idea to gain.',
  },
  no_change: {
    what: 'Nothing was changed.',
    lesson: 'Read what its author said. The idea may not fit the code as it is now.',
  },
  merge_conflict: {
    what: 'It conflicted with a change that was kept.',
    lesson: 'The idea looked promising. Redo it on the present code.',
  },
  plan_rejected: { what: 'The plan was rejected.', lesson: 'Answer the reason before offering it again.' },
  agent_error: { what: 'An agent failed.', lesson: 'This says nothing about the idea.' },
  timeout: { what: 'It ran out of time.', lesson: 'Make a smaller change, and check that every loop ends.' },
  oom: { what: 'The benchmark ran out of memory.', lesson: 'Bound the memory that the change needs.' },
  logic_error: {
    what: 'The benchmark failed.',
    lesson: 'The idea is untested. Mend the fault, and run the code before finishing.',
  },
  benchmark_parse_error: { what: 'The benchmark gave no score.', lesson: "Leave the benchmark's output as it is." },
  guard_failed: {
    what: 'It broke the guard, a guarded metric or the memory limit.',
    lesson: 'Keep the behaviour the same and the memory bounded, and run the guard before finishing.',
  },
  output_changed: {
    what: 'It changed what the code returns.',
    lesson: 'The gain does not count. Keep every result the same, for unusual inputs and repeated calls too.',
  },
  holdout_failed: {
    what: 'It did worse on unseen cases.',
    lesson: "Make changes that hold in general, not for the benchmark's cases alone.",
  },
  audit_failed: { what: 'It did not pass the audit.', lesson: 'Only a gain that holds for real inputs counts.' },
  sealed_file_violation: { what: 'It touched a sealed file.', lesson: 'Leave sealed files alone, new tests included.' },
  scope_error: {
    what: 'It reached outside the editable files.',
    lesson: 'Change only the editable files, and leave no scratch files.',
  },
  too_large: { what: 'It was too large to keep.', lesson: 'Remove generated files and data before finishing.' },
  infrastructure: { what: 'It could not be judged.', lesson: 'This says nothing about the idea.' },
};
