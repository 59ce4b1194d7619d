import {
  asRecord,
  contentBlocks,
  type TranscriptLine,
  type TranscriptStep,
  textOf,
  userMessageSteps,
} from './steps.js';

/** Lines that say nothing about a skill's use. */
const IGNORED_TYPES =
  /^(attachment|system|summary|progress|mode|permission-mode|queue-operation|last-prompt|cost-state|tools-used|call-started|atis-latch|file-history-snapshot|api-request.*|(custom|ai)-title)$/;

/** Claude Code's own commands, which a transcript records in the same way as a skill's. */
const BUILT_IN = new Set(
  `add-dir agents bug compact config context copy cost doctor effort exit export fast help hooks ide login logout mcp memory
  model permissions plan plugin quit rename resume rewind skills stats status tasks theme usage vim`.split(/\s+/),
);

/** The steps in a line of a Claude Code transcript; undefined if it is not one. */
export function claudeSteps(line: TranscriptLine): TranscriptStep[] | undefined {
  if (line.type !== 'user' && line.type !== 'assistant') return IGNORED_TYPES.test(textOf(line.type)) ? [] : undefined;
  if (line.isSidechain || line.isMeta || line.isCompactSummary) return [];
  const blocks = contentBlocks(asRecord(line.message).content);
  const session: TranscriptStep[] = line.sessionId
    ? [{ kind: 'session', id: textOf(line.sessionId), subagent: false }]
    : [];
  return [...session, ...(line.type === 'user' ? userSteps(blocks, textOf(line.uuid)) : blocks.flatMap(agentSteps))];
}

function agentSteps(block: TranscriptLine): TranscriptStep[] {
  const skill = block.type === 'tool_use' && block.name === 'Skill' ? textOf(asRecord(block.input).skill) : '';
  return skill ? [{ kind: 'use', skill, key: textOf(block.id) }] : [{ kind: 'agent', text: textOf(block.text) }];
}

function userSteps(blocks: TranscriptLine[], key: string): TranscriptStep[] {
  const results = blocks.filter((block) => block.type === 'tool_result');
  if (results.length > 0) {
    return results.flatMap((block) => (block.is_error ? { kind: 'use_failed', key: textOf(block.tool_use_id) } : []));
  }
  const texts = blocks.map((block) => textOf(block.text));
  const command = texts.find((text) => text.trimStart().startsWith('<command-')) ?? '';
  const skill = /<command-name>\/?([^<\s]+)<\/command-name>/.exec(command)?.[1];
  if (skill === undefined) return userMessageSteps(texts);
  if (skill === 'clear') return [{ kind: 'reset' }];
  if (BUILT_IN.has(skill)) return [];
  // The command that calls a skill is also the user's reply to the previous turn.
  const typed = /<command-args>([^<]*)/.exec(command)?.[1]?.trim() || `/${skill}`;
  return [
    { kind: 'user', text: typed },
    { kind: 'use', skill, key },
  ];
}
