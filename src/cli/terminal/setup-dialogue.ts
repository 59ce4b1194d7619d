import * as prompts from '@clack/prompts';
import { HARNESS_RULES, withoutRules } from '../../repo/config/harness.js';
import type { Dialogue } from '../../repo/setup/interview.js';
import { PawlError } from '../../system/errors.js';
import { readText, writeAtomic } from '../../system/files.js';
import { printable } from '../../system/text.js';
import { hideLive } from './live.js';

const output = process.stderr;

async function answerTo(ask: () => Promise<string | symbol | undefined>): Promise<string> {
  hideLive();
  const answer = await ask();
  if (typeof answer === 'symbol') throw new PawlError('Cancelled.');
  return answer ?? '';
}

export const dialogue: Dialogue = {
  async text(question, { optional = false, fault } = {}) {
    const validate = (value = ''): string | undefined =>
      value.trim() === '' ? (optional ? undefined : 'An answer is needed.') : fault?.(value);
    return (await answerTo(() => prompts.text({ message: printable(question), validate, output }))).trim();
  },
  async choose<T extends string>(message: string, choices: Record<T, string>) {
    const options = Object.entries<string>(choices).map(([value, label]) => ({ value, label }));
    return (await answerTo(() => prompts.select<string>({ message, options, output }))) as T;
  },
  show(text) {
    hideLive();
    prompts.log.message(printable(text), { output });
  },
};

/** Has the user confirm the default rules, switch some off, or add one. Cancelling keeps the defaults. */
export async function confirmHarness(path: string): Promise<void> {
  const text = readText(path) ?? '';
  const all = Object.keys(HARNESS_RULES);
  const options = Object.entries(HARNESS_RULES).map(([value, label]) => ({ value, label: `${value} ${label}` }));
  hideLive();
  const kept = await prompts.multiselect({
    message: 'Which rules should plans follow?',
    options,
    initialValues: all,
    required: false,
    output,
  });
  if (typeof kept === 'symbol') return;
  const custom = await prompts.text({ message: 'A rule of your own, for the critic? Empty for none.', output });
  const own = typeof custom === 'string' && custom.trim() ? `\n\n${custom.trim()}` : '';
  const dropped = all.filter((rule) => !kept.includes(rule));
  const edited = withoutRules(text, dropped).replace('## Custom Rules', (heading) => heading + own);
  writeAtomic(path, edited);
}
