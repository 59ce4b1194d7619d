// Says what is known of whether the kept changes are right, in the same words for the terminal, the page and the pull request.
import { describeMemory } from '../../measure/verdict/memory.js';
import type { FinalCorrectness } from '../../repo/finish/final-correctness.js';
import type { Correctness } from '../../repo/state/correctness.js';
import { oneLine, pluralize } from '../../system/text.js';
import { labelled, type Row } from '../format.js';

export type KnownCorrectness = Correctness & Partial<Pick<FinalCorrectness, 'final'>>;

const NOTHING_CHECKED = 'Nothing checked that the behaviour is unchanged: no tests, output command, probe or audit.';
const OWN_COMMITS =
  "The final tree prints something else than the branch's start, perhaps because of your own commits.";

/** One or two words, and a sentence if there is bad news. */
export function correctnessHeadline(known: KnownCorrectness): { word: string; bad: string | undefined } {
  const { changes, unrecorded, tested, outputs_compared, probed, audited, doubts, final } = known;
  if (final?.failures.length)
    return { word: 'Output differs', bad: 'The output command or a probe FAILS on the final tree.' };
  if (final?.difference) return { word: 'Output differs', bad: `${OWN_COMMITS} ${oneLine(final.difference, 300)}` };
  const compared = final?.reference ? final.seeds + final.probes : 0;
  if (tested + outputs_compared + probed + audited + compared === 0 && !final?.guard) {
    return changes > 0 && unrecorded === changes
      ? { word: 'Not recorded', bad: 'The changes were kept before pawl recorded its checks.' }
      : { word: 'Not checked', bad: NOTHING_CHECKED };
  }
  if (doubts.length > 0) return { word: pluralize(doubts.length, 'doubt'), bad: undefined };
  return { word: outputs_compared + audited + compared > 0 ? 'No fault found' : 'Tests only', bad: undefined };
}

export function correctnessRows(known: KnownCorrectness): Row[] {
  const { changes, unrecorded, audited, unaudited, memory, lines, final } = known;
  const among = (count: number): string =>
    count < changes ? `${count} of ${changes} changes` : changes === 1 ? '1 change' : `all ${changes} changes`;
  const none = (text: string): string => (unrecorded > 0 && !final ? `not recorded for ${among(unrecorded)}` : text);
  const stepwise = (count: number, passed: string, otherwise: string): string =>
    count > 0
      ? `${passed} for ${among(count)}${count < changes ? ', and not run for the others' : ''}`
      : none(otherwise);
  const onFinalTree = (count: number | undefined, passed: string): string | undefined => {
    if (!final || !count) return undefined;
    if (final.difference) return 'run on the final tree, with a difference';
    if (!final.reference) return 'not compared on the final tree, since its newest commit is your own';
    return final.failures.length > 0 ? 'run on the final tree; see the failures' : `${passed} on the final tree`;
  };
  return [
    ['Tests', final?.guard ? 'passed on the final tree' : stepwise(known.tested, 'passed', 'none; there is no guard')],
    [
      'Outputs',
      onFinalTree(final?.seeds, `the same for ${pluralize(final?.seeds ?? 0, 'fresh seed')}`) ??
        stepwise(known.outputs_compared, 'matched', 'not compared; there is no output command'),
    ],
    [
      'Probes',
      onFinalTree(final?.probes, `${final?.probes} matched`) ??
        stepwise(known.probed, 'matched', 'none; no auditor has left a script to repeat'),
    ],
    [
      'Audits',
      [
        audited > 0 ? `${among(audited)} audited` : '',
        unaudited > 0 ? `${among(unaudited)} unaudited` : '',
        audited > 0 && audited + unaudited < changes ? `${changes - audited - unaudited} by the tuner` : '',
      ]
        .filter(Boolean)
        .join(', ') || 'none; the tuner changes only marked constants',
    ],
    ...known.doubts.map(
      ({ plan_id, reason }): Row => ['Doubt', `${plan_id}, not shown by a probe: ${oneLine(reason, 400)}`],
    ),
    ['Memory', memory ? `${describeMemory(memory)} at the peak` : 'not measured'],
    [
      'Lines',
      lines &&
        `${lines.added} added, ${lines.removed} removed${!final && changes > 1 ? ', summed over the changes' : ''}`,
    ],
  ];
}

/** Undefined if no change was kept, and no check failed. */
export function worthShowing(known: KnownCorrectness | null | undefined): KnownCorrectness | undefined {
  return known && (known.changes > 0 || known.final?.failures.length) ? known : undefined;
}

/** For the terminal. */
export function describeCorrectness(given: KnownCorrectness | null | undefined): string | undefined {
  const known = worthShowing(given);
  if (!known) return undefined;
  const { word, bad } = correctnessHeadline(known);
  return [bad ?? `${word}.`, labelled(correctnessRows(known)), ...(known.final?.failures ?? [])].join('\n');
}
