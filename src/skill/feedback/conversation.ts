import { oneLine, sha256 } from '../../system/text.js';
import { classify, isContinueRequest, MOVED_ON, proseOf, type Reaction } from './classify.js';
import { maskSnippet } from './mask.js';
import type { TranscriptStep } from './steps.js';

/** A line of feedback.jsonl. */
export interface FeedbackEvent extends Reaction {
  format_version: 1;
  event_id: string;
  timestamp: string;
  session_id: string;
  skill_id: string;
  user_message_snippet: string;
}

/** How many of the agent's questions the user may answer before pawl stops waiting for a reaction to a use. */
const MOST_ANSWERS = 3;
/** An id of this length is unique across sessions, and stays the same when a session is resumed or forked. */
const UNIQUE_KEY_LENGTH = 20;

/** Follows one transcript, and pairs each use of a skill with the user's next message, even many tool calls later. */
export class Conversation {
  /** Skills that await a reaction, each with the id of its use. */
  private readonly waiting = new Map<string, string>();
  private subagent = false;
  private asked = false;
  private answers = 0;
  /** Codex writes each message twice. */
  private justSaid: string | undefined;

  constructor(private session: string) {}

  take(step: TranscriptStep, timestamp: string): FeedbackEvent[] {
    if (step.kind === 'user') return this.takeUserMessage(step.text, timestamp);
    if (step.kind === 'session') {
      this.session = step.id || this.session;
      this.subagent ||= step.subagent;
    } else if (step.kind === 'use') {
      const skill = oneLine(step.skill.replace(/^\/|^.*:/, ''), 100);
      if (skill && !this.waiting.has(skill)) this.waiting.set(skill, step.key);
      [this.answers, this.asked] = [0, false];
    } else if (step.kind === 'use_failed') {
      for (const [skill, key] of this.waiting) if (key !== '' && key === step.key) this.waiting.delete(skill);
    } else if (step.kind === 'agent') {
      this.asked = /[?？][\s*_)]*$/.test(step.text.slice(-20));
      this.justSaid = undefined;
    } else this.waiting.clear();
    return [];
  }

  private takeUserMessage(text: string, timestamp: string): FeedbackEvent[] {
    const repeated = text === this.justSaid;
    this.justSaid = text;
    if (repeated || this.subagent || this.waiting.size === 0 || isContinueRequest(text)) return [];
    const said = classify(text, this.asked);
    if (!said && this.asked && ++this.answers <= MOST_ANSWERS) return [];
    const reaction = said ?? MOVED_ON;
    const events = [...this.waiting].map(([skill, key]): FeedbackEvent => {
      const scope = key.length >= UNIQUE_KEY_LENGTH ? '' : this.session;
      return {
        format_version: 1,
        event_id: sha256(JSON.stringify([scope, key, skill, timestamp, text])).slice(0, 16),
        timestamp,
        session_id: this.session,
        skill_id: skill,
        ...reaction,
        // If several skills were used in one turn, it is unknown which one the user meant.
        confidence: Number((reaction.confidence / Math.sqrt(this.waiting.size)).toFixed(2)),
        // A message about something else is no feedback, and is not copied.
        user_message_snippet: said ? oneLine(maskSnippet(proseOf(text).slice(0, 2000))) : '',
      };
    });
    this.waiting.clear();
    return events;
  }
}
