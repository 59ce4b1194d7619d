import type { Consent } from '../../repo/config/consent.js';
import { askYesNo, canAsk } from '../terminal/ask.js';
import { note, wrap } from '../terminal/output.js';

/** Always shows the terms. Consent comes from `--yes` or from a person at the terminal. Otherwise it is refused. */
export function consentFrom(yes: boolean | undefined): Consent {
  return (terms) => {
    note(wrap(`${terms}\n`, process.stderr));
    return yes === true || (canAsk() && askYesNo('Go ahead?'));
  };
}
