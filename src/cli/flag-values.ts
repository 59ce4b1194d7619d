import { type Command, InvalidArgumentError } from 'commander';
import { UsageError } from '../system/errors.js';

/** For a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function finiteNumber(value: string): number {
  if (value.trim() === '' || !Number.isFinite(Number(value))) throw new InvalidArgumentError('Give a number.');
  return Number(value);
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d*$/.test(value)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(value);
}

/** Ends a command's `--help` with command lines to copy. */
export function withExamples(command: Command, ...examples: string[]): Command {
  const title = examples.length > 1 ? 'Examples' : 'Example';
  return command.addHelpText('after', `\n${title}:\n${examples.map((line) => `  ${line}`).join('\n')}`);
}

/** The values of `--set KEY=VALUE`: JSON where it parses, else text. */
export function parseAssignments(assignments: readonly string[]): Record<string, unknown> {
  return Object.fromEntries(
    assignments.map((assignment) => {
      const [, key, value = ''] = assignment.match(/^([^=]+)=(.*)$/s) ?? [];
      if (key === undefined)
        throw new UsageError(`--set takes KEY=VALUE, such as max_pairs=20, and got "${assignment}".`);
      try {
        const parsed: unknown = JSON.parse(value);
        // `true` and `false` are also the names of programs, so in a command they stay text.
        return [key, key.endsWith('_command') && typeof parsed === 'boolean' ? value : parsed];
      } catch {
        return [key, value];
      }
    }),
  );
}
