// Writes `.pawl/` into an agent's worktree.
import { chmodSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { commitTree, editTree, listTree } from '../../git/commits.js';
import { pathMatcher } from '../../git/patterns.js';
import type { Worktree } from '../../git/pool/worktree.js';
import { expandHome, packagePath } from '../../system/folders.js';
import { removeTree } from '../../system/remove.js';
import { shellQuote } from '../../system/text.js';
import { outputCommandFiles } from '../config/files-in-command.js';
import type { Session } from '../run/session.js';
import { holdCommit } from '../state/held-commits.js';
import { lastUserCommit } from '../state/user-commit.js';
import { PAWL_FOLDER, tryFolder } from '../worktrees.js';
import { attemptFiles } from './attempt-files.js';
import type { Conceal } from './conceal.js';
import { TRY_SETTINGS, type TrySettings } from './try-edit.js';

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
    const folder = join(top, settings.settings.subfolder, PAWL_FOLDER);
    const own = tryFolder(top);
    const command = [process.execPath, packagePath('dist', 'try.js'), own].map(shellQuote).join(' ');
    const files = [
      [join(folder, '.gitignore'), '*\n'],
      [join(folder, 'try'), `#!/bin/sh\n# Checks and scores your edit. It decides nothing.\nexec ${command} "$@"\n`],
      [join(own, TRY_SETTINGS), JSON.stringify({ ...settings, top })],
      ...[...attempts].map(([path, text]) => [join(folder, 'attempts', path), text] as const),
    ] as const;
    // An agent may have left a link here, which a write would follow.
    for (const path of [folder, join(own, TRY_SETTINGS)]) removeTree(path);
    for (const [path, text] of files) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text);
    }
    chmodSync(join(folder, 'try'), 0o755);
  }

  private async read(): Promise<Contents> {
    const { topic, store, config, attemptDiffs: diffs } = this.session;
    const isHidden = pathMatcher(config.settings.hidden_files, config.settings.subfolder);
    return {
      attempts: await attemptFiles(topic.repo, store.history, { conceal: this.conceal, isHidden, diffs }),
      settings: await this.trySettings(),
    };
  }

  /** An agent can read these, so they have only what measuring needs, and nothing of the holdout or the hidden files. */
  private async trySettings(): Promise<Contents['settings']> {
    const { topic, store, config, measured } = this.session;
    const { repo } = topic;
    const { settings } = config;
    const ofOutputCommand = settings.same_output_command
      ? await outputCommandFiles(repo, await listTree(repo, this.base), settings)
      : [];
    const isHidden = pathMatcher(settings.hidden_files, settings.subfolder);
    const isVisible = (pattern: string): boolean => !isHidden(posix.join(settings.subfolder, pattern));
    const original = settings.same_output_command ? await lastUserCommit(repo, this.base, store.history) : this.base;
    return {
      settings: {
        ...settings,
        ...{
          agent: 'tuner',
          role_agents: {},
          queue_url: null,
          current_repo_url: null,
          fork_url: null,
          upstream_url: null,
        },
        ...{ holdout_command: null, hidden_files: [], prune_command: null, profile_command: null },
        sealed_files: [...settings.sealed_files, ...ofOutputCommand].filter(isVisible),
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
    const { hidden_files, subfolder } = config.settings;
    if (hidden_files.length === 0) return commit;
    const isHidden = pathMatcher(hidden_files, subfolder);
    const hidden = (await listTree(topic.repo, commit)).filter(({ path }) => isHidden(path));
    const removals = hidden.map((entry) => ({ ...entry, mode: '000000' }));
    const tree = await editTree(topic.repo, commit, removals);
    const visible = await commitTree(topic.repo, { tree, parents: [], message: 'As agents see it', date: new Date(0) });
    await holdCommit(topic, 'round', visible);
    return visible;
  }
}
