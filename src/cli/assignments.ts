import { UsageError } from '../system/errors.js';

/** The values of `--set KEY=VALUE`. A value is JSON if it parses as JSON, and text otherwise. */
export function readAssignments(assignments: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(
    assignments.map((assignment) => {
      const equals = assignment.indexOf('=');
      if (equals < 1) throw new UsageError(`--set got "${assignment}". Give KEY=VALUE, such as max_pairs=30.`);
      return [assignment.slice(0, equals), jsonOrText(assignment.slice(equals + 1))];
    }),
  );
}

function jsonOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
