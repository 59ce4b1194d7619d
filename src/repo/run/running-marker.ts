import { existsSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { writeAtomic, writeJson } from '../../system/files.js';
import { SESSION_FILE, sessionsFolder } from '../omc/other-loops.js';
import { slugify } from '../state/slug.js';
import { type Topic, workingPath } from '../state/topic.js';

const POLL_MS = 200;
const TOUCH_MS = 60_000;

/** Marks the loop as running, with two files: one for `pawl stop`, one for OMC. Removing either stops the loop. */
export class RunningMarker {
  readonly signal: AbortSignal;
  /** Whether the last run was killed, and so could not clean up. */
  readonly afterKill: boolean;
  private readonly stop = new AbortController();
  private readonly runningFile: string;
  private readonly omcFile: string;
  private timers: NodeJS.Timeout[] = [];
  private readonly startedAt = new Date().toISOString();

  constructor(
    topic: Topic,
    private iteration: number,
    outer: AbortSignal | undefined,
  ) {
    const given = process.env.OMC_SESSION_ID?.trim() || `pawl-${topic.slug}`;
    const folder = join(sessionsFolder(topic.repo), /^\w[\w.-]{0,200}$/.test(given) ? given : slugify(given, '-'));
    this.runningFile = workingPath(topic, 'running.json');
    this.omcFile = join(folder, SESSION_FILE);
    this.afterKill = existsSync(this.runningFile);
    this.signal = outer ? AbortSignal.any([outer, this.stop.signal]) : this.stop.signal;
  }

  begin(): void {
    const folder = dirname(this.omcFile);
    // The folder may be OMC's too, so only pawl's own files are hidden from git.
    if (!existsSync(join(folder, '.gitignore')))
      writeAtomic(join(folder, '.gitignore'), `/.gitignore*\n/${SESSION_FILE}*\n`);
    writeJson(this.runningFile, { pid: process.pid, started_at: this.startedAt }, { durable: false });
    this.write('running');
    this.timers = [setInterval(() => this.check(), POLL_MS).unref(), setInterval(() => this.touch(), TOUCH_MS).unref()];
  }

  /** Throws if a stop was asked for. */
  beginRound(iteration: number): void {
    this.check();
    this.signal.throwIfAborted();
    this.iteration = iteration;
    this.write('running');
  }

  end(status: string): void {
    this.timers.forEach(clearInterval);
    rmSync(this.runningFile, { force: true });
    if (existsSync(this.omcFile)) this.write(status);
  }

  private touch(): void {
    try {
      utimesSync(this.omcFile, new Date(), new Date());
    } catch {
      // A timer cannot report an error. The next write fails in the same way, and reports it.
    }
  }

  private check(): void {
    if (!existsSync(this.runningFile) || !existsSync(this.omcFile))
      this.stop.abort(new PawlError('Stopped on request.'));
  }

  private write(status: string): void {
    const { iteration, startedAt } = this;
    const state = { active: status === 'running', iteration, status, started_at: startedAt, owner: 'pawl' };
    writeJson(this.omcFile, state, { durable: false });
  }
}
