import { isRecord } from '../../system/json.js';

/** What a line of a transcript means for feedback, whichever program wrote it. */
export type TranscriptStep =
  | { kind: 'session'; id: string; subagent: boolean }
  /** `key` is the program's own id for the use. */
  | { kind: 'use'; skill: string; key: string }
  | { kind: 'use_failed'; key: string }
  | { kind: 'agent'; text: string }
  | { kind: 'user'; text: string }
  /** The conversation was cleared. */
  | { kind: 'reset' };

export type TranscriptLine = Record<string, unknown>;

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function asRecord(value: unknown): TranscriptLine {
  return isRecord(value) ? value : {};
}

/** A message's content, which is a text or a list of blocks. */
export function contentBlocks(content: unknown): TranscriptLine[] {
  return Array.isArray(content) ? content.filter(isRecord) : [{ type: 'text', text: textOf(content) }];
}

/** What the person typed, without the blocks that the programs add to a message, such as `<system-reminder>`. */
export function userMessageSteps(texts: readonly string[]): TranscriptStep[] {
  const added = /<([a-z]+[-_ ][a-z_-]+)>[\s\S]*?(?:<\/\1>|$)/g;
  const text = texts
    .map((block) => block.slice(0, 50_000).replace(added, '').trim())
    .filter((block) => !/^(\[Request interrupted|# AGENTS\.md instructions|<\/?image\b|$)/.test(block))
    .join('\n');
  return text === '' ? [] : [{ kind: 'user', text }];
}
