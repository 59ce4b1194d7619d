import { maskSecrets } from '../system/environment.js';
import { printable } from '../system/text.js';
import { clearLive } from './live.js';

/** A result, on stdout. Control characters are dropped, since the text may quote an agent. */
export function print(text: string): void {
  clearLive();
  process.stdout.write(`${printable(text)}\n`);
}

export function printJson(value: unknown): void {
  clearLive();
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

export function printJsonLine(value: unknown): void {
  clearLive();
  process.stdout.write(`${maskSecrets(JSON.stringify(value))}\n`);
}

/** Progress, a warning or an error, on stderr. */
export function note(text: string): void {
  clearLive();
  process.stderr.write(`${maskSecrets(printable(text))}\n`);
}

/** A reader that goes away (`| head`, a closed terminal) must not end work that is being paid for. */
export function surviveClosedPipes(): void {
  process.stderr.on('error', () => {});
  let reported = false;
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (reported || error.code === 'EPIPE' || error.code === 'EIO') return;
    reported = true;
    note(`pawl: cannot write to standard output: ${error.message}`);
    process.exitCode = 1;
  });
}
