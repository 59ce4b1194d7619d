import { type Exchange, type InterviewReply, interviewerPrompt, interviewReply } from '../prompts/interviewer.js';
import { givenSettings, type InitOptions } from './options.js';
import { type SetupAgent, SetupAgentFailed } from './setup-agent.js';

const CLEAR = 80;
const OFFER_AFTER = 8;
const MOST_QUESTIONS = 12;

/** A person at a terminal. Cancelling throws. */
export interface Dialogue {
  /** Only an optional question may get an empty answer. */
  text(
    question: string,
    options?: { optional?: boolean; fault?: (answer: string) => string | undefined },
  ): Promise<string>;
  choose<T extends string>(question: string, choices: Record<T, string>): Promise<T>;
  show(text: string): void;
}

/** Asks about the least clear of objective, metric, target and scope, until all are clear. Flags override answers. */
export async function interview(
  setupAgent: SetupAgent,
  dialogue: Dialogue,
  options: InitOptions,
): Promise<InitOptions> {
  const { goal, benchmark, metric, direction, targetValue, guard, scope } = options;
  const flags = { goal, benchmark, metric, direction, targetValue, guard, scope };
  const given = JSON.parse(JSON.stringify(flags)) as Record<string, unknown>;
  const exchanges: Exchange[] = [];
  let reply: InterviewReply | undefined;
  for (;;) {
    reply = await nextTurn(setupAgent, given, reply?.notes, exchanges, dialogue);
    if (!reply) return options;
    const scores = Object.entries(reply.clarity);
    dialogue.show(`Clarity: ${scores.map(([name, score]) => `${name} ${Math.round(score)}`).join(', ')} (of 100)`);
    const allClear = scores.every(([, score]) => score >= CLEAR);
    if (allClear || exchanges.length >= MOST_QUESTIONS || reply.question.trim() === '') break;
    const choices = { more: 'Go on', end: 'End here, with what is known' };
    const offerToEnd = exchanges.length === OFFER_AFTER;
    if (offerToEnd && (await dialogue.choose(`That was ${OFFER_AFTER} questions.`, choices)) === 'end') break;
    exchanges.push({ question: reply.question, answer: await dialogue.text(reply.question) });
  }
  const { draft } = reply;
  dialogue.show(
    `Goal: ${goal ?? draft.goal}\nWhich way is better: ${direction ?? draft.direction ?? 'not known'}\nTarget: ${targetValue ?? draft.target_value ?? 'none'}`,
  );
  const chosen = givenSettings(options);
  const unlessChosen = <T>(key: string, value: T | null): T | undefined =>
    key in chosen || value === null || value === '' ? undefined : value;
  return {
    ...options,
    goal: goal ?? (draft.goal.trim() || undefined),
    benchmark: benchmark ?? unlessChosen('benchmark_command', draft.benchmark_command),
    metric: metric ?? unlessChosen('primary_metric', draft.primary_metric),
    direction: direction ?? unlessChosen('benchmark_direction', draft.direction),
    targetValue: targetValue ?? unlessChosen('target_value', draft.target_value),
    guard: guard ?? unlessChosen('guard_command', draft.guard_command),
    scope: scope ?? (draft.editable_files.length > 0 ? draft.editable_files : undefined),
    goalNotes: exchanges
      .map(({ question, answer }) => `- ${question.replace(/\s+/g, ' ')}\n  Answer: ${answer}`)
      .join('\n'),
  };
}

async function nextTurn(
  setupAgent: SetupAgent,
  given: Record<string, unknown>,
  notes: string | undefined,
  exchanges: Exchange[],
  dialogue: Dialogue,
): Promise<InterviewReply | undefined> {
  dialogue.show(exchanges.length === 0 ? 'Reading the repository…' : 'Thinking…');
  try {
    return await setupAgent.ask({ role: 'interviewer' }, interviewerPrompt(given, notes, exchanges), interviewReply, {
      given,
      exchanges,
    });
  } catch (error) {
    if (!(error instanceof SetupAgentFailed)) throw error;
    dialogue.show(`${error.message.split('\n')[0]}\nPawl will ask plainly instead.`);
    return undefined;
  }
}
