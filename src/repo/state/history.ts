import { PawlError } from '../../system/errors.js';
import { listFolder } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import { type BaselineRecord, baselineSchema, type RoundRecord, roundRecordSchema } from './records.js';
import { FORMAT_VERSION, roundFile, type Topic } from './topic.js';

/** The numbers of the `round_N.json` files in a folder, in ascending order. */
export function roundsIn(folder: string): number[] {
  const numbers = listFolder(folder).flatMap((name) => name.match(/^round_([1-9]\d*)\.json$/)?.[1] ?? []);
  return numbers.map(Number).sort((a, b) => a - b);
}

/** Every finished round, oldest first. */
export function readHistory({ paths }: Topic): RoundRecord[] {
  const folder = paths.iteration_history_dir;
  return roundsIn(folder).flatMap((round) => {
    const file = roundFile(folder, round);
    const record = readStored(file, roundRecordSchema, FORMAT_VERSION);
    if (record && record.iteration !== round)
      throw new PawlError(`${file} is damaged: its iteration is ${record.iteration}. Set it to ${round}.`);
    return record ?? [];
  });
}

export function readBaseline(topic: Topic): BaselineRecord | undefined {
  const remedy = 'Restore it, or delete it to take a new baseline at the tip of the improvement branch.';
  return readStored(topic.paths.baseline_path, baselineSchema, FORMAT_VERSION, remedy);
}

/** Refuses to go on when a round that pawl recorded has vanished, since the counters would silently change. */
export function requireWholeHistory(topic: Topic, history: readonly RoundRecord[], after: number, upTo: number): void {
  const present = new Set(history.map(({ iteration }) => iteration));
  for (let round = after + 1; round <= Math.max(upTo, history.at(-1)?.iteration ?? 0); round++) {
    if (present.has(round)) continue;
    const file = roundFile(topic.paths.iteration_history_dir, round);
    throw new PawlError(`${file} is missing. Restore it, or write {"iteration": ${round}} there to go on without it.`);
  }
}
