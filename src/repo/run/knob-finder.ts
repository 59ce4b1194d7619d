import { diffBetween } from '../../git/diff.js';
import type { Repo } from '../../git/git.js';
import { PawlError, UsageError } from '../../system/errors.js';
import { indent } from '../../system/text.js';
import { knobsAt } from '../../tuner/knobs/find.js';
import type { Settings } from '../config/settings.js';
import { editableBy } from '../measure-context.js';

type Found = Awaited<ReturnType<typeof knobsAt>>;

const LONGEST_DIFF = 2 ** 20;

/** Finds a commit's knobs. Most repositories have none, and are searched again only if a diff may add `tune:`. */
export class KnobFinder {
  private last: { commit: string; knobsSetting: string; found: Found } | undefined;

  constructor(private readonly repo: Repo) {}

  async at(commit: string, settings: Settings): Promise<Found> {
    const knobsSetting = JSON.stringify(settings.knobs);
    const options = { subfolder: settings.subfolder, editable: editableBy(settings), knobs: settings.knobs };
    const found = (await this.cached(commit, knobsSetting)) ?? (await knobsAt(this.repo, commit, options));
    this.last = { commit, knobsSetting, found };
    return found;
  }

  private async cached(commit: string, knobsSetting: string): Promise<Found | undefined> {
    const { last } = this;
    if (last?.knobsSetting !== knobsSetting) return undefined;
    if (last.commit === commit) return last.found;
    if (last.found.knobs.length + last.found.faults.length > 0) return undefined;
    const { text, complete } = await diffBetween(this.repo, last.commit, commit, LONGEST_DIFF);
    return complete && !text.includes('tune:') ? last.found : undefined;
  }
}

/** The tuner cannot run alone without knobs. */
export function requireKnobs({ knobs, faults }: Found): void {
  if (faults.length > 0) throw new UsageError(`The tuner cannot read these knobs:\n${indent(faults.join('\n'))}`);
  if (knobs.length > 0) return;
  throw new PawlError(
    'The tuner found no knobs in the committed, editable files. Mark a constant with a comment such as `tune: 8..512 log` and commit it, or name a model with --agent.',
  );
}
