import type { Check } from '../measure/doctor.js';
import { labelled } from './table.js';

export function describeChecks(checks: readonly Check[]): string {
  return labelled(checks.map(({ name, status, message }) => [`${status.padEnd(8)}${name}`, message]));
}
