import type { Consent } from '../../repo/config/consent.js';
import { askYesNo, canAsk } from '../terminal/ask.js';
import { note, wrap } from '../terminal/output.js';

/** Always shows the terms. Then `--yes` agrees, or a person does; with neither, the answer is no. */
export function consentFrom(yes: boolean | undefined): Consent {
  return (terms) => {
    note(wrap(`${terms}\n`, process.stderr));
    return yes === true || (canAsk() && askYesNo('Go ahead?'));
  };
}
