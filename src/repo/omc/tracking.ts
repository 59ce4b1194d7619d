import * as z from 'zod';
import { writeAtomic, writeJson } from '../../system/files.js';
import { readStored } from '../../system/json.js';
import type { FieldChange } from '../config/consent-rules.js';
import { type AttemptRecord, keptIn, type RoundRecord } from '../state/records.js';
import { FORMAT_VERSION, type Topic } from '../state/topic.js';

const listSchema = z.array(z.looseObject({}));

/** `raw_data.json` and `events.json`: lists for other tools to read. Entries that are already there stay. */
export class TrackingFiles {
  private readonly events: object[];
  private readonly rows: string[];
  private readonly listed: Set<unknown>;

  constructor(private readonly topic: Topic) {
    const { events_path, raw_data_path } = topic.paths;
    this.events =
      readStored(events_path, listSchema, FORMAT_VERSION, 'Fix it, or delete it to start an empty list.') ?? [];
    const rows =
      readStored(raw_data_path, listSchema, FORMAT_VERSION, 'Delete it: pawl rebuilds it from the history.') ?? [];
    this.rows = rows.map((row) => JSON.stringify(row));
    this.listed = new Set(rows.map(({ iteration }) => iteration));
  }

  addEvents(type: 'config_change' | 'phase_transition', iteration: number, changes: readonly FieldChange[]): void {
    const timestamp = new Date().toISOString();
    this.events.push(...changes.map((details) => ({ timestamp, event_type: type, iteration, details })));
    writeJson(this.topic.paths.events_path, this.events);
  }

  /** Lists the attempts of each of these rounds that is not listed yet. */
  addRounds(rounds: readonly RoundRecord[]): void {
    for (const round of rounds.filter(({ iteration }) => !this.listed.has(iteration))) {
      const { iteration } = round;
      const row = ({ plan_id, score, approach_family, sub_scores }: AttemptRecord, is_winner: boolean): string =>
        JSON.stringify({ iteration, plan_id, benchmark_score: score, is_winner, approach_family, sub_scores });
      this.rows.push(...keptIn(round).map((kept) => row(kept, true)), ...round.losers.map((lost) => row(lost, false)));
      this.listed.add(iteration);
    }
    writeAtomic(this.topic.paths.raw_data_path, this.rows.length > 0 ? `[\n  ${this.rows.join(',\n  ')}\n]\n` : '[]\n');
  }
}
