import { isRecord } from '../../system/json.js';
import {
  asRecord,
  contentBlocks,
  type TranscriptLine,
  type TranscriptStep,
  textOf,
  userMessageSteps,
} from './steps.js';

const IGNORED_TYPES = /^(turn_context|world_state|token_usage_record|compacted)$/;

/** The steps in a line of a Codex transcript; undefined if it is not one. */
export function codexSteps(line: TranscriptLine): TranscriptStep[] | undefined {
  const payload = asRecord(line.payload);
  if (line.type === 'session_meta') {
    const subagent = isRecord(payload.source) && 'subagent' in payload.source;
    return [{ kind: 'session', id: textOf(payload.id), subagent }];
  }
  if (line.type === 'response_item') return payload.type === 'message' ? messageSteps(payload) : [];
  if (line.type === 'event_msg') return eventSteps(payload);
  return IGNORED_TYPES.test(textOf(line.type)) ? [] : undefined;
}

function textsOf({ content }: TranscriptLine): string[] {
  return contentBlocks(content).map((block) => textOf(block.text));
}

function messageSteps(message: TranscriptLine): TranscriptStep[] {
  const texts = textsOf(message);
  if (message.role === 'assistant') return [{ kind: 'agent', text: texts.join('\n') }];
  if (message.role !== 'user') return [];
  const skills = texts.flatMap((text) => /^<skill>\s*<name>([^<]+)<\/name>/.exec(text)?.[1] ?? []);
  return skills.length > 0
    ? skills.map((skill) => ({ kind: 'use', skill, key: textOf(message.id) }))
    : userMessageSteps(texts);
}

function eventSteps(event: TranscriptLine): TranscriptStep[] {
  const item = asRecord(event.item);
  if (event.type === 'user_message') return userMessageSteps([textOf(event.message)]);
  if (event.type === 'item_completed' && item.type === 'UserMessage') return userMessageSteps(textsOf(item));
  if (event.type === 'item_completed' && item.type === 'CommandExecution') return skillsRead(item, textOf(item.id));
  return event.type === 'exec_command_end' ? skillsRead(event, textOf(event.call_id)) : [];
}

function skillsRead(command: TranscriptLine, key: string): TranscriptStep[] {
  if (command.status === 'failed' || command.status === 'declined') return [];
  return contentBlocks(command.parsed_cmd).flatMap((part): TranscriptStep[] => {
    const folders = `${textOf(command.cwd)}/${textOf(part.path)}`.split(/[\\/]/).filter((name) => name && name !== '.');
    const skill = part.type === 'read' && folders.at(-1) === 'SKILL.md' ? folders.at(-2) : undefined;
    return skill ? [{ kind: 'use', skill, key }] : [];
  });
}
