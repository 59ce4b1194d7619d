import { PawlError } from '../../system/errors.js';
import { hideLive } from './live.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs `work` with a signal that aborts on Ctrl-C, `kill` or a closed terminal, so that `work` can clean up. */
export async function interruptible<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = (name: NodeJS.Signals): void => controller.abort(new PawlError(`Stopped by ${name}.`));
  for (const name of SIGNALS) process.on(name, abort);
  try {
    return await work(controller.signal);
  } finally {
    hideLive();
    for (const name of SIGNALS) process.off(name, abort);
  }
}
