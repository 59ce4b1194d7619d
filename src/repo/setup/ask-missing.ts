// On a terminal: asks for what the flags left out.
import type { Topic } from '../state/topic.js';
import { chosenSettings, directionIsOpen, missingFlags } from './draft.js';
import { type Dialogue, interview } from './interview.js';
import type { InitOptions } from './options.js';
import { modelFor, openSetupAgent } from './setup-agent.js';

export async function askMissing(
  topic: Topic,
  given: InitOptions,
  dialogue: Dialogue,
  lock: () => Promise<void>,
): Promise<InitOptions> {
  const missing = missingFlags(topic, given);
  const hasModel = modelFor(topic, given) !== undefined;
  const setupAgent =
    hasModel && missing.includes('goal') ? await openSetupAgent(topic, given, ['interviewer'], lock) : undefined;
  const options = setupAgent ? await interview(setupAgent, dialogue, given) : { ...given };
  const lacks = (flag: (typeof missing)[number]): boolean => missingFlags(topic, options).includes(flag);

  const lacksGoal = lacks('goal');
  if (lacksGoal) options.goal = await dialogue.text('What should improve?');
  if (lacks('benchmark')) {
    const question = `Which command prints the score?${hasModel ? ' Leave it empty to have the agent write a benchmark.' : ''}`;
    options.benchmark = (await dialogue.text(question, { optional: hasModel })) || undefined;
    options.buildBenchmark = options.benchmark === undefined;
  }
  if (directionIsOpen(topic, options)) {
    options.direction = await dialogue.choose('Which way is better?', {
      lower: 'Lower, as for time or size',
      higher: 'Higher, as for accuracy or throughput',
    });
  }
  const answered = lacksGoal ? await askTheRest(options, dialogue) : options;
  if (!hasModel || !(missing.includes('goal') || missing.includes('benchmark'))) return answered;
  const chosen = chosenSettings(topic, options);
  if (!chosen.workflow) {
    answered.workflow = await dialogue.choose('How should a round work?', {
      full: 'Full: ideas are researched, planned and reviewed first. 13 calls for three attempts',
      lean: 'Lean: each agent picks an idea and iterates on it. 3 calls for three attempts, and no critic',
    });
  }
  if (options.buildSameOutput || chosen.same_output_command) return answered;
  const wanted = await dialogue.choose(
    'Tests miss many wrong changes. Should the agent write a command that compares outputs?',
    {
      yes: 'Yes, at one paid call or a few. A change that alters a result then loses',
      no: 'No',
    },
  );
  return { ...answered, buildSameOutput: wanted === 'yes' };
}

async function askTheRest(options: InitOptions, dialogue: Dialogue): Promise<InitOptions> {
  const optional = async (
    question: string,
    fault?: (answer: string) => string | undefined,
  ): Promise<string | undefined> => (await dialogue.text(question, { optional: true, fault })) || undefined;
  const metric = options.metric ?? (await optional("If it prints JSON, what is the score's key? Empty for none."));
  const number = (answer: string): string | undefined =>
    Number.isFinite(Number(answer)) ? undefined : 'Give a number such as 12.5, or nothing.';
  const target = options.targetValue ?? (await optional('At which score should it stop? Empty for no target.', number));
  const scopeQuestion =
    'Which files may change? Paths or globs, with commas between. Empty for all but the benchmark and tests.';
  const scope = options.scope ?? (await optional(scopeQuestion))?.split(/,(?![^{]*\})/);
  const guard =
    options.guard ?? (await optional('Which command checks that the code is still right, such as your tests?'));
  return {
    ...options,
    metric,
    targetValue: target === undefined ? undefined : Number(target),
    scope: scope?.map((path) => path.trim()).filter(Boolean),
    guard,
  };
}
