import type { Consent } from '../../repo/config/consent.js';
import { canAsk, confirm } from '../ask.js';
import { note } from '../output.js';

/** Always shows the terms. Then `--yes` agrees, or a person does; with neither, the answer is no. */
export function consentFrom(yes: boolean | undefined): Consent {
  return (terms) => {
    note(`${terms}\n`);
    return yes === true || (canAsk() && confirm('Go ahead?'));
  };
}
