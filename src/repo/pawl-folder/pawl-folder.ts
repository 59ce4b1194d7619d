// Writes `.pawl/` into an agent's worktree.
import { chmodSync, existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join, posix, resolve } from 'node:path';
import { commitTree, editTree } from '../../git/commits.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { isInside, realPath } from '../../system/files.js';
import { expandHome, packagePath } from '../../system/folders.js';
import { removeTree } from '../../system/remove.js';
import { shellQuote } from '../../system/text.js';
import { sealsAt } from '../config/files-in-command.js';
import type { Session } from '../run/session.js';
import { holdCommit } from '../state/held-commits.js';
import { lastUserCommit } from '../state/user-commit.js';
import { PAWL_FOLDER, tryFolder } from '../worktrees.js';
import { attemptFiles } from './attempt-files.js';
import { type Conceal, hiddenBy, hiddenEntries } from './conceal.js';
import { syncFolder } from './sync-folder.js';
import { TRY_SETTINGS, type TrySettings } from './try-edit.js';

/** Settings that `try` does not need, and that may hold a password, or name the holdout or a hidden file. */
const WITHHELD = {
  agent: 'tuner',
  role_agents: {},
  queue_url: null,
  current_repo_url: null,
  fork_url: null,
  upstream_url: null,
  holdout_command: null,
  hidden_files: [],
  prune_command: null,
  profile_command: null,
};

interface Contents {
  attempts: Map<string, string>;
  settings: Omit<TrySettings, 'top'>;
}

/** The folder as it is in one round. */
export class PawlFolder {
  private contents: Promise<Contents> | undefined;

  constructor(
    private readonly session: Session,
    private readonly base: string,
    private readonly conceal: Conceal,
  ) {}

  /** Replaces whatever is in its place. */
  async write({ path: top }: Worktree): Promise<void> {
    this.contents ??= this.read();
    const { attempts, settings } = await this.contents;
    const cwd = join(top, settings.settings.subfolder);
    const own = tryFolder(top);
    const command = [process.execPath, packagePath('dist', 'try.js'), own].map(shellQuote).join(' ');
    const files = new Map([
      ['.gitignore', '*\n'],
      ['try', `#!/bin/sh\n# Checks and scores your edit. It decides nothing.\nexec ${command} "$@"\n`],
      ...[...attempts].map(([path, text]) => [`attempts/${path}`, text] as const),
    ]);
    syncFolder(cwd, PAWL_FOLDER, files);
    chmodSync(join(cwd, PAWL_FOLDER, 'try'), 0o755);
    // An agent may have left a link here, which a write would follow.
    removeTree(join(own, TRY_SETTINGS));
    mkdirSync(own, { recursive: true });
    writeFileSync(join(own, TRY_SETTINGS), JSON.stringify({ ...settings, top }));
  }

  /** For a worktree that an agent has used, and goes on using. */
  async writeIfMissing(worktree: Worktree): Promise<void> {
    const cwd = realPath(join(worktree.path, this.session.config.settings.subfolder));
    if (isInside(realPath(worktree.path), cwd) && !existsSync(join(cwd, PAWL_FOLDER, 'try')))
      await this.write(worktree);
  }

  private async read(): Promise<Contents> {
    const { topic, store, config, attemptDiffs: diffs } = this.session;
    return {
      attempts: await attemptFiles(topic.repo, store.history, {
        conceal: this.conceal,
        isHidden: hiddenBy(config.settings),
        diffs,
      }),
      settings: await this.trySettings(),
    };
  }

  /** An agent can read these, so they have only what measuring needs, and nothing of the holdout or the hidden files. */
  private async trySettings(): Promise<Contents['settings']> {
    const { topic, store, config, measured } = this.session;
    const { repo } = topic;
    const { settings } = config;
    const isVisible = (pattern: string): boolean => !hiddenBy(settings)(posix.join(settings.subfolder, pattern));
    const original = settings.same_output_command ? await lastUserCommit(repo, this.base, store.history) : this.base;
    return {
      settings: {
        ...settings,
        ...WITHHELD,
        sealed_files: (await sealsAt(repo, this.base, { ...settings, hidden_files: [] })).filter(isVisible),
        writable_paths: settings.writable_paths.map((path) => resolve(repo.top, settings.subfolder, expandHome(path))),
      },
      incumbent: { ...measured.incumbent, commit: await this.withoutHiddenFiles(this.base) },
      original: await this.withoutHiddenFiles(original),
      hasHiddenFiles: settings.hidden_files.length > 0,
      exact: measured.noise.deterministic,
      method: measured.baseline.method,
      probes: config.probes,
    };
  }

  private async withoutHiddenFiles(commit: string): Promise<string> {
    const { topic, config } = this.session;
    const hidden = await hiddenEntries(topic.repo, commit, config.settings);
    if (hidden.length === 0) return commit;
    const removals = hidden.map((entry) => ({ ...entry, mode: '000000' }));
    const tree = await editTree(topic.repo, commit, removals);
    const visible = await commitTree(topic.repo, { tree, parents: [], message: 'As agents see it', date: new Date(0) });
    await holdCommit(topic, 'round', visible);
    return visible;
  }
}
