import { hideLive } from './live.js';

/** Whether a person is at the terminal. If not, no command may wait for an answer. */
export function canAsk(): boolean {
  return Boolean(process.stdin.isTTY && process.stderr.isTTY);
}

/** A yes-or-no question on the terminal. Cancelling is a no. */
export async function askYesNo(message: string, initialValue = false): Promise<boolean> {
  hideLive();
  const prompts = await import('@clack/prompts');
  return (await prompts.confirm({ message, initialValue, output: process.stderr })) === true;
}
