import type { ModelMessage } from 'ai';
import { clip } from '../../system/text.js';

/** Code has about this many characters to a token. */
const CHARACTERS_PER_TOKEN = 3;
/** Assumed for a model that is not on the price list. */
const USUAL_WINDOW = 128_000;
/** Longer requests cost more for each token. */
const LARGEST_WINDOW = 200_000;
/** The rest of the window is for the reply, and for text that takes more tokens than code. */
const USABLE_SHARE = 0.6;
/** With less room than this beside the prompt, a model sees nothing of use. */
const LEAST_ROOM = 1000;
const KEPT_OF_OLD_TEXT = 200;

/** How many characters a conversation may have. It falls when a server refuses one, and an agent's later calls keep that. */
export interface ContextLimit {
  characters: number;
}

export function contextLimit(window = USUAL_WINDOW): ContextLimit {
  return { characters: Math.min(window, LARGEST_WINDOW) * USABLE_SHARE * CHARACTERS_PER_TOKEN };
}

/** A prompt and the steps that followed, kept small enough for the model's context. */
export class Conversation {
  /** Each is one message of the model's, with the results of its tool calls and what pawl said next. */
  private steps: ModelMessage[][] = [];

  constructor(
    private readonly prompt: string,
    private readonly limit: ContextLimit,
  ) {}

  add(step: ModelMessage[]): void {
    this.steps.push(step);
  }

  /** Adds a message of pawl's. Some chat templates refuse one that does not follow a message of the model's. */
  say(text: string): void {
    const latest = this.steps.pop() ?? [];
    const turn: ModelMessage[] =
      latest.at(-1)?.role === 'assistant' ? [] : [{ role: 'assistant', content: 'I will wait.' }];
    this.steps.push([...latest, ...turn, { role: 'user', content: text }]);
  }

  /** What to send. `cacheMark` goes on the prompt and on the latest message. */
  messages(cacheMark: ModelMessage['providerOptions']): ModelMessage[] {
    this.fit();
    const all: ModelMessage[] = [{ role: 'user', content: this.prompt }, ...this.steps.flat()];
    const isMarked = (at: number): boolean => at === 0 || at === all.length - 1;
    return all.map((message, at) => (cacheMark && isMarked(at) ? { ...message, providerOptions: cacheMark } : message));
  }

  /** Halves the room for steps, after the server has refused them. Returns false if there is nothing more to drop. */
  shrink(): boolean {
    const used = sizeOf(this.steps);
    if (used <= LEAST_ROOM || this.room() <= LEAST_ROOM) return false;
    this.limit.characters = this.prompt.length + Math.min(used, this.room()) / 2;
    return true;
  }

  private room(): number {
    return Math.max(LEAST_ROOM, this.limit.characters - this.prompt.length);
  }

  /** Changing an old step costs the provider's cache, so this frees half of the room at once. */
  private fit(): void {
    const room = this.room();
    if (sizeOf(this.steps) <= room) return;
    const latest = this.steps.pop() ?? [];
    const isFull = (): boolean => sizeOf([...this.steps, latest]) > room / 2;
    for (const [at, step] of this.steps.entries()) if (isFull()) this.steps[at] = shortened(step, KEPT_OF_OLD_TEXT);
    while (this.steps.length > 0 && sizeOf([...this.steps, latest]) > room * 0.75) this.steps.shift();
    let kept = room;
    while (kept > KEPT_OF_OLD_TEXT && sizeOf([shortened(latest, kept)]) > room) kept = Math.floor(kept * 0.8);
    this.steps.push(shortened(latest, kept));
  }
}

function sizeOf(steps: readonly ModelMessage[][]): number {
  return JSON.stringify(steps).length;
}

/** The step with each long text cut. Its reasoning is left alone, since a provider may have signed that. */
function shortened(step: readonly ModelMessage[], most: number): ModelMessage[] {
  const note = '\n[The rest was dropped to save room. Ask again for what you still need.]';
  const cut = (text: string): string => (text.length > most + note.length ? clip(text, most) + note : text);
  const cutAll = <T>(value: T): T =>
    JSON.parse(JSON.stringify(value, (_, item: unknown) => (typeof item === 'string' ? cut(item) : item)));
  return step.map((message): ModelMessage => {
    if (message.role === 'tool') return cutAll(message);
    if (message.role !== 'assistant' || typeof message.content === 'string') return message;
    const content = message.content.map((part) => {
      if (part.type === 'tool-call') return { ...part, input: cutAll(part.input) };
      return part.type === 'text' ? { ...part, text: cut(part.text) } : part;
    });
    return { ...message, content };
  });
}
