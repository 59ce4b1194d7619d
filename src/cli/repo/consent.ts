import type { Consent } from '../../repo/config/consent.js';
import { canAsk, confirm } from '../ask.js';
import { note } from '../output.js';
import { wrap } from '../wrap.js';

/** Always shows the terms. Then `--yes` agrees, or a person does; with neither, the answer is no. */
export function consentFrom(yes: boolean | undefined): Consent {
  return (terms) => {
    note(wrap(`${terms}\n`, process.stderr));
    return yes === true || (canAsk() && confirm('Go ahead?'));
  };
}
