import { initialise, type SetUp } from '../repo/setup/init.js';
import type { InitOptions } from '../repo/setup/options.js';
import { openRunner } from './runner.js';

/** As `pawl init`. Throws a `PawlError` if it is refused. */
export function initRepo(options: InitOptions): Promise<SetUp> {
  return initialise(options, openRunner);
}
