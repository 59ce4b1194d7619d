import type { StepResult, ToolSet } from 'ai';
import { messageOf } from '../../system/errors.js';
import type { ToolStep } from '../agent.js';
import { describeInput } from '../steps.js';

/** The tool calls of an API agent's call, as they happen. */
export class ToolAccount {
  private readonly finished: ToolStep[] = [];
  /** Those of the latest message. They are all that is known of it if time runs out. */
  private running: ToolStep[] = [];

  start({ toolName, input }: { toolName: string; input: unknown }): void {
    this.running.push({ tool: toolName, input: describeInput(input) });
  }

  /** Takes one message of the model's, after its tool calls have run. It also has the calls that could not start. */
  finish({ toolCalls, content }: StepResult<ToolSet>): void {
    const results = content.filter((part) => part.type === 'tool-result' || part.type === 'tool-error');
    this.running = [];
    for (const { toolCallId, toolName: tool, input } of toolCalls) {
      const result = results.find((part) => part.toolCallId === toolCallId);
      const output = result && (result.type === 'tool-error' ? messageOf(result.error) : String(result.output));
      const exitedBadly = tool === 'shell' && output?.endsWith('[exit code 0]') === false;
      const failed = result?.type === 'tool-error' || exitedBadly;
      this.finished.push({ tool, input: describeInput(input), output, failed });
    }
  }

  get steps(): ToolStep[] {
    return [...this.finished, ...this.running];
  }
}
