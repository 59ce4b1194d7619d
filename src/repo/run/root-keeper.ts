import { join } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { type Lock, tryLock } from '../../system/lock.js';
import type { RepoEvent } from '../events.js';
import { identityOf } from '../state/mirror.js';
import { type Topic, workingPath } from '../state/topic.js';
import type { SessionOptions } from './session.js';

/** The events that follow new files in the root. */
const SAVE_AFTER: readonly RepoEvent['type'][] = ['run_started', 'step', 'call_finished', 'round_finished'];

export class RootDeleted extends PawlError {}

/** Keeps the topic's backup current during a run, and restores the state root if it is deleted meanwhile. */
export class RootKeeper {
  private readonly stop = new AbortController();
  private readonly locks: (Lock | undefined)[] = [];
  private lockIdentity: string | undefined;
  private hadMarker = false;
  private round = Number.POSITIVE_INFINITY;

  /** The topic must be locked. */
  constructor(private readonly topic: Topic) {
    this.rememberRoot();
  }

  /** Returns the options with which a session saves as it goes, and stops once its root is deleted. */
  async open(options: SessionOptions): Promise<SessionOptions> {
    this.locks.push(await this.topic.backup.lock());
    await this.topic.backup.sync(() => this.isDeleted());
    this.hadMarker ||= this.topic.backup.hasMarker;
    const emit = (event: RepoEvent): void => {
      this.saveAfter(event);
      options.emit(event);
    };
    const signal = options.signal ? AbortSignal.any([options.signal, this.stop.signal]) : this.stop.signal;
    return { ...options, emit, signal };
  }

  /**
   * Restores a deleted root, and then throws. Call it however the rounds ended: files vanish one by one, so a deletion
   * can first look like `pawl stop`, or like any failure.
   */
  async throwIfDeleted(): Promise<void> {
    if (!(await this.restoreIfDeleted())) return;
    const { backup, paths, flags } = this.topic;
    const outcome = backup.hasSettings
      ? `It is restored from its backup, and \`pawl run${flags}\` resumes. To start the topic over instead, delete that folder again.`
      : `It had no backup. The improvement branch still has the kept changes; run \`pawl init${flags}\` to go on from there.`;
    throw new RootDeleted(`The state root ${paths.root} was deleted during the run, as by \`git clean\`. ${outcome}`);
  }

  async close(): Promise<void> {
    try {
      // Without the backup's lock, the backup belongs to another run.
      if (this.locks.length === 0) return;
      await this.restoreIfDeleted();
      await this.topic.backup.sync(() => this.isDeleted());
    } finally {
      for (const lock of this.locks) lock?.release();
    }
  }

  private saveAfter(event: RepoEvent): void {
    const { topic } = this;
    if ('round' in event) this.round = event.round;
    if (this.isDeleted()) this.stop.abort(new RootDeleted('The state root was deleted.'));
    else if (SAVE_AFTER.includes(event.type)) topic.backup.saveFromRound(this.round);
    else {
      const ledger = join(topic.paths.calls_dir, 'ledger.jsonl');
      topic.backup.save(ledger, workingPath(topic, 'jobs.jsonl'), workingPath(topic, 'tuner_trials.jsonl'));
    }
  }

  private async restoreIfDeleted(): Promise<boolean> {
    const { backup } = this.topic;
    if (!this.isDeleted() && !backup.isAhead) return false;
    await backup.waitOutDeletion();
    if (!this.isDeleted()) return false;
    // The topic's lock went with its file.
    this.locks.push(tryLock(workingPath(this.topic, 'lock')));
    backup.restore();
    this.rememberRoot();
    return true;
  }

  private rememberRoot(): void {
    this.lockIdentity = identityOf(workingPath(this.topic, 'lock'));
    this.hadMarker = this.topic.backup.hasMarker;
  }

  /** The run's own writes can make the root again, but nothing makes the same lock file again. */
  private isDeleted(): boolean {
    const lockIsGone = identityOf(workingPath(this.topic, 'lock')) !== this.lockIdentity;
    return lockIsGone || (this.hadMarker && !this.topic.backup.hasMarker);
  }
}
