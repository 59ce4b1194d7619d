// The program behind `.pawl/try` in an agent's worktree. Its first argument is the folder with its settings.
import { tryEdit } from '../repo/pawl-folder/try-edit.js';
import { asPawlError } from '../system/errors.js';
import { interruptible } from './terminal/interrupt.js';
import { note, print, surviveClosedPipes } from './terminal/output.js';

const USAGE = `Usage: .pawl/try [--no-benchmark]

Checks the seals, runs the guard, the output command and the probes on a clean copy of your edit, and scores it.
Exits with 0 if all passed, whatever the score; 1 if the edit failed; 2 if a check could not run.`;
const EXIT_CODES = { passed: 0, failed: 1, unknown: 2 };

surviveClosedPipes();
const [folder = '', ...flags] = process.argv.slice(2);
if (flags.some((flag) => flag !== '--no-benchmark')) {
  print(USAGE);
  process.exitCode = flags.includes('--help') ? 0 : 2;
} else {
  try {
    const result = await interruptible((signal) => tryEdit(folder, { benchmark: flags.length === 0, print, signal }));
    print('This decides nothing: the harness measures your edit again after you finish.');
    process.exitCode = EXIT_CODES[result];
  } catch (error) {
    const known = asPawlError(error);
    if (!known) throw error;
    note(`.pawl/try could not run: ${known.message}`);
    process.exitCode = EXIT_CODES.unknown;
  }
}
