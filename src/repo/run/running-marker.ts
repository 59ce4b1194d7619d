import { existsSync, rmSync, utimesSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PawlError } from '../../system/errors.js';
import { writeAtomic, writeJson } from '../../system/files.js';
import { SESSION_FILE, sessionsFolder } from '../omc/other-loops.js';
import { slugify } from '../state/slug.js';
import { type Topic, workingPath } from '../state/topic.js';

const POLL_MS = 200;
const TOUCH_MS = 60_000;

/** Says that the loop is running, in two files: one for `pawl stop`, one for OMC. Removing either stops the loop. */
export class RunningMarker {
  readonly signal: AbortSignal;
  /** Whether the last run was killed, and so could not put things in order. */
  readonly afterKill: boolean;
  private readonly stop = new AbortController();
  private readonly running: string;
  private readonly session: string;
  private timers: NodeJS.Timeout[] = [];
  private readonly startedAt = new Date().toISOString();

  constructor(
    topic: Topic,
    private iteration: number,
    outer: AbortSignal | undefined,
  ) {
    const given = process.env.OMC_SESSION_ID?.trim() || `pawl-${topic.slug}`;
    const folder = join(sessionsFolder(topic.repo), /^\w[\w.-]{0,200}$/.test(given) ? given : slugify(given, '-'));
    this.running = workingPath(topic, 'running.json');
    this.session = join(folder, SESSION_FILE);
    this.afterKill = existsSync(this.running);
    this.signal = outer ? AbortSignal.any([outer, this.stop.signal]) : this.stop.signal;
  }

  begin(): void {
    const folder = dirname(this.session);
    // The folder may be OMC's too, so only pawl's own files are hidden from git.
    if (!existsSync(join(folder, '.gitignore')))
      writeAtomic(join(folder, '.gitignore'), `/.gitignore*\n/${SESSION_FILE}*\n`);
    writeJson(this.running, { pid: process.pid, started_at: this.startedAt }, { durable: false });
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
    rmSync(this.running, { force: true });
    if (existsSync(this.session)) this.write(status);
  }

  private touch(): void {
    try {
      utimesSync(this.session, new Date(), new Date());
    } catch {
      // A timer has nobody to tell. The next write meets the same fault, and reports it.
    }
  }

  private check(): void {
    if (!existsSync(this.running) || !existsSync(this.session)) this.stop.abort(new PawlError('Stopped on request.'));
  }

  private write(status: string): void {
    writeJson(
      this.session,
      {
        active: status === 'running',
        iteration: this.iteration,
        status,
        started_at: this.startedAt,
        owner: 'pawl',
      },
      { durable: false },
    );
  }
}
