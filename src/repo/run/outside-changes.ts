import { join, resolve } from 'node:path';
import type { Agent } from '../../agents/agent.js';
import type { Repo } from '../../git/git.js';
import { changedStamps, readUserState, type Stamps } from '../../git/user-state.js';
import { fingerprintOf, readSharedFiles } from '../../measure/sandbox/shared-paths.js';
import { namePaths } from '../../measure/seals/check-diff.js';
import { messageOrRethrow, PawlError } from '../../system/errors.js';
import { isInside } from '../../system/files.js';
import { expandHome } from '../../system/folders.js';
import { onceEach } from '../../system/once.js';
import { clip } from '../../system/text.js';
import { agentsAreSandboxed } from '../config/protection.js';
import type { Settings } from '../config/settings.js';

/** Notices changes outside the worktrees, where no agent should write. */
export class OutsideChanges {
  private readonly sharedFiles: Stamps;
  /** The fingerprint of `shared_paths` when the run began. */
  readonly shared: string;
  private userState: Stamps | undefined;
  private readonly warnOnce: (message: string) => void;

  /** `sandboxed` says that agents cannot write to the user's repository, so any change there is the user's own. */
  private constructor(
    private readonly repo: Repo,
    private readonly settings: Settings,
    private readonly sandboxed: boolean,
    private readonly warn: (message: string) => void,
  ) {
    this.sharedFiles = readSharedFiles(repo, settings.subfolder, settings.shared_paths);
    this.shared = fingerprintOf(this.sharedFiles);
    this.warnOnce = onceEach(warn);
  }

  /** `supplied` is the calling program's own agent, which no sandbox confines. */
  static async open(
    repo: Repo,
    settings: Settings,
    supplied: Agent | undefined,
    warn: (message: string) => void,
  ): Promise<OutsideChanges> {
    const sandboxed = await agentsAreSandboxed(supplied ? { ...settings, agent: 'library' } : settings);
    return new OutsideChanges(repo, settings, sandboxed, warn);
  }

  async beforeAgents(): Promise<void> {
    if (!this.sandboxed) this.userState ??= await this.readUserState();
  }

  /** Warns of changes to the user's files, refs or config. It reverts nothing, because the user may have made them. */
  async afterAgents(): Promise<void> {
    const before = this.userState;
    if (!before) return;
    this.userState = await this.readUserState();
    const changed = changedStamps(before, this.userState ?? before);
    if (changed.length === 0) return;
    this.warn(
      `Your checkout changed during this round: ${clip(changed.join(', '), 300)}. If that was not you, an agent wrote there. Nothing was reverted.`,
    );
  }

  /** Worktrees get the shared paths as they are now, so after a change no score can be compared with an earlier one. */
  requireSharedUnchanged(): void {
    const { subfolder, shared_paths } = this.settings;
    const changed = changedStamps(this.sharedFiles, readSharedFiles(this.repo, subfolder, shared_paths));
    if (changed.length === 0) return;
    throw new PawlError(
      `Something changed in shared_paths during the round, so its scores cannot be trusted: ${namePaths(changed)}. If that was not you, reinstall what is there. The next run measures again and resumes the round.`,
    );
  }

  /** The loop does not need the user's checkout, so the run goes on if git cannot read that checkout. */
  private async readUserState(): Promise<Stamps | undefined> {
    try {
      const state = await readUserState(this.repo);
      const { worktree_root: root } = this.settings;
      const worktrees = root && resolve(this.repo.top, expandHome(root));
      const inCheckout = worktrees && worktrees !== this.repo.top && isInside(this.repo.top, worktrees);
      return new Map([...state].filter(([name]) => !inCheckout || !isInside(worktrees, join(this.repo.top, name))));
    } catch (error) {
      this.warnOnce(`Writes to your checkout will go unnoticed, since it cannot be read: ${messageOrRethrow(error)}`);
      return undefined;
    }
  }
}
