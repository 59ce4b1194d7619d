import type { Repo } from '../../git/git.js';
import { uncommittedChanges } from '../../git/uncommitted.js';
import { fingerprintShared } from '../../measure/sandbox/shared-paths.js';
import { messageOrRethrow, PawlError } from '../../system/errors.js';
import { clip } from '../../system/text.js';
import type { Settings } from '../config/settings.js';

/** Notices changes outside the worktrees, where no agent should write. */
export class OutsideChanges {
  /** The fingerprint of `shared_paths` when the run began. */
  shared = '';
  private warnedUnreadable = false;
  private uncommitted: Map<string, string> | undefined;

  constructor(
    private readonly repo: Repo,
    private readonly settings: Pick<Settings, 'subfolder' | 'shared_paths'>,
    private readonly warn: (message: string) => void,
  ) {}

  async begin(): Promise<void> {
    this.shared = await this.readShared();
  }

  async beforeAgents(): Promise<void> {
    this.uncommitted ??= await this.readUncommitted();
  }

  /** Warns of changes to the user's checkout. It reverts nothing, because the user may have made them. */
  async afterAgents(): Promise<void> {
    const [before, after] = [this.uncommitted, await this.readUncommitted()];
    this.uncommitted = after;
    const changed =
      before && after
        ? [...new Set([...before.keys(), ...after.keys()])].filter((path) => before.get(path) !== after.get(path))
        : [];
    if (changed.length === 0) return;
    this.warn(
      `Your checkout changed during this round: ${clip(changed.join(', '), 300)}. If that was not you, an agent wrote there. Nothing was reverted.`,
    );
  }

  /** Every checkout links to the shared paths, so after a change there no score can be compared with an earlier one. */
  async requireSharedUnchanged(): Promise<void> {
    if ((await this.readShared()) === this.shared) return;
    throw new PawlError(
      `Something changed in shared_paths (${this.settings.shared_paths.join(', ')}) during the round, so its scores cannot be trusted. If that was not you, reinstall what is there. The next run measures again and resumes the round.`,
    );
  }

  /** The loop does not need the user's checkout, so the run goes on if git cannot read that checkout. */
  private async readUncommitted(): Promise<Map<string, string> | undefined> {
    try {
      return await uncommittedChanges(this.repo);
    } catch (error) {
      const cause = messageOrRethrow(error);
      if (!this.warnedUnreadable)
        this.warn(`Writes to your checkout will go unnoticed, since it cannot be read: ${cause}`);
      this.warnedUnreadable = true;
      return undefined;
    }
  }

  private readShared(): Promise<string> {
    return fingerprintShared(this.repo, this.settings.subfolder, this.settings.shared_paths);
  }
}
