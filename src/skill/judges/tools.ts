import type { ToolStep } from '../../agents/agent.js';
import { oneLine, pluralize } from '../../system/text.js';
import type { CheckOf } from '../suite/judge-schema.js';
import type { Judgement } from './outcome.js';
import { countMatches, tooSlow } from './text.js';

type Call = CheckOf<'tool_order'>['before'];

/** Each row has the names that the back ends give to one kind of tool. A patch both writes and edits. */
const SAME_TOOLS = [
  'bash shell command_execution exec_command local_shell run_shell_command',
  'read read_file read_many_files',
  'write write_file apply_patch patch file_change',
  'edit multiedit replace apply_patch patch file_change',
  'grep search grep_search search_file_content',
  'glob list ls list_directory',
  'webfetch web_fetch',
  'websearch web_search google_web_search',
  'task agent',
].map((row) => row.split(' '));

function isSameTool(wanted: string, used: string): boolean {
  const [a, b] = [wanted.toLowerCase(), used.toLowerCase()];
  return a === b || SAME_TOOLS.some((row) => row.includes(a) && row.includes(b));
}

/** A step has its command or path alone, while a case's pattern may be written for the call's JSON. */
function spellingsOf({ tool, input }: ToolStep): string[] {
  return [input, JSON.stringify({ [isSameTool('bash', tool) ? 'command' : 'file_path']: input })];
}

/** The positions of the steps that are such a call. */
function find(steps: readonly ToolStep[], { tool, input_match: pattern }: Call): number[] | { error: string } {
  const positions: number[] = [];
  for (const [position, step] of steps.entries()) {
    if (!isSameTool(tool, step.tool)) continue;
    const matches = spellingsOf(step).map((input) => (pattern === undefined ? 1 : countMatches(input, pattern)));
    if (matches.includes(undefined)) return tooSlow(pattern ?? '');
    if (matches.some(Boolean)) positions.push(position);
  }
  return positions;
}

function describe({ tool, input_match: pattern }: Call): string {
  return oneLine(pattern === undefined ? tool : `${tool} with /${pattern}/`);
}

export function judgeToolUsed(steps: readonly ToolStep[], check: CheckOf<'tool_used'>): Judgement {
  const found = find(steps, check);
  if ('error' in found) return found;
  const { max = Number.POSITIVE_INFINITY, min = Math.min(1, max) } = check;
  const called = `The agent called ${describe(check)} ${pluralize(found.length, 'time')}`;
  if (found.length > max) return { score: 0, reason: `${called}, and the most is ${max}.` };
  if (found.length >= min) return { score: 1, reason: `${called}.` };
  const used = oneLine([...new Set(steps.map(({ tool }) => tool))].join(', ')) || 'none';
  return { score: 0, reason: `${called}, and the least is ${min}. The tools that it used: ${used}.` };
}

export function judgeToolOrder(steps: readonly ToolStep[], { before, after }: CheckOf<'tool_order'>): Judgement {
  const [first, second] = [find(steps, before), find(steps, after)];
  if ('error' in first) return first;
  if ('error' in second) return second;
  const holds = first[0] !== undefined && second[0] !== undefined && first[0] < second[0];
  const reason = `The agent ${holds ? 'called' : 'did not call'} ${describe(before)} and then ${describe(after)}.`;
  return { score: Number(holds), reason };
}
