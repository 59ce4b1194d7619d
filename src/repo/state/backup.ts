// A topic's backup: a mirror of its state root in the checkout's git folder, where `git clean` does not reach.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { asPawlError, messageOf, PawlError } from '../../system/errors.js';
import { ifPresent, listFolder, makeIgnoredFolder, writeAtomic } from '../../system/files.js';
import { userStateFolder } from '../../system/folders.js';
import { type Lock, waitForLock } from '../../system/lock.js';
import { removeTree } from '../../system/remove.js';
import { sha256 } from '../../system/text.js';
import { identityOf, listFiles, lostLines, mirrorFile, restoreLines, waitOutDeletion } from './mirror.js';

/** The rest of a flat root is other topics, or OMC's worktrees. */
const KEPT = /^(\.gitignore$|(config|state|plans|tracking)(\/|$))/;
/** What only a live process needs, and the temporary files of atomic writes. */
const TRANSIENT = /^state\/(lock|idea\.lock|running\.json|calls\/\.spool)$|\.\d{10}$/;
const SETTINGS = 'config/settings.json';
const LOCK_WAIT_MS = 30_000;

/** The checkout that holds the topics, and where to report on their backups. */
export interface BackupPlace {
  top: string;
  gitDir: string;
  warn: (message: string) => void;
}

/** The slugs of the topics that have a backup, apart from a flat root. */
export function backedUpSlugs({ gitDir }: BackupPlace): string[] {
  return listFolder(join(gitDir, 'pawl/backup/topics'));
}

export class Backup {
  readonly folder: string;
  /**
   * An ignored file outside the root, written once the backup is whole. `git clean -x` removes it, and deleting the
   * root by hand does not.
   */
  private readonly marker: string;
  private warned = false;

  /** `slug` is undefined for a flat root. */
  constructor(
    readonly place: BackupPlace,
    private readonly root: string,
    slug: string | undefined,
  ) {
    this.folder = join(place.gitDir, 'pawl/backup', slug === undefined ? 'flat' : `topics/${slug}`);
    this.marker = join(place.top, '.omc/pawl', slug === undefined ? 'flat' : `topic-${slug}`);
  }

  get hasMarker(): boolean {
    return existsSync(this.marker);
  }

  get hasSettings(): boolean {
    return existsSync(join(this.folder, SETTINGS));
  }

  /** Keeps other processes from restoring or dropping the backup. Unlike the topic's lock, it outlives the root. */
  async lock(): Promise<Lock> {
    const signal = AbortSignal.timeout(LOCK_WAIT_MS);
    try {
      return await waitForLock(join(userStateFolder(), 'locks', sha256(this.root).slice(0, 32)), { signal });
    } catch (error) {
      if (!signal.aborted) throw error;
      throw new PawlError(
        `${this.root} was deleted, and the pawl that was using it has not ended. Wait for it to end.`,
      );
    }
  }

  /** Between runs: restores a root that `git clean` removed, and drops the backup of one that the user deleted. */
  async recover(): Promise<void> {
    if (!this.wasCleaned() && !this.wasDeletedByHand()) return;
    const lock = await this.lock();
    try {
      await this.waitOutDeletion();
      if (this.wasDeletedByHand() || (this.wasCleaned() && this.holdsAnotherTopic())) {
        removeTree(this.folder);
        rmSync(this.marker, { force: true });
      } else if (this.wasCleaned() && this.restore() > 0) {
        this.place.warn(
          `${this.root} had been removed, as by \`git clean\`, and is restored from its backup. To start the topic over instead, delete only that folder.`,
        );
      }
    } finally {
      lock.release();
    }
  }

  waitOutDeletion(): Promise<void> {
    return waitOutDeletion(join(this.place.top, '.omc'));
  }

  /** Whether the root lacks anything that the backup has. */
  get isAhead(): boolean {
    return this.orWarn(() => this.lost().length > 0) ?? false;
  }

  /** The files that the backup has and the root lacks, wholly or in part. */
  private lost(): string[] {
    return this.list(this.folder).filter((path) => !identityOf(join(this.root, path)) || this.lostLines(path));
  }

  /** Puts back what the root has lost, and returns the number of files. The caller holds the backup's lock. */
  restore(): number {
    // Without the marker, the next command finishes a restore that a kill cuts short.
    rmSync(this.marker, { force: true });
    const lost = this.lost();
    for (const path of lost) {
      const [file, saved] = [join(this.root, path), join(this.folder, path)];
      if (existsSync(file)) restoreLines(file, saved);
      else mirrorFile(saved, file);
    }
    this.saveAll();
    return lost.length;
  }

  /** Saves what is new under one folder of the root. If there is no backup yet, makes the first. */
  refresh(folder: string): void {
    if (existsSync(this.folder)) this.save(...listFiles(folder).map((name) => join(folder, name)));
    else this.saveAll();
  }

  /** Saves what is new, apart from the files of earlier rounds. */
  saveFromRound(first: number): void {
    const isRecent = (path: string): boolean => Number(path.match(/\/round_(\d+)/)?.[1] ?? first) >= first;
    this.orWarn(() => this.add(this.list(this.root, isRecent)));
  }

  /** Saves these files of the root, if it has a backup. */
  save(...files: string[]): void {
    if (existsSync(this.folder)) this.orWarn(() => this.add(files.map((file) => relative(this.root, file))));
  }

  /** Deletes a file or folder of the root, and its backup. */
  remove(path: string): void {
    rmSync(path, { recursive: true, force: true });
    this.orWarn(() => rmSync(join(this.folder, relative(this.root, path)), { recursive: true, force: true }));
  }

  /**
   * Makes the backup equal to the root, so it also forgets what the user has taken out. It forgets nothing if the root
   * turns out to be `deleted`. The topic must be locked.
   */
  async sync(deleted: () => boolean = () => false): Promise<void> {
    const lost = this.orWarn(() => this.lost()) ?? [];
    if (lost.length > 0) await this.waitOutDeletion();
    if (deleted() || (lost.length > 0 && !this.hasMarker)) return;
    this.orWarn(() => {
      for (const path of lost) removeTree(join(this.folder, path));
    });
    this.saveAll();
  }

  private saveAll(): void {
    this.orWarn(() => {
      this.add(this.list(this.root));
      if (this.hasMarker || !existsSync(this.folder)) return;
      makeIgnoredFolder(dirname(this.marker));
      writeAtomic(this.marker, 'If this file is gone, pawl restores the topic from its backup in the git folder.\n');
    });
  }

  /** Loses nothing even while the root is being deleted: a ledger that was begun again does not replace the whole one. */
  private add(paths: readonly string[]): void {
    for (const path of paths.filter((each) => !this.lostLines(each))) {
      const saved = join(this.folder, path);
      mirrorFile(join(this.root, path), saved);
      // An answer is discarded by renaming it, and must not come back under its old name.
      if (path.endsWith('.void.json')) rmSync(saved.replace(/void\.json$/, 'reply.json'), { force: true });
    }
  }

  private list(top: string, wanted: (path: string) => boolean = () => true): string[] {
    return listFiles(top, (path) => wanted(path) && KEPT.test(path) && !TRANSIENT.test(path));
  }

  private lostLines(path: string): boolean {
    return lostLines(join(this.root, path), join(this.folder, path));
  }

  private wasCleaned(): boolean {
    return existsSync(this.folder) && !this.hasMarker;
  }

  private wasDeletedByHand(): boolean {
    return this.hasMarker && existsSync(join(this.folder, 'state')) && !existsSync(join(this.root, 'state'));
  }

  /** OMC or an older pawl may have set up a new topic in the root's place, which must not get the old one's history. */
  private holdsAnotherTopic(): boolean {
    const [now, saved] = [this.root, this.folder].map((top) =>
      ifPresent(() => readFileSync(join(top, 'tracking/baseline.json'), 'utf8')),
    );
    return existsSync(join(this.root, SETTINGS)) && now !== undefined && now !== saved;
  }

  private orWarn<T>(work: () => T): T | undefined {
    try {
      return work();
    } catch (error) {
      if (!asPawlError(error)) throw error;
      if (!this.warned)
        this.place.warn(`The topic could not be backed up, so \`git clean -x\` would lose it: ${messageOf(error)}`);
      this.warned = true;
      return undefined;
    }
  }
}
