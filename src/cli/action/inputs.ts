// The inputs of action.yml. Each arrives as text, and GitHub checks none of them.
import * as z from 'zod';
import { HOSTS } from '../../skill/check/hosts.js';
import { RULES } from '../../skill/check/rules.js';
import { UsageError } from '../../system/errors.js';
import { oneLine } from '../../system/text.js';

const PREFIX = 'PAWL_INPUT_';

const text = z.string().optional();
const lines = z.string().transform((value) =>
  value
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean),
);
const oneOf = <const T extends readonly string[]>(choices: T) =>
  z.enum(choices, `expected one of: ${choices.join(', ')}`);

const common = {
  base: text,
  'working-directory': z.string().default('.'),
  strict: z.stringbool({ truthy: ['true'], falsy: ['false'], error: 'expected true or false' }),
};

const compareSchema = z.strictObject({
  ...common,
  command: z.literal('compare'),
  benchmark: z.string('expected the command that prints the score'),
  format: text,
  metric: text,
  direction: oneOf(['higher', 'lower']).optional(),
  setup: text,
  guard: text,
  'same-output': text,
  settings: lines.optional(),
});

const checkSchema = z.strictObject({
  ...common,
  command: z.literal('skill check'),
  paths: lines.default(['.']),
  host: oneOf(HOSTS).optional(),
  ignore: lines.pipe(z.array(oneOf(Object.keys(RULES)))).optional(),
  findings: oneOf(['new', 'all']).default('new'),
});

const schema = z.discriminatedUnion('command', [compareSchema, checkSchema], 'expected compare or skill check');

export type CompareInputs = z.infer<typeof compareSchema>;
export type CheckInputs = z.infer<typeof checkSchema>;

/** Also takes the inputs out of the environment, which the benchmark inherits. An empty input was not given. */
export function takeInputs(): CompareInputs | CheckInputs {
  const given: Record<string, string> = {};
  for (const [variable, value] of Object.entries(process.env).filter(([name]) => name.startsWith(PREFIX))) {
    if (value?.trim()) given[variable.slice(PREFIX.length).toLowerCase().replaceAll('_', '-')] = value.trim();
    delete process.env[variable];
  }
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const faults = result.error.issues.map((issue) => {
    if (issue.code === 'unrecognized_keys') return `${issue.keys.join(', ')}: not an input of ${given.command}`;
    const name = String(issue.path[0]);
    return `${name}: ${issue.message}; found ${given[name] ? `"${oneLine(given[name])}"` : 'nothing'}`;
  });
  throw new UsageError(["The action's inputs are invalid. Correct these:", ...faults].join('\n  '));
}
