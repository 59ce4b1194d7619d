// The account of a call's tool calls. All back ends' accounts are masked and bounded here.
import * as z from 'zod';
import { maskSecrets } from '../system/environment.js';
import { isRecord } from '../system/json.js';
import { clip, printable } from '../system/text.js';
import type { ToolStep } from './agent.js';

const MAX_STEPS = 300;
const KEPT_FIRST = 150;
const MAX_CHARACTERS = { tool: 100, input: 2000, output: 600 };
const PATH_FIELDS = ['path', 'file_path', 'filePath', 'dir_path'];

/** The tool of a step that stands where others are missing. */
export const GAP = '…';

export function gapStep(what: string): ToolStep {
  return { tool: GAP, input: `${what} tool calls are left out.` };
}

/** Keeps the first and the last steps, the start of each input, and the end of each output. A second pass changes nothing. */
export function boundSteps(steps: readonly ToolStep[]): ToolStep[] {
  const leftOut = steps.length - MAX_STEPS + 1;
  const kept = steps.length > MAX_STEPS ? steps.toSpliced(KEPT_FIRST, leftOut, gapStep(String(leftOut))) : steps;
  // A key can no longer be found once it has been cut.
  const clean = (text: string): string => maskSecrets(printable(text)).trimEnd();
  return kept.map(({ tool, input, output, failed }) => ({
    tool: clip(clean(tool), MAX_CHARACTERS.tool),
    input: clip(clean(input), MAX_CHARACTERS.input),
    ...(output && { output: endOf(clean(output), MAX_CHARACTERS.output) }),
    ...(failed && { failed }),
  }));
}

function endOf(text: string, limit: number): string {
  return text.length <= limit ? text : `…${text.slice(1 - limit).replace(/^[\udc00-\udfff]/, '')}`;
}

const stepSchema = z.object({
  tool: z.string(),
  input: z.string(),
  output: z.preprocess((value) => value ?? undefined, z.string().optional()),
  failed: z.preprocess((value) => value ?? undefined, z.boolean().optional()),
});

/** A list that is malformed is no account. */
export const optionalSteps = z.array(stepSchema).transform(boundSteps).optional().catch(undefined);

/** A tool's arguments for a reader: the command line, or the path, or else compact JSON. A search needs its pattern too. */
export function describeInput(input: unknown): string {
  const names = isRecord(input) && !('pattern' in input) ? ['command', ...PATH_FIELDS] : [];
  const values = isRecord(input) ? names.map((name) => input[name]) : [input];
  return values.find((value) => typeof value === 'string') ?? JSON.stringify(input ?? {});
}
